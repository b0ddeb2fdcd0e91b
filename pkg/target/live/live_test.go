package live_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// subject is the program live/traps.c in one of its modes.
type subject struct {
	job     *testjob.Job
	pid     int
	process *live.Process
}

// start runs the program as a grandchild: a parent shares wait events with the tracer.
func start(t *testing.T, mode string) subject {
	t.Helper()
	program := testjob.Compile(t, "live/traps.c")
	job := testjob.RunAlone(t, nil, "sh", "-c", `"$0" "$1"; exit $?`, program, mode)
	process, err := live.Open(job.PIDs[0])
	if err != nil {
		t.Fatal(err)
	}
	return subject{job: job, pid: job.PIDs[0], process: process}
}

// whileStopped calls check with the threads of the stopped process.
func (s subject) whileStopped(t *testing.T, check func([]target.Thread)) {
	t.Helper()
	err := s.process.WhileStopped(t.Context(), func() error {
		threads, err := s.process.Threads()
		check(threads)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// stopOnce gives the threads that a stop finds.
func (s subject) stopOnce(t *testing.T) []target.Thread {
	t.Helper()
	var found []target.Thread
	s.whileStopped(t, func(threads []target.Thread) { found = threads })
	return found
}

func (s subject) expectUntraced(t *testing.T) {
	t.Helper()
	tids, err := procfs.ThreadIDs(s.pid)
	if err != nil {
		t.Fatal(err)
	}
	for _, tid := range tids {
		// A thread may have exited since the listing.
		status, err := procfs.ReadStatus(tid)
		if err == nil && status.Tracer != 0 {
			t.Errorf("thread %d is still traced", tid)
		}
	}
}

func readNothing() error { return nil }

func findThread(threads []target.Thread, tid int) (target.Thread, bool) {
	i := slices.IndexFunc(threads, func(thread target.Thread) bool { return thread.ID == tid })
	if i < 0 {
		return target.Thread{}, false
	}
	return threads[i], true
}

// sendSignalsUntil sends one real-time signal after another, and gives their number.
func sendSignalsUntil(stop <-chan struct{}, pid int) (sent int) {
	const firstRealTime = syscall.Signal(34)
	for {
		select {
		case <-stop:
			return sent
		default:
		}
		// A full queue drops signals without saying so.
		status, _ := os.ReadFile(procfs.Path(pid, "status"))
		if !strings.Contains(string(status), "ShdPnd:\t0000000000000000") {
			continue
		}
		if err := syscall.Kill(pid, firstRealTime); err == nil {
			sent++
		}
	}
}

func TestNoSignalIsLostOrDoubled(t *testing.T) {
	s := start(t, "signals")
	stop := make(chan struct{})
	total := make(chan int)
	go func() { total <- sendSignalsUntil(stop, s.pid) }()
	for range 2000 {
		s.stopOnce(t)
	}
	close(stop)
	sent := <-total

	_ = s.job.Input.Close()
	s.job.Wait()
	if sent == 0 || !strings.Contains(s.job.Output(), fmt.Sprintf("signals %d\n", sent)) {
		t.Errorf("%d were sent, and the program says:\n%s", sent, s.job.Output())
	}
}

func TestEveryThreadIsHeldWhileThreadsComeAndGo(t *testing.T) {
	s := start(t, "churn")
	expectAllHeld := func(threads []target.Thread) {
		tids, _ := procfs.ThreadIDs(s.pid)
		for _, tid := range tids {
			stat, err := procfs.ReadStat(s.pid, tid)
			if err != nil || stat.Dead() {
				continue
			}
			if thread, _ := findThread(threads, tid); thread.Registers == nil {
				t.Errorf("thread %d, in state %c, is not held", tid, stat.State)
			}
		}
	}
	for range 300 {
		s.whileStopped(t, expectAllHeld)
	}
	s.expectUntraced(t)
}

func TestAThreadThatNeverStopsIsListedAndLaterRunsFree(t *testing.T) {
	s := start(t, "vfork")
	testjob.Eventually(t, func() error {
		if stat, _ := procfs.ReadStat(s.pid, s.pid); stat.State != 'D' {
			return errors.New("the main thread is not in its vfork")
		}
		return nil
	})
	threads := s.stopOnce(t)
	if len(threads) != 2 {
		t.Fatalf("the threads are %+v", threads)
	}
	if stuck := threads[0]; stuck.Registers != nil || stuck.Activity != target.InIO {
		t.Errorf("the thread in vfork is %+v", stuck)
	}
	if wait := threads[0].KernelWait; wait == nil || wait.Syscall != vforkNumber() || wait.ThreadPointer == 0 {
		t.Errorf("it waits in %+v", wait)
	}
	if threads[1].Registers == nil {
		t.Error("the other thread has no registers")
	}
	s.expectUntraced(t)
	_ = s.job.Input.Close()
	s.job.AwaitOutput("resumed")
}

func TestAProcessWhoseMainThreadHasExitedIsRead(t *testing.T) {
	s := start(t, "headless")
	s.job.AwaitState(s.pid, 'S')
	s.whileStopped(t, func(threads []target.Thread) {
		if len(threads) != 1 {
			t.Errorf("the threads are %+v", threads)
		}
		modules, err := s.process.Modules()
		if err != nil {
			t.Error(err)
			return
		}
		magic := make([]byte, 4)
		err = s.process.ReadMemory(magic, modules[0].Start)
		if err != nil || string(magic) != "\x7fELF" {
			t.Errorf("the executable starts with %q, and the error is %v", magic, err)
		}
	})
}

func TestAStoppedProcessStaysStoppedAndARunningOneGoesOn(t *testing.T) {
	s := start(t, "signals")
	s.job.Stop()
	if activity := s.stopOnce(t)[0].Activity; activity != target.Stopped {
		t.Errorf("the thread is %s", activity)
	}
	s.job.AwaitState(s.pid, 'T')

	s.job.Signal(syscall.SIGCONT, s.pid)
	s.stopOnce(t)
	s.job.AwaitState(s.pid, 'S')
}

func TestAPanicInReadReachesTheCallerOnceTheProcessIsFree(t *testing.T) {
	s := start(t, "signals")
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "a reader's fault\n") {
			t.Errorf("the panic is %q", cause)
		}
		s.expectUntraced(t)
	}()
	_ = s.process.WhileStopped(t.Context(), func() error { panic("a reader's fault") })
}

func TestAnExitOfTheGoroutineInReadEndsTheCallerOnceTheProcessIsFree(t *testing.T) {
	s := start(t, "signals")
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := s.process.WhileStopped(t.Context(), func() error {
			runtime.Goexit()
			return nil
		})
		t.Errorf("WhileStopped returned %v", err)
	}()
	<-ended
	s.expectUntraced(t)
}

func TestAnotherTracerIsNamed(t *testing.T) {
	s := start(t, "signals")
	second, err := live.Open(s.pid)
	if err != nil {
		t.Fatal(err)
	}
	s.whileStopped(t, func([]target.Thread) {
		err = second.WhileStopped(transient.WithLimit(t.Context(), 0), readNothing)
	})
	want := fmt.Sprintf("already traced by live.test (pid %d)", os.Getpid())
	if !errors.Is(err, os.ErrPermission) || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v", err)
	}
}

func TestMissingMemoryAndAnEndedProcessAreErrors(t *testing.T) {
	s := start(t, "signals")
	if err := s.process.ReadMemory(make([]byte, 8), 16); !errors.Is(err, target.ErrUnreadable) {
		t.Errorf("reading unmapped memory gave %v", err)
	}
	s.job.End()
	if err := s.process.WhileStopped(t.Context(), readNothing); !errors.Is(err, target.ErrGone) {
		t.Errorf("stopping an ended process gave %v", err)
	}
}

func TestAThreadThatIsPassedOverIsNotStopped(t *testing.T) {
	s := start(t, "churn")
	s.process.PassOver([]int{s.pid})
	s.whileStopped(t, func(threads []target.Thread) {
		if status, _ := procfs.ReadStatus(s.pid); status.Tracer != 0 {
			t.Errorf("its tracer is %d", status.Tracer)
		}
		if thread, listed := findThread(threads, s.pid); listed {
			t.Errorf("it is listed as %+v", thread)
		}
	})
}

// vforkNumber is that of clone on arm64, which has no call of its own for it.
func vforkNumber() int {
	const vforkOnAMD64 = 58
	if runtime.GOARCH == "amd64" {
		return vforkOnAMD64
	}
	return syscall.SYS_CLONE
}
