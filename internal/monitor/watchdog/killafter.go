package watchdog

// This file decides on --kill-after.

import (
	"context"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// checkStandstill follows a pass over each job. It gives nil unless the command is to be ended.
func (w *Watchdog) checkStandstill(ctx context.Context) *ending {
	w.neighbours.look(w.CommandPID, w.histories)
	for _, h := range w.histories {
		kill, err := w.decideOnStandstill(ctx, h)
		w.noteFailure(ctx, h, err)
		if kill {
			// Nothing below the command is at work, and a script would leave its children behind.
			pids := slices.Concat(h.job.PIDs, procfs.Offspring(w.CommandPID, skipNone))
			return &ending{pids: pids, forStandstill: true}
		}
	}
	return nil
}

func (w *Watchdog) decideOnStandstill(ctx context.Context, h *history) (kill bool, err error) {
	if w.Hook.isRunning() || h.suspension.extent == whollySuspended {
		return false, nil
	}
	if h.stillFor() >= w.KillAfter {
		return w.decideOnStillJob(ctx, h)
	}
	// A deadlock never ends, whatever else the job still does.
	if !h.deadlockedSince.IsZero() && time.Since(h.deadlockedSince) >= w.KillAfter {
		report, err := w.reportHang(ctx, h)
		if report == nil || w.Hook.isRunning() {
			return false, err
		}
		return w.decideOnKill(ctx, h, report)
	}
	isUnexplained := h.reported != "" && h.reported != diagnose.Deadlock && h.objectedAt.Before(h.reportedAt)
	if sign := h.signOfLife(); isUnexplained && sign != "" {
		h.objectedAt = time.Now()
		w.Say(notEnded + sign)
	}
	return false, nil
}

func (w *Watchdog) decideOnStillJob(ctx context.Context, h *history) (kill bool, err error) {
	// A report is followed by another reading, because the job may have been suspended or released meanwhile.
	for !w.Hook.isRunning() {
		if objection := w.objectionToEnd(h); objection != "" {
			w.explainInStandstill(h, notEnded+objection)
			return false, nil
		}
		taken, report, err := w.captureStillJob(ctx, h)
		if report == nil {
			return false, err
		}
		if report.Verdict != diagnose.Running && !h.wasReportedInStandstill() {
			w.reportNoProgress(h, h.stillFor(), taken, report)
			continue
		}
		if report.Verdict != diagnose.Stalled && report.Verdict != diagnose.Deadlock {
			w.explainInStandstill(h, notEnded+"it is not known to be stalled")
			return false, nil
		}
		return w.objectionToEnd(h) == "", nil
	}
	return false, nil
}

// captureStillJob gives no report if the job has moved, or has been suspended or resumed.
func (w *Watchdog) captureStillJob(ctx context.Context, h *history) (*snapshot.Snapshot, *diagnose.Report, error) {
	taken, err := w.captureAlone(ctx, h)
	if taken == nil || h.stillFor() < w.KillAfter {
		return nil, nil, err
	}
	report := diagnose.Explain(taken)
	if report.Verdict == diagnose.Running {
		// Only the time shows that a program without MPI sleeps for good.
		taken.Watch = h.watch(w.KillAfter)
		report = diagnose.Explain(taken)
	}
	return taken, report, nil
}

// objectionToEnd is empty if a job that has stood still may be ended, and the command with it.
//
// Evidence: the tally starts anew whenever a process is suspended or resumed. In each of its looks since, every thread
// of every job was in the same wait, and no message, byte or child had moved.
func (w *Watchdog) objectionToEnd(h *history) string {
	for _, other := range w.histories {
		if other.suspension.extent != notSuspended {
			return other.suspension.reason
		}
		if other.stillFor() < w.KillAfter {
			return "another job of the command goes on"
		}
	}
	if time.Since(w.neighbours.lastWork) < w.KillAfter {
		return w.neighbours.worker + " is at work"
	}
	if h.lacksRanks {
		return "the ranks that are missing may be at work"
	}
	if h.hasMPI {
		return ""
	}
	if client := clientBelow(w.CommandPID); client != "" {
		return client + " has a socket, and may wait for work that is done elsewhere"
	}
	return ""
}

// explainInStandstill does not repeat itself until the job has moved.
func (w *Watchdog) explainInStandstill(h *history, explanation string) {
	if !h.objectedAt.After(h.stillSince().Add(w.KillAfter)) {
		h.objectedAt = time.Now()
		w.Say(explanation)
	}
}

// signOfLife says why a job that makes no progress does not stand still, or is empty.
func (h *history) signOfLife() string {
	for _, p := range h.watch(0).Processes {
		name := nameOf(&snapshot.Process{Rank: p.Rank, PID: p.PID})
		switch p.Conduct {
		case snapshot.Computes, snapshot.Works, snapshot.Talks:
			return name + " is at work"
		case snapshot.NotJudged:
			return name + " may be at work without showing it"
		default:
		}
	}
	return ""
}
