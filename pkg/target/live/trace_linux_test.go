package live_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// A thread that is missed could be the one that ends a wait.
func TestAThreadThatReplacesAPassedOverOneJustBeforeAStopIsHeld(t *testing.T) {
	job := testjob.RunBelowShell(t, nil, testjob.Compile(t, "live/replaced_thread.c", "-pthread"))
	pid := job.PIDs[0]
	process, err := live.Open(pid)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := procfs.ThreadIDs(pid)
	others := slices.DeleteFunc(before, func(tid int) bool { return tid == pid })
	process.PassOver(others)

	replace := func() {
		job.Signal(syscall.SIGUSR1, pid)
		job.AwaitOutput("replaced")
		// A join returns a moment before the kernel has removed the thread.
		for procfs.ThreadCount(pid) > 2 {
			time.Sleep(time.Millisecond)
		}
	}
	var held []target.Thread
	err = process.StopAfter(t.Context(), replace, func() { held, _ = process.Threads() })
	if err != nil || len(held) != 2 {
		t.Errorf("%d of 2 threads were held: %v", len(held), err)
	}
}
