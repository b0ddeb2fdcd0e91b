package live

// One stop makes these system calls, in this order. Each is chosen so that the
// job is unharmed if this process is killed between any two of them, since the
// kernel then detaches by itself.
//
//  1. PTRACE_SEIZE and PTRACE_INTERRUPT, for every thread before any wait, so
//     that they stop side by side. PTRACE_ATTACH would send a SIGSTOP, which
//     could outlive the tracer and leave the job stopped.
//  2. waitid with WNOWAIT, and then PTRACE_GETREGSET. A stop that is not reaped
//     keeps the signal that the thread was about to take.
//  3. The threads are listed again, and new ones go through steps 1 and 2. Once
//     all have stopped, none can start another.
//  4. The caller reads.
//  5. PTRACE_DETACH hands back the signal of step 2. Nothing sends SIGCONT, so a
//     process that was stopped before stays stopped.
//
// The job stands still from step 1 to step 5, usually for less than a
// millisecond. Work that can be done before or after does not belong here.

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	// uninterruptibleDeadline bounds the wait for a thread in an uninterruptible sleep, which may never stop.
	uninterruptibleDeadline = 250 * time.Millisecond
	// runnableDeadline is longer, because any other thread stops as soon as it is scheduled.
	runnableDeadline = 5 * time.Second
	maxPollInterval  = 5 * time.Millisecond
)

// outcome is how the work on the tracer's goroutine ended.
type outcome struct {
	// returned is false after a panic or runtime.Goexit.
	returned bool
	err      error
	// panicText has the cause of a panic and its stack.
	panicText string
}

// replay ends the caller's function as the work ended.
func (o *outcome) replay() error {
	if o.panicText != "" {
		panic(o.panicText)
	}
	if !o.returned {
		runtime.Goexit()
	}
	return o.err
}

// trace stops the threads, calls read, and detaches. A panic or an exit of the
// goroutine in read reaches the caller only once the process is free.
func (p *Process) trace(ctx context.Context, threads []target.Thread, read func() error) error {
	var result outcome
	onDisposableThread(func() (reusable bool) {
		t := &tracer{process: p, tried: map[int]bool{}}
		start := time.Now()
		defer func() {
			reusable = t.detachAll()
			p.lastPause = time.Since(start)
			if cause := recover(); cause != nil {
				result.panicText = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
		}()
		result.err = t.stopAll(ctx, threads)
		if result.err == nil {
			result.err = read()
		}
		result.returned = true
		return false // The deferred function decides.
	})
	return result.replay()
}

// tracer holds a process's threads. All of its methods run on one OS thread,
// because the kernel ties a tracee to the thread that seized it.
type tracer struct {
	process *Process
	tracees []*tracee
	// tried has the id of each thread that was seized, or had died when its turn came.
	tried map[int]bool
}

// stopAll seizes threads until a listing shows no new one, and then gives them to the process.
func (t *tracer) stopAll(ctx context.Context, threads []target.Thread) error {
	for len(threads) > 0 {
		for _, thread := range threads {
			if err := t.seize(thread); err != nil {
				return err
			}
		}
		if err := t.awaitStops(ctx); err != nil {
			return err
		}
		threads = t.newThreads()
	}
	held := t.livingThreads()
	if len(held) == 0 {
		return goneError(t.process.pid)
	}
	t.process.heldThreads = held
	t.process.livingThread = held[0].ID
	return nil
}

func (t *tracer) newThreads() []target.Thread {
	// A process that has gone has no new threads.
	tids, _ := t.process.threadIDs()
	var threads []target.Thread
	for _, tid := range tids {
		if t.tried[tid] {
			continue
		}
		if thread, alive := t.process.observe(tid); alive {
			threads = append(threads, thread)
		}
	}
	return threads
}

func (t *tracer) livingThreads() []target.Thread {
	var threads []target.Thread
	for _, tracee := range t.tracees {
		if !tracee.dead {
			threads = append(threads, tracee.thread)
		}
	}
	linuxabi.SortThreads(threads, t.process.pid)
	return threads
}

// seize asks a thread to stop, and does not wait for that. A thread that has died is no error.
func (t *tracer) seize(thread target.Thread) error {
	t.tried[thread.ID] = true
	if err := unix.PtraceSeize(thread.ID); err != nil {
		return t.explainFailedSeize(thread.ID, err)
	}
	t.tracees = append(t.tracees, &tracee{thread: thread, abi: t.process.processor})
	// This fails only if the thread has died, which the wait will report.
	_ = unix.PtraceInterrupt(thread.ID)
	return nil
}

// explainFailedSeize gives nil if the thread has merely died.
func (t *tracer) explainFailedSeize(tid int, err error) error {
	// An exiting thread gives EPERM as well as ESRCH.
	_, alive := t.process.observe(tid)
	switch {
	case !alive || errors.Is(err, unix.ESRCH):
		return nil
	case errors.Is(err, unix.EPERM):
		return explainRefusal(t.process.pid, tid)
	default:
		return fmt.Errorf("cannot attach to pid %d: %w", t.process.pid, err)
	}
}

// awaitStops polls, because a blocking wait could last for ever.
func (t *tracer) awaitStops(ctx context.Context) error {
	start := time.Now()
	for {
		waited := time.Since(start)
		if !t.pollAll(waited) {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		sleepBetweenPolls(waited)
	}
}

// pollAll reports whether some thread has not stopped yet and still may.
func (t *tracer) pollAll(waited time.Duration) (keepWaiting bool) {
	for _, tracee := range t.tracees {
		tracee.poll()
		if !tracee.reported && t.mayStillStop(tracee, waited) {
			keepWaiting = true
		}
	}
	return keepWaiting
}

// mayStillStop also marks a thread that has died without a report.
func (t *tracer) mayStillStop(tracee *tracee, waited time.Duration) bool {
	// Nearly every thread stops at once, so the usual pause reads no state from /proc here.
	if waited < uninterruptibleDeadline {
		return true
	}
	now, alive := t.process.observe(tracee.thread.ID)
	if !alive {
		tracee.dead = true
		return false
	}
	return now.Activity != target.InIO && waited < runnableDeadline
}

// sleepBetweenPolls sleeps for an eighth of the time so far, which bounds what polling adds to a pause.
// It asks the kernel directly, because Go's timers are too coarse for microseconds.
func sleepBetweenPolls(waited time.Duration) {
	interval := min(waited/8+time.Microsecond, maxPollInterval)
	timespec := unix.NsecToTimespec(interval.Nanoseconds())
	_ = unix.Nanosleep(&timespec, nil)
}

// detachAll lets every thread go, and reports whether none is left seized.
func (t *tracer) detachAll() (allFree bool) {
	allFree = true
	for _, tracee := range t.tracees {
		// A thread may have stopped since the last poll, with a signal that it must get back.
		tracee.poll()
		if !tracee.detach() {
			allFree = false
		}
	}
	return allFree
}
