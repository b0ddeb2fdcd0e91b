package discover

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// socketMaker asks the kernel about a copy of the descriptor, and neither reads nor writes it. It needs Linux 5.6.
func (procFS) socketMaker(pid, descriptor int) int {
	// The number may stand for a file by now, and closing a copy of that could flush it.
	link, _ := os.Readlink(procfs.Path(pid, "fd/"+strconv.Itoa(descriptor)))
	if !strings.HasPrefix(link, "socket:") {
		return 0
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(process) }()
	socket, err := unix.PidfdGetfd(process, descriptor, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(socket) }()
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
