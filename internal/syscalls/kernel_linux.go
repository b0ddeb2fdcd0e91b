package syscalls

import (
	"encoding/binary"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// readClock leaves out the clocks that count a process's own time.
func readClock(clock int) (time.Duration, bool) {
	shared := []int{unix.CLOCK_REALTIME, unix.CLOCK_MONOTONIC, unix.CLOCK_BOOTTIME, unix.CLOCK_TAI}
	var now unix.Timespec
	known := slices.Contains(shared, clock) && unix.ClockGettime(int32(clock), &now) == nil
	return time.Duration(now.Nano()), known
}

// unixRequest is a netlink header followed by a struct unix_diag_req.
type unixRequest struct {
	Header   unix.NlMsghdr
	Family   uint8
	Protocol uint8
	Padding  uint16
	States   uint32
	Inode    uint32
	Show     uint32
	Cookie   uint64
}

// askOfUnixSocket asks the kernel, as ss does, because /proc does not have the peer. It finds only the sockets of our
// own network namespace.
func askOfUnixSocket(inode uint64) (unixSocket, bool) {
	const (
		showName, showPeer = 0x1, 0x4
		anyCookie          = ^uint64(0)
	)
	request := unixRequest{Family: unix.AF_UNIX, Inode: uint32(inode), Show: showName | showPeer, Cookie: anyCookie}
	request.Header = unix.NlMsghdr{
		Len:   uint32(binary.Size(request)),
		Type:  unix.SOCK_DIAG_BY_FAMILY,
		Flags: unix.NLM_F_REQUEST,
	}
	question, _ := binary.Append(nil, binary.NativeEndian, request)
	messages, err := syscall.ParseNetlinkMessage(askKernel(question))
	if err != nil || len(messages) == 0 || messages[0].Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return unixSocket{}, false
	}
	return parseUnixSocket(messages[0].Data)
}

// askKernel never waits: the answer is there when the question has been sent.
func askKernel(question []byte) []byte {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err := unix.Write(fd, question); err != nil {
		return nil
	}
	answer := make([]byte, 1024)
	size, _ := unix.Read(fd, answer)
	return answer[:max(size, 0)]
}

// parseUnixSocket takes a struct unix_diag_msg and its attributes.
func parseUnixSocket(data []byte) (unixSocket, bool) {
	const (
		messageSize                  = 16
		nameAttribute, peerAttribute = 0, 2
	)
	if len(data) < messageSize {
		return unixSocket{}, false
	}
	socket := unixSocket{isDatagram: data[1] == unix.SOCK_DGRAM, listens: data[2] == unix.BPF_TCP_LISTEN}
	for data = data[messageSize:]; len(data) >= unix.SizeofNlAttr; {
		size := int(binary.NativeEndian.Uint16(data))
		if size < unix.SizeofNlAttr || size > len(data) {
			break
		}
		value := data[unix.SizeofNlAttr:size]
		switch kind := binary.NativeEndian.Uint16(data[2:]); {
		case kind == nameAttribute:
			socket.path = socketPath(value)
		case kind == peerAttribute && len(value) == 4:
			socket.peer = uint64(binary.NativeEndian.Uint32(value))
		}
		aligned := (size + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1)
		data = data[min(aligned, len(data)):]
	}
	return socket, true
}
