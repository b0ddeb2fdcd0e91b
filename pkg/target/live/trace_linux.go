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
//  3. The threads are counted again, and new ones go through steps 1 and 2. Once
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
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	// uninterruptibleDeadline bounds the wait for a thread in an uninterruptible sleep, which may never stop.
	uninterruptibleDeadline = 250 * time.Millisecond
	// stuckDeadline is for one that was in that sleep before. It cannot leave the kernel while the others are read.
	stuckDeadline = 5 * time.Millisecond
	// runnableDeadline is longer, because any other thread stops as soon as it is scheduled.
	runnableDeadline = 5 * time.Second
	maxPollInterval  = 5 * time.Millisecond
	// usualStop is the time within which nearly every thread stops.
	usualStop = 10 * time.Millisecond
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
func (p *Process) trace(ctx context.Context, threads []target.Thread, read func()) error {
	var result outcome
	t := &tracer{process: p, seized: map[int]*tracee{}}
	threads = t.spare(threads)
	defer func() { p.noteRestless(t.aside) }()
	onDisposableThread(func() (reusable bool) {
		restoreName := nameThread(tracerName)
		defer restoreName()
		t.start = time.Now()
		defer func() {
			t.leaveCores()
			reusable = t.detachAll()
			p.lastPause = t.lastDetach.Sub(t.start)
			if result.err == nil && t.wasKilled() {
				result.err = changingError(p.pid)
			}
			if cause := recover(); cause != nil {
				result.panicText = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
		}()
		result.err = t.stopAll(ctx, threads)
		if result.err == nil {
			read()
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
	// seized has the same by their ids.
	seized map[int]*tracee
	// aside are the threads that are listed, but not seized.
	aside []target.Thread
	// start is when the first thread that computes was seized or, if none does, the first of all.
	start time.Time
	// lastDetach is when the last thread was about to be let go. The tracer may lose its processor to that at once.
	lastDetach time.Time
	// ownCores is nil unless the tracer has moved to the process's. It has those that it was allowed before.
	ownCores *unix.CPUSet
}

// spare sets aside the threads that a stop would harm, and returns the others.
func (t *tracer) spare(threads []target.Thread) []target.Thread {
	threads, aside := t.process.setAside(threads)
	threads, aside = t.process.spareFragile(threads, aside)
	t.aside = append(t.aside, aside...)
	return threads
}

// stopAll seizes threads until a listing shows no new one, and then gives them to the process.
func (t *tracer) stopAll(ctx context.Context, threads []target.Thread) error {
	for len(threads) > 0 {
		if err := t.stopInTurn(ctx, threads); err != nil {
			return err
		}
		started, err := t.newThreads()
		if err != nil {
			return err
		}
		threads = t.spare(started)
	}
	t.describeStuckThreads()
	held := t.livingThreads()
	if len(held) == 0 {
		return changingError(t.process.pid)
	}
	t.process.heldThreads = held
	t.process.holdsAll = !slices.ContainsFunc(held, func(thread target.Thread) bool { return thread.Registers == nil })
	t.process.livingThread = held[0].ID
	return nil
}

// stopInTurn lets the threads that compute go on until the others stand. A thread that sleeps needs a processor to
// stop, and on a busy node it may wait milliseconds for one.
func (t *tracer) stopInTurn(ctx context.Context, threads []target.Thread) error {
	isAsleep := func(thread target.Thread) bool { return thread.Activity == target.Sleeping }
	rest := slices.DeleteFunc(slices.Clone(threads), isAsleep)
	isFirstRound := len(t.tracees) == 0
	someCompute := len(t.process.busyCores) > 0
	someSleep := len(rest) < len(threads)
	if isFirstRound && someCompute && someSleep {
		asleep := slices.DeleteFunc(slices.Clone(threads), func(thread target.Thread) bool { return !isAsleep(thread) })
		if err := t.seizeAll(asleep); err != nil {
			return err
		}
		if err := t.awaitStops(ctx); err != nil {
			return err
		}
		threads = t.stillHarmless(rest)
		t.start = time.Now()
	}
	if err := t.seizeAll(threads); err != nil {
		return err
	}
	t.takeCores()
	return t.awaitStops(ctx)
}

// stillHarmless looks at threads again if they have run for long, since one may have entered a call that a stop ends.
func (t *tracer) stillHarmless(threads []target.Thread) []target.Thread {
	const freshEnough = 300 * time.Microsecond
	if time.Since(t.start) < freshEnough {
		return threads
	}
	for i := range threads {
		now, isAlive := t.process.observe(threads[i].ID)
		if isAlive {
			threads[i] = now
		}
	}
	return t.spare(threads)
}

// describeStuckThreads asks the kernel about those that have not stopped.
func (t *tracer) describeStuckThreads() {
	p := t.process
	p.stuckAt = nil
	for _, tracee := range t.tracees {
		if tracee.reported || tracee.dead || p.frozen {
			continue
		}
		if p.stuckAt == nil {
			p.stuckAt = map[int]time.Duration{}
		}
		p.stuckAt[tracee.thread.ID] = tracee.thread.CPUTime
		p.describeStuck(&tracee.thread)
	}
}

// newThreads lists the living threads that are not seized. It fails if it finds none, but may have missed one.
func (t *tracer) newThreads() ([]target.Thread, error) {
	// A thread that ends during a listing can hide another, and one that ends after it may have started another.
	const mostListings = 8
	for range mostListings {
		threads, isWhole := t.listUnseized()
		if len(threads) > 0 || isWhole {
			return threads, nil
		}
	}
	cause := fmt.Errorf("the threads of pid %d start and end too quickly to be stopped", t.process.pid)
	return nil, transient.Error{Cause: cause, Patience: changePatience}
}

// listUnseized also reports whether its listing has missed no thread.
//
// Evidence: the kernel's count, which is taken first, has no more threads than the listing, and none on it has
// vanished. The listing alone can break off, without a trace, at a thread that ends.
func (t *tracer) listUnseized() (threads []target.Thread, isWhole bool) {
	pid := t.process.pid
	// The usual pause makes no read with a time limit, which would have to wake another thread.
	count := procfs.ThreadCount(pid)
	if count == len(t.livingThreads())+t.process.countPassedOver() {
		return nil, true
	}
	stat, err := procfs.ReadStat(pid, pid)
	if err != nil {
		// If the process has gone, the next attempt to stop it says so.
		return nil, false
	}
	tids, _ := procfs.ThreadIDs(pid)
	isWhole = len(tids) >= stat.Threads
	for _, tid := range tids {
		isAside := slices.ContainsFunc(t.aside, func(thread target.Thread) bool { return thread.ID == tid })
		if t.seized[tid] != nil || isAside || slices.Contains(t.process.passedOver, tid) {
			continue
		}
		if thread, alive := t.process.observe(tid); alive {
			threads = append(threads, thread)
		} else if tid != pid {
			isWhole = false
		}
	}
	return threads, isWhole
}

// countPassedOver counts the threads that are passed over and still exist.
//
// Evidence: a thread that exists now was in any count that the kernel gave since it was passed over. An earlier
// listing would not do, because a new thread can take the place of one that has ended.
func (p *Process) countPassedOver() int {
	count := 0
	for _, tid := range p.passedOver {
		// The signal 0 is not sent. It only asks whether the thread exists.
		err := unix.Tgkill(p.pid, tid, 0)
		if err == nil {
			count++
		}
	}
	return count
}

func (t *tracer) livingThreads() []target.Thread {
	threads := slices.Clone(t.aside)
	for _, tracee := range t.tracees {
		if !tracee.dead {
			threads = append(threads, tracee.thread)
		}
	}
	linuxabi.SortThreads(threads, t.process.pid)
	return threads
}

func (t *tracer) seizeAll(threads []target.Thread) error {
	var tids []int
	for _, thread := range slices.Concat(t.livingThreads(), threads) {
		if thread.ID != t.process.pid {
			tids = append(tids, thread.ID)
		}
	}
	stopReaping := reapIfSlow(tids)
	defer stopReaping()
	for _, thread := range threads {
		if err := t.seize(thread); err != nil {
			return err
		}
	}
	return nil
}

// seize asks a thread to stop, and does not wait for that. A thread that has died is no error.
func (t *tracer) seize(thread target.Thread) error {
	if err := unix.PtraceSeize(thread.ID); err != nil {
		return t.explainFailedSeize(thread.ID, err)
	}
	// The stop's report tells a signal's stop from another tracer's, which has ended.
	if thread.Activity == target.Stopped && !t.process.frozen {
		thread.Activity = target.Runnable
	}
	seized := &tracee{thread: thread, abi: t.process.processor}
	t.tracees = append(t.tracees, seized)
	t.seized[thread.ID] = seized
	// This fails if the thread has run an exec, which gives it the main thread's id.
	if unix.PtraceInterrupt(thread.ID) != nil {
		return changingError(t.process.pid)
	}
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
		return explainRefusedSeize(t.process.pid, tid)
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
		// An exec waits until the other threads are reaped.
		if tracee.dead && tracee.thread.ID != t.process.pid {
			reapIfDead(tracee.thread.ID)
		}
		if !tracee.reported && t.mayStillStop(tracee, waited) {
			keepWaiting = true
		}
	}
	return keepWaiting
}

// mayStillStop also marks a thread that has died without a report.
func (t *tracer) mayStillStop(tracee *tracee, waited time.Duration) bool {
	deadline := t.deadlineInSleep(tracee.thread)
	// The usual pause reads no state from /proc here.
	if waited < min(usualStop, deadline) {
		return true
	}
	now, alive := t.process.observe(tracee.thread.ID)
	if !alive {
		tracee.dead = true
		return false
	}
	if now.Activity == target.Runnable || now.Activity == target.Stopped {
		return waited < runnableDeadline
	}
	// The freezer of cgroups v1 keeps a thread in an uninterruptible sleep.
	return !t.process.frozen && waited < deadline
}

// deadlineInSleep is how long a thread that sleeps on is waited for. It takes the thread as it was before the stop.
func (t *tracer) deadlineInSleep(thread target.Thread) time.Duration {
	cpuTime, wasStuck := t.process.stuckAt[thread.ID]
	switch {
	case wasStuck && cpuTime == thread.CPUTime:
		return 0
	case wasStuck || thread.Activity == target.InIO:
		return stuckDeadline
	default:
		return uninterruptibleDeadline
	}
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
	t.lastDetach = time.Now()
	// A thread that computes can take the tracer's processor for milliseconds, so those come last.
	asleep := slices.DeleteFunc(slices.Clone(t.tracees), (*tracee).wasRunnable)
	runnable := slices.DeleteFunc(slices.Clone(t.tracees), func(other *tracee) bool { return !other.wasRunnable() })
	for _, tracee := range slices.Concat(asleep, runnable) {
		// A thread may have stopped since the last poll, with a signal that it must get back.
		tracee.poll()
		t.lastDetach = time.Now()
		tracee.detach()
		allFree = allFree && tracee.detached
	}
	return allFree
}

// wasKilled reports whether a thread has left its stop before it was let go. Only the end of its program does that.
func (t *tracer) wasKilled() bool {
	return slices.ContainsFunc(t.tracees, func(tracee *tracee) bool {
		return tracee.reported && !tracee.dead && !tracee.detached
	})
}
