package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// watcherProcess is the watcher as the supervisor knows it. A nil one takes signals, and has no messages.
type watcherProcess struct {
	pid int
	*link
	// received is closed when the watcher exits.
	received <-chan message
	// crashText gets the start of what the Go runtime has printed, when the watcher exits.
	crashText <-chan []byte
	// status is nil until it has been reaped.
	status *syscall.WaitStatus
}

// startWatcher starts one that starts the command too, unless notices is nil.
func (s *Supervisor) startWatcher(notices *os.File) error {
	s.watchersStarted++
	ours, theirs, err := newLinks()
	if err != nil {
		return err
	}
	defer theirs.close()
	crashes, crashWriter, err := os.Pipe()
	if err != nil {
		ours.close()
		return err
	}
	defer func() { _ = crashWriter.Close() }()
	crashText := readCrashText(crashes)

	pid, err := s.forkWatcher(theirs, crashWriter, notices)
	if err != nil {
		ours.close()
		return err
	}
	s.watcher = &watcherProcess{pid: pid, link: ours, received: ours.receive(), crashText: crashText}
	return nil
}

func (s *Supervisor) forkWatcher(theirs *link, crashes, notices *os.File) (pid int, err error) {
	var passed inheritance
	defer passed.close()
	part := Part{
		role:     watcherRole,
		ownGroup: s.command.ownGroup,
		link:     passed.add(uintptr(theirs.fd)),
		crashes:  passed.add(crashes.Fd()),
		notices:  noFile,
	}
	if notices != nil {
		part.notices = passed.add(notices.Fd())
	}
	if passed.err != nil {
		return 0, passed.err
	}
	return startSelf(s.Arguments(part), s.Env, false)
}

// inheritance holds copies of descriptors that stay open in a child. Fixed numbers would displace the command's own.
type inheritance struct {
	copies []int
	err    error
}

func (i *inheritance) add(fd uintptr) int {
	copied, err := syscall.Dup(int(fd))
	if err != nil {
		i.err = err
		return noFile
	}
	i.copies = append(i.copies, copied)
	return copied
}

func (i *inheritance) close() {
	for _, fd := range i.copies {
		_ = syscall.Close(fd)
	}
}

func readCrashText(crashes *os.File) <-chan []byte {
	const kept = 4 << 10
	text := make(chan []byte, 1)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(crashes, kept))
		_, _ = io.Copy(io.Discard, crashes)
		_ = crashes.Close()
		text <- bytes.TrimSpace(start)
	}()
	return text
}

func (w *watcherProcess) messages() <-chan message {
	if w == nil {
		return nil
	}
	return w.received
}

func (w *watcherProcess) signal(sent syscall.Signal) {
	if w != nil && w.status == nil {
		_ = syscall.Kill(w.pid, sent)
	}
}

// awaitEnd is for a watcher that is exiting. It returns its fault, if it had one.
func (w *watcherProcess) awaitEnd() error {
	for range w.received {
	}
	w.close()
	if w.status == nil {
		w.status = new(awaitChild(w.pid))
	}
	var cause string
	switch {
	case w.status.Signaled():
		cause = "the watcher was ended by " + unix.SignalName(w.status.Signal())
	case w.status.ExitStatus() != 0:
		cause = fmt.Sprintf("the watcher exited with status %d", w.status.ExitStatus())
	default:
		return nil
	}
	if text := <-w.crashText; len(text) > 0 {
		return fmt.Errorf("%s. Please report that:\n%s", cause, text)
	}
	return errors.New(cause)
}

func awaitChild(pid int) (status syscall.WaitStatus) {
	for {
		if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}
