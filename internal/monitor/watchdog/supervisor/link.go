package supervisor

import (
	"encoding/binary"
	"errors"
	"io"
	"syscall"
)

// message is one byte on a link.
type message byte

const (
	// The supervisor sends these, after the command's pid.
	reportNow message = iota
	reportBeforeEnd
	finish

	// The watcher sends these.
	reported
	endingJob
	endingStandstill
)

// link is one end of the socket between the supervisor and a watcher. It closes when the other process exits.
type link struct{ fd int }

func newLinks() (*link, *link, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return &link{fd: fds[0]}, &link{fd: fds[1]}, nil
}

func (l *link) close() { _ = syscall.Close(l.fd) }

// write drops what the other side does not take, because neither may wait for the other.
func (l *link) write(data []byte) { _ = syscall.Sendto(l.fd, data, syscall.MSG_DONTWAIT, nil) }

func (l *link) send(sent message) { l.write([]byte{byte(sent)}) }

func (l *link) sendPID(pid int) { l.write(binary.NativeEndian.AppendUint32(nil, uint32(pid))) }

// Read implements [io.Reader].
func (l *link) Read(data []byte) (int, error) {
	for {
		n, err := syscall.Read(l.fd, data)
		if n > 0 {
			return n, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return 0, io.EOF
		}
	}
}

func (l *link) receivePID() (int, error) {
	var pid uint32
	err := binary.Read(l, binary.NativeEndian, &pid)
	return int(pid), err
}

// receive gives the messages until the other side has gone.
func (l *link) receive() <-chan message {
	messages := make(chan message)
	go func() {
		defer close(messages)
		var received message
		for binary.Read(l, binary.NativeEndian, &received) == nil {
			messages <- received
		}
	}()
	return messages
}
