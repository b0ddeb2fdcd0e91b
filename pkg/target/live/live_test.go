package live_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// start runs the program as a grandchild: a parent shares wait events with the tracer.
func start(t *testing.T, mode string) (*testjob.Job, *live.Process) {
	t.Helper()
	job := testjob.Start(t, nil, "sh", "-c", `"$0" "$1"; exit $?`, testjob.Compile(t, "live/traps.c"), mode)
	job.AwaitReady(1)
	process, err := live.Open(job.PIDs[0])
	if err != nil {
		t.Fatal(err)
	}
	return job, process
}

func look(t *testing.T, process *live.Process, inside func([]target.Thread)) {
	t.Helper()
	err := process.WhileStopped(t.Context(), func() error {
		threads, err := process.Threads()
		inside(threads)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func requireUntraced(t *testing.T, pid int) {
	t.Helper()
	tids, _ := procfs.ThreadIDs(pid)
	for _, tid := range tids {
		if status, _ := procfs.ReadStatus(tid); status.Tracer != 0 {
			t.Errorf("thread %d is still traced", tid)
		}
	}
}

func TestNoSignalIsLostOrDoubled(t *testing.T) {
	job, process := start(t, "signals")
	const firstRealTime = syscall.Signal(34)
	stop, sent := make(chan struct{}), make(chan int)
	go func() {
		for count := 0; ; {
			select {
			case <-stop:
				sent <- count
				return
			default:
				// A full queue drops signals without saying so.
				if status, _ := os.ReadFile(procfs.Path(job.PIDs[0], "status")); strings.Contains(string(status), "ShdPnd:\t0000000000000000") &&
					syscall.Kill(job.PIDs[0], firstRealTime) == nil {
					count++
				}
			}
		}
	}()
	for range 2000 {
		look(t, process, func([]target.Thread) {})
	}
	close(stop)
	count := <-sent
	_ = job.Input.Close()
	if job.Wait(); count == 0 || !strings.Contains(job.Output(), fmt.Sprintf("signals %d\n", count)) {
		t.Errorf("%d were sent, and the program says:\n%s", count, job.Output())
	}
}

func TestEveryThreadIsHeldWhileThreadsComeAndGo(t *testing.T) {
	job, process := start(t, "churn")
	pid := job.PIDs[0]
	for range 300 {
		look(t, process, func(threads []target.Thread) {
			tids, _ := procfs.ThreadIDs(pid)
			for _, tid := range tids {
				stat, err := procfs.ReadStat(pid, tid)
				held := slices.ContainsFunc(threads, func(thread target.Thread) bool { return thread.ID == tid && thread.Registers != nil })
				if err == nil && !stat.Dead() && !held {
					t.Errorf("thread %d, in state %c, is not held", tid, stat.State)
				}
			}
		})
	}
	requireUntraced(t, pid)
}

func TestAThreadThatNeverStopsIsListedAndLaterRunsFree(t *testing.T) {
	job, process := start(t, "vfork")
	testjob.Eventually(t, func() error {
		if stat, _ := procfs.ReadStat(job.PIDs[0], job.PIDs[0]); stat.State != 'D' {
			return errors.New("the main thread is not in its vfork")
		}
		return nil
	})
	look(t, process, func(threads []target.Thread) {
		if len(threads) != 2 || threads[0].Registers != nil || threads[0].Activity != target.InIO || threads[1].Registers == nil {
			t.Errorf("the threads are %+v", threads)
		}
	})
	requireUntraced(t, job.PIDs[0])
	_ = job.Input.Close()
	job.AwaitOutput("resumed")
}

func TestAProcessWhoseMainThreadHasExitedIsRead(t *testing.T) {
	job, process := start(t, "headless")
	job.AwaitState(job.PIDs[0], 'S')
	look(t, process, func(threads []target.Thread) {
		modules, err := process.Modules()
		magic := make([]byte, 4)
		if err != nil || len(threads) != 1 || process.ReadMemory(magic, modules[0].Start) != nil || string(magic) != "\x7fELF" {
			t.Errorf("threads %+v, magic %q, error %v", threads, magic, err)
		}
	})
}

func TestAStoppedProcessStaysStoppedAndARunningOneGoesOn(t *testing.T) {
	job, process := start(t, "signals")
	job.Stop()
	look(t, process, func(threads []target.Thread) {
		if threads[0].Activity != target.Stopped {
			t.Errorf("the thread is %s", threads[0].Activity)
		}
	})
	job.AwaitState(job.PIDs[0], 'T')
	job.Signal(syscall.SIGCONT, job.PIDs...)
	look(t, process, func([]target.Thread) {})
	job.AwaitState(job.PIDs[0], 'S')
}

func TestAnotherTracerIsNamed(t *testing.T) {
	job, process := start(t, "signals")
	look(t, process, func([]target.Thread) {
		second, err := live.Open(job.PIDs[0])
		if err == nil {
			err = second.WhileStopped(context.Background(), func() error { return nil })
		}
		if !errors.Is(err, os.ErrPermission) || !strings.Contains(err.Error(), "already traced by live.test (pid "+strconv.Itoa(os.Getpid())) {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestMissingMemoryAndAnEndedProcessAreErrors(t *testing.T) {
	job, process := start(t, "signals")
	if err := process.ReadMemory(make([]byte, 8), 16); !errors.Is(err, target.ErrUnreadable) {
		t.Errorf("reading unmapped memory gave %v", err)
	}
	job.End()
	if err := process.WhileStopped(t.Context(), func() error { return nil }); !errors.Is(err, target.ErrGone) {
		t.Errorf("stopping an ended process gave %v", err)
	}
}

func TestAThreadThatIsPassedOverIsNotStopped(t *testing.T) {
	job, process := start(t, "churn")
	process.PassOver(job.PIDs)
	look(t, process, func(threads []target.Thread) {
		status, _ := procfs.ReadStatus(job.PIDs[0])
		if status.Tracer != 0 || slices.ContainsFunc(threads, func(thread target.Thread) bool { return thread.ID == job.PIDs[0] }) {
			t.Errorf("its tracer is %d, and the threads are %+v", status.Tracer, threads)
		}
	})
}
