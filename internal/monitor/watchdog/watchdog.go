// Package watchdog checks now and then whether the jobs of a command make progress, and ends one that is deadlocked.
// Package supervisor runs the command.
package watchdog

import (
	"context"
	"errors"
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
	// CommandPID is the command's process, and SupervisorPID the one that the user has started.
	CommandPID, SupervisorPID int
	// Requests gives SIGUSR1 and SIGTERM, which ask for a report.
	Requests <-chan syscall.Signal
	// Reported follows the report for a SIGTERM.
	Reported func()
	// Ending comes before the job is ended.
	Ending func()
	// Jobs lists the jobs at or below a process.
	Jobs func(ctx context.Context, pid int) ([]job.Started, error)
	// Report gives the user a verdict, and why it was made.
	Report func(reason string, s *snapshot.Snapshot, report *diagnose.Report)
	// Say gives the user any other message. It must not block.
	Say func(string)

	pulse     pulse
	histories []*history
	hasWarned bool
}

// Watch returns when the context has ended, or it has ended the command.
func (w *Watchdog) Watch(ctx context.Context) {
	w.pulse.start(ctx)
	// With the extra millisecond, a pass cannot come just short of the period and cost another interval.
	interval := w.HangAfter/passesPerPeriod + time.Millisecond
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-w.Requests:
			w.answer(ctx, request)
		case <-timer.C:
			deadlocked, request := w.checkJobsUntilRequest(ctx)
			if request != 0 {
				w.answer(ctx, request)
			} else if deadlocked != nil {
				w.end(deadlocked)
				return
			}
			timer.Reset(interval)
		}
	}
}

func (w *Watchdog) answer(ctx context.Context, request syscall.Signal) {
	jobs := w.findJobs(ctx)
	if request == syscall.SIGTERM {
		w.reportNow(ctx, "SIGTERM is about to end the job")
		w.Reported()
		return
	}
	const reason = "SIGUSR1 asks for a report"
	if len(jobs) == 0 {
		w.Say(reason + ", but no job of the command's was found")
	}
	w.reportNow(ctx, reason)
}

// reportNow gives a verdict on each known job, whether or not it has stood still.
func (w *Watchdog) reportNow(ctx context.Context, reason string) {
	for _, h := range w.histories {
		taken, err := h.job.Source.Capture(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			w.Say(reason + ", but it cannot be read: " + err.Error())
			continue
		}
		w.Report(reason, taken, diagnose.Explain(taken))
		if suspended := suspensionIn(taken); suspended.extent == whollySuspended {
			w.Say(suspended.reason + ", so the verdict is of one moment, at which a healthy job can look the same")
		}
	}
}

// findJobs brings the histories up to date, and returns them. A search that is cut short changes nothing.
func (w *Watchdog) findJobs(ctx context.Context) []*history {
	jobs, err := w.Jobs(ctx, w.CommandPID)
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
	if w.hasWarned || expected || !isAlive(w.CommandPID) {
		return
	}
	w.hasWarned = true
	w.Say("warning: the job cannot be watched: " + err.Error())
}

// checkJobsUntilRequest gives up at a request, because a node that hangs can make a check long. That is 0 for none.
func (w *Watchdog) checkJobsUntilRequest(ctx context.Context) (toKill *job.Started, request syscall.Signal) {
	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		select {
		case <-ctx.Done():
		case request = <-w.Requests:
			cancel()
		}
	})
	toKill = w.checkJobs(ctx)
	cancel()
	listener.Wait()
	return toKill, request
}

// checkJobs returns a job that is to be ended, or nil.
func (w *Watchdog) checkJobs(ctx context.Context) *job.Started {
	if suspensionOf(w.SupervisorPID).extent != notSuspended {
		// After Ctrl-Z the terminal is the shell's, and nothing is to be said there.
		w.histories = nil
		return nil
	}
	for _, h := range w.findJobs(ctx) {
		kill, err := w.checkJob(ctx, h)
		if err != nil {
			w.warnOnce(err)
		}
		if err != nil && ctx.Err() == nil {
			// Nothing shows that it could run meanwhile. A debugger may hold it.
			h.forget()
		}
		if kill {
			return &h.job
		}
	}
	return nil
}

// checkJob takes a pass, and reports a hang that the user has not been told of.
func (w *Watchdog) checkJob(ctx context.Context, h *history) (kill bool, err error) {
	now := time.Now()
	pass, err := h.job.Source.ReadPass(ctx)
	if err != nil {
		return false, err
	}
	w.noteSuspension(h, pass)
	report := h.add(timedPass{time: now, snapshot: pass}, w.HangAfter)
	if now.Sub(h.lastProgress) < w.HangAfter {
		return false, nil
	}
	if h.suspension.extent == whollySuspended {
		w.explainOnce(h, "the job is suspended, which is no hang: "+h.suspension.reason)
		return false, nil
	}
	if report.Verdict != h.reported {
		report, err = w.reportHang(ctx, h)
	}
	if report == nil || !w.Kill {
		return false, err
	}
	return w.decideOnKill(ctx, h, report)
}

// noteSuspension starts the period again if the job or this process has been suspended or resumed.
func (w *Watchdog) noteSuspension(h *history, taken *snapshot.Snapshot) {
	found := widest(suspensionIn(taken), suspensionBelow(w.CommandPID), suspensionOf(w.SupervisorPID))
	if found.extent != h.suspension.extent {
		h.forget()
	}
	h.suspension = found
	if found.extent != whollySuspended && h.lastProgress.Before(w.pulse.awakeSince()) {
		h.forget()
	}
}

// capture gives the history, followed by the close passes that a verdict needs. It gives nil if the job has moved, or
// has been suspended or resumed.
func (w *Watchdog) capture(ctx context.Context, h *history) (*snapshot.Snapshot, *diagnose.Report, error) {
	closer, err := h.job.Source.Capture(ctx)
	if err != nil {
		return nil, nil, err
	}
	taken := h.followedBy(closer)
	report := diagnose.Explain(taken)
	// This comes last, so that nothing slow lies between it and a kill.
	w.noteSuspension(h, closer)
	if len(h.passes) == 0 || report.Verdict == diagnose.Running {
		return nil, nil, nil
	}
	return taken, report, nil
}

// reportHang gives nil if a closer look finds no hang.
func (w *Watchdog) reportHang(ctx context.Context, h *history) (*diagnose.Report, error) {
	taken, report, err := w.capture(ctx, h)
	if report != nil && report.Verdict != h.reported {
		standstill := time.Since(h.lastProgress).Round(100 * time.Millisecond)
		w.Report("the job has made no progress for "+standstill.String(), taken, report)
		h.reported = report.Verdict
	}
	return report, err
}

// explainOnce does not repeat itself during one hang.
func (w *Watchdog) explainOnce(h *history, explanation string) {
	if !h.explained[explanation] {
		h.explained[explanation] = true
		w.Say(explanation)
	}
}
