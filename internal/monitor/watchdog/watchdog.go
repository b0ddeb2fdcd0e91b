// Package watchdog runs a command, and checks now and then whether the jobs that it starts make progress.
package watchdog

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Watchdog is the set-up of one run.
type Watchdog struct {
	// HangAfter is the period for which a job must stand still before it is reported.
	HangAfter time.Duration
	// Kill ends a job that is deadlocked.
	Kill bool
	// Env is the command's environment.
	Env []string
	// Jobs lists the jobs at or below a process.
	Jobs func(ctx context.Context, pid int) ([]job.Started, error)
	// Report gives the user a verdict, and why it was made.
	Report func(reason string, s *snapshot.Snapshot, report *diagnose.Report)
	// Say gives the user any other message.
	Say func(string)

	child     *child
	histories []*history
	hasWarned bool
}

// Result is how a run ended.
type Result struct {
	// Status is the command's exit status, or 128 plus the signal that ended it.
	Status int
	// Killed says that the watchdog ended a deadlocked job.
	Killed bool
}

// Run starts a command with this process's standard streams, and waits for its end.
func (w *Watchdog) Run(ctx context.Context, command []string) (Result, error) {
	// The kernel signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signals := catchSignals()
	defer signals.stop()
	child, err := startChild(command, w.Env)
	if err != nil {
		return Result{}, err
	}
	w.child = child

	// With the extra millisecond, a pass cannot come just short of the period and cost another interval.
	interval := w.HangAfter/passesPerPeriod + time.Millisecond
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for !child.reap() {
		select {
		case <-signals.childChanged:
		case received := <-signals.forJob:
			w.handleSignal(ctx, received.(syscall.Signal))
		case <-timer.C:
			if deadlocked := w.checkJobsUntilSignal(ctx, signals); deadlocked != nil {
				w.Say("ending the deadlocked job")
				child.terminate(deadlocked.PIDs)
				return Result{Killed: true}, nil
			}
			timer.Reset(interval)
		}
	}
	return Result{Status: child.status}, nil
}

func (w *Watchdog) handleSignal(ctx context.Context, received syscall.Signal) {
	switch received {
	case syscall.SIGUSR1:
		const reason = "SIGUSR1 asks for a report"
		if len(w.findJobs(ctx)) == 0 {
			w.Say(reason + ", but no job of the command's was found")
		}
		w.reportNow(ctx, reason)
	case syscall.SIGTERM:
		w.findJobs(ctx)
		w.reportNow(ctx, "SIGTERM is about to end the job")
		w.child.forward(received)
	default:
		w.child.forward(received)
	}
}

// reportNow gives a verdict on each known job, whether or not it has stood still.
func (w *Watchdog) reportNow(ctx context.Context, reason string) {
	for _, h := range w.histories {
		taken, err := h.job.Source.Capture(ctx)
		if err != nil {
			w.Say(reason + ", but it cannot be read: " + err.Error())
			continue
		}
		w.Report(reason, taken, diagnose.Explain(taken))
	}
}

// findJobs brings the histories up to date, and returns them. A search that is cut short changes nothing.
func (w *Watchdog) findJobs(ctx context.Context) []*history {
	jobs, err := w.Jobs(ctx, w.child.pid)
	if err != nil {
		w.warnOnce(err)
	}
	if ctx.Err() != nil {
		return nil
	}
	w.histories = historiesOf(jobs, w.histories)
	return w.histories
}

// warnOnce is silent about a job that has just ended, and about a check that was cut short.
func (w *Watchdog) warnOnce(err error) {
	expected := errors.Is(err, target.ErrGone) || errors.Is(err, context.Canceled)
	if w.hasWarned || expected || w.child.reap() {
		return
	}
	w.hasWarned = true
	w.Say("warning: the job cannot be watched: " + err.Error())
}

// checkJobsUntilSignal gives up at a signal or at the command's end, because a node that hangs can make a check long.
func (w *Watchdog) checkJobsUntilSignal(ctx context.Context, signals *signals) *job.Started {
	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		signals.await(ctx, w.child.pid)
		cancel()
	})
	toKill := w.checkJobs(ctx)
	cancel()
	listener.Wait()
	return toKill
}

// checkJobs returns a job that is to be ended, or nil.
func (w *Watchdog) checkJobs(ctx context.Context) *job.Started {
	for _, h := range w.findJobs(ctx) {
		kill, err := w.checkJob(ctx, h)
		if err != nil {
			w.warnOnce(err)
		}
		if kill {
			return &h.job
		}
	}
	return nil
}

// checkJob takes a pass, and reports a hang that the user has not been told of.
func (w *Watchdog) checkJob(ctx context.Context, h *history) (kill bool, err error) {
	verdict, err := h.addPass(ctx, w.HangAfter)
	if err != nil || verdict == diagnose.Running {
		return false, err
	}
	// A deadlock that was reported without enough evidence to kill it may have that by now.
	mayKill := w.Kill && verdict == diagnose.Deadlock
	if verdict == h.reported && !mayKill {
		return false, nil
	}

	taken, err := h.capture(ctx)
	if err != nil {
		return false, err
	}
	report := diagnose.Explain(taken)
	if report.Verdict == diagnose.Running {
		return false, nil
	}
	if report.Verdict != h.reported {
		standstill := time.Since(h.lastProgress).Round(100 * time.Millisecond)
		w.Report("the job has made no progress for "+standstill.String(), taken, report)
		h.reported = report.Verdict
	}
	certain := report.Confirmed || report.Unchanged >= w.HangAfter
	return w.Kill && report.Verdict == diagnose.Deadlock && certain, nil
}
