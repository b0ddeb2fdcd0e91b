package timelimit_test

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/timelimit"
)

const patience = 10 * time.Millisecond

func TestACallThatSleepsIsLeftBehindUntilItEnds(t *testing.T) {
	var pipe [2]int
	if err := syscall.Pipe(pipe[:]); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Close(pipe[0]) }()
	read := func() (int, error) { return syscall.Read(pipe[0], make([]byte, 1)) }
	answer := func() (int, error) { return 42, nil }

	if _, err := timelimit.Call("pipe", patience, read); !errors.Is(err, timelimit.ErrStuck) {
		t.Fatalf("a read of an empty pipe gave %v", err)
	}
	if _, err := timelimit.Call("pipe", patience, answer); !errors.Is(err, timelimit.ErrStuck) {
		t.Errorf("another call for the pipe gave %v", err)
	}
	if value, err := timelimit.Call("other", patience, answer); value != 42 {
		t.Errorf("a call for something else gave %v", err)
	}
	_ = syscall.Close(pipe[1])
	testjob.Eventually(t, func() error {
		_, err := timelimit.Call("pipe", patience, answer)
		return err
	})
}

func TestTimeOnTheProcessorDoesNotCount(t *testing.T) {
	compute := func() (rounds int, err error) {
		for start := time.Now(); time.Since(start) < 5*patience; {
			rounds++
		}
		return rounds, nil
	}
	if _, err := timelimit.Call("processor", patience, compute); err != nil {
		t.Error(err)
	}
}
