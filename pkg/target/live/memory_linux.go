package live

import (
	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/pkg/target"
)

// readMemory fills a buffer, which must not be empty, with one system call.
func readMemory(tid int, buffer []byte, addr target.Address) error {
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	remote := unix.RemoteIovec{Base: uintptr(addr), Len: len(buffer)}
	n, err := unix.ProcessVMReadv(tid, []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	if err != nil {
		return err
	}
	// The kernel stops without an error at the first page that is not mapped.
	if n < len(buffer) {
		return unix.EFAULT
	}
	return nil
}
