// Package watchdog checks now and then whether the jobs of a command make progress, and ends one that hangs.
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
	// KillAfter, unless it is 0, ends a job in which nothing at all has happened for that long.
	KillAfter time.Duration
	// Hook may be nil.
	Hook *Hook
	// CommandPID is the command's process, and SupervisorPID the one that the user has started.
	CommandPID, SupervisorPID int
	// Requests gives SIGUSR1 and SIGTERM, which ask for a report.
	Requests <-chan syscall.Signal
	// Reported follows the report for a SIGTERM.
	Reported func()
	// Ending comes before Kill ends the job, and EndingStandstill before KillAfter does.
	Ending, EndingStandstill func()
	// Jobs lists the jobs at or below a process.
	Jobs func(ctx context.Context, pid int) ([]job.Started, error)
	// Report gives the user a verdict, and why it was made.
	Report func(reason string, s *snapshot.Snapshot, report *diagnose.Report)
	// Say gives the user any other message. It must not block.
	Say func(string)

	pulse      pulse
	histories  []*history
	neighbours neighbours
	hasWarned  bool
	// followsHook says that the present check is the first since the hook has ended.
	followsHook bool
}

// Watch returns when the context has ended, or it has ended the command.
func (w *Watchdog) Watch(ctx context.Context) {
	w.pulse.start(ctx)
	defer w.Hook.close()
	period := w.HangAfter
	if w.KillAfter > 0 {
		period = min(period, w.KillAfter)
	}
	// With the extra millisecond, a pass cannot come just short of the period and cost another interval.
	interval := period/passesPerPeriod + time.Millisecond
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-w.Requests:
			w.answer(ctx, request)
		case <-w.Hook.ended():
			w.Hook.done = nil
			w.followsHook = true
			timer.Reset(min(interval, pauseAfterHook))
		case <-timer.C:
			// The hook may have a debugger on the job, and no kill may come before its end.
			if !w.Hook.isRunning() && w.checkAndAct(ctx) {
				return
			}
			timer.Reset(interval)
		}
	}
}

// pauseAfterHook gives each thread the chance to run since the report.
const pauseAfterHook = 250 * time.Millisecond

// checkAndAct reports whether it has ended the command.
func (w *Watchdog) checkAndAct(ctx context.Context) (hasEnded bool) {
	decided, request := w.checkJobsUntilRequest(ctx)
	w.followsHook = false
	if request != 0 {
		w.answer(ctx, request)
		return false
	}
	if decided != nil {
		w.end(decided)
	}
	return decided != nil
}

func (w *Watchdog) answer(ctx context.Context, request syscall.Signal) {
	jobs := w.findJobs(ctx)
	if request == syscall.SIGTERM {
		w.reportNow(ctx, endEvent, "SIGTERM is about to end the job")
		w.Hook.await()
		w.Reported()
		return
	}
	const reason = "SIGUSR1 asks for a report"
	if len(jobs) == 0 {
		w.Say(reason + ", but no job of the command's was found")
	}
	w.reportNow(ctx, requestEvent, reason)
}

// reportNow gives a verdict on each known job, whether or not it has stood still.
func (w *Watchdog) reportNow(ctx context.Context, cause event, reason string) {
	for _, h := range w.histories {
		taken, err := h.job.Source.Capture(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			w.Say(reason + ", but it cannot be read: " + err.Error())
			continue
		}
		w.report(cause, reason, taken, diagnose.Explain(taken))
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
func (w *Watchdog) checkJobsUntilRequest(ctx context.Context) (decided *ending, request syscall.Signal) {
	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		select {
		case <-ctx.Done():
		case request = <-w.Requests:
			cancel()
		}
	})
	decided = w.checkJobs(ctx)
	cancel()
	listener.Wait()
	return decided, request
}

// checkJobs gives nil unless the command is to be ended.
func (w *Watchdog) checkJobs(ctx context.Context) *ending {
	if suspensionOf(w.SupervisorPID).extent != notSuspended {
		// After Ctrl-Z the terminal is the shell's, and nothing is to be said there.
		w.histories = nil
		return nil
	}
	for _, h := range w.findJobs(ctx) {
		kill, err := w.checkJob(ctx, h)
		w.noteFailure(ctx, h, err)
		if kill {
			return &ending{pids: h.job.PIDs}
		}
		if w.Hook.isRunning() {
			return nil
		}
	}
	if w.KillAfter == 0 || ctx.Err() != nil {
		return nil
	}
	return w.checkStandstill(ctx)
}

func (w *Watchdog) noteFailure(ctx context.Context, h *history, err error) {
	if err == nil {
		return
	}
	w.warnOnce(err)
	if ctx.Err() == nil {
		// Nothing shows that it could run meanwhile. A debugger may hold it.
		h.forget()
	}
}

// checkJob takes a pass, and reports a hang that the user has not been told of.
func (w *Watchdog) checkJob(ctx context.Context, h *history) (kill bool, err error) {
	now := time.Now()
	pass, err := h.job.Source.ReadPass(ctx)
	if err != nil {
		return false, err
	}
	w.noteSuspension(h, pass)
	h.count(pass)
	// The check that follows a hook must not put off a kill.
	if !h.isDue(now, w.HangAfter) && !w.followsHook {
		return false, nil
	}
	timed := timedPass{time: now, look: h.lastLook, snapshot: pass}
	report := h.add(timed, w.HangAfter, func() bool { return pausesByChoice(w.CommandPID) })
	switch {
	case report.Verdict == diagnose.Running:
		return false, w.reportStillRanks(ctx, h)
	case now.Sub(h.lastProgress) < w.HangAfter:
		return false, nil
	case h.suspension.extent == whollySuspended:
		w.explainOnce(h, "the job is suspended, which is no hang: "+h.suspension.reason)
		return false, nil
	default:
		return w.handleHang(ctx, h, report)
	}
}

func (w *Watchdog) handleHang(ctx context.Context, h *history, report *diagnose.Report) (kill bool, err error) {
	if h.isNews(report.Verdict) {
		report, err = w.reportHang(ctx, h)
	}
	if report == nil || !w.Kill || w.Hook.isRunning() {
		return false, err
	}
	if report.Verdict != diagnose.Deadlock && w.KillAfter > 0 {
		// That may yet end it, and gives its own reasons if it does not.
		return false, nil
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
	h.count(closer)
	// This comes last, so that nothing slow lies between it and a kill.
	w.noteSuspension(h, closer)
	if len(h.passes) == 0 || report.Verdict == diagnose.Running {
		return nil, nil, nil
	}
	return taken, report, nil
}

// captureAlone gives the close passes without the history, or nil if the job has been suspended or resumed.
func (w *Watchdog) captureAlone(ctx context.Context, h *history) (*snapshot.Snapshot, error) {
	taken, err := h.job.Source.Capture(ctx)
	if err != nil {
		return nil, err
	}
	h.count(taken)
	w.noteSuspension(h, taken)
	if len(h.passes) == 0 {
		return nil, nil
	}
	return taken, nil
}

// reportHang gives nil if a closer look finds no hang.
func (w *Watchdog) reportHang(ctx context.Context, h *history) (*diagnose.Report, error) {
	taken, report, err := w.capture(ctx, h)
	if report != nil && h.isNews(report.Verdict) {
		w.reportNoProgress(h, time.Since(h.lastProgress), taken, report)
	}
	return report, err
}

func (w *Watchdog) reportNoProgress(h *history, lasted time.Duration, s *snapshot.Snapshot, report *diagnose.Report) {
	w.report(hangEvent, "the job has made no progress for "+lasted.Round(100*time.Millisecond).String(), s, report)
	h.reported = report.Verdict
	h.lastVerdict = report.Verdict
	h.reportedAt = time.Now()
}

// explainOnce does not repeat itself during one hang.
func (w *Watchdog) explainOnce(h *history, explanation string) {
	if !h.explained[explanation] {
		h.explained[explanation] = true
		w.Say(explanation)
	}
}
