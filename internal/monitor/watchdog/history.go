package watchdog

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// passesPerPeriod keeps the cost to a healthy job at a few short stops for each period.
const passesPerPeriod = 4

// history is what is known of one job since it last made progress, or was suspended or resumed.
type history struct {
	job job.Started
	// passes reach back one period, and no further than the last progress. All have the same extent of suspension.
	passes       []timedPass
	suspension   suspension
	lastProgress time.Time
	// reported is the verdict that the user has been given since then, or empty.
	reported diagnose.Verdict
	// explained has the reasons that the user has been given since then for leaving the job alone.
	explained map[string]bool
	// deadlockedSince is zero unless each of the passes since then has shown a deadlock.
	deadlockedSince time.Time

	// tally has every look since the job was last suspended or resumed. The last was at lastLook.
	tally    diagnose.Tally
	lastLook time.Time
	// These describe the last look.
	hasMPI, hasOpenMP, lacksRanks bool

	// lastVerdict was reported at reportedAt. Unlike reported, they outlast progress.
	lastVerdict diagnose.Verdict
	reportedAt  time.Time
	// objectedAt is when the user was last told why a job that stands still is not ended.
	objectedAt time.Time
	// reportedStillRanks, which are sorted, were reported at stillRanksReportedAt.
	reportedStillRanks   []int
	stillRanksReportedAt time.Time
}

type timedPass struct {
	// time is when the pass began, and look when the tally took it.
	time, look time.Time
	snapshot   *snapshot.Snapshot
}

// isDue reports whether it is time for another pass. A shorter --kill-after adds looks that need not be kept.
func (h *history) isDue(now time.Time, period time.Duration) bool {
	return len(h.passes) == 0 || now.Sub(h.passes[len(h.passes)-1].time) >= period/passesPerPeriod
}

// add returns the diagnosis of the period that ends with a pass. pausesByChoice is asked only about a program that has
// no runtime.
func (h *history) add(pass timedPass, period time.Duration, pausesByChoice func() bool) *diagnose.Report {
	// The oldest pass goes once the next one covers the period, with an interval to spare.
	covered := period + period/passesPerPeriod
	for len(h.passes) > 1 && pass.time.Sub(h.passes[1].time) >= covered {
		h.passes = h.passes[1:]
	}
	report := diagnose.Explain(h.followedBy(pass.snapshot))
	if len(h.passes) == 0 || h.hasMoved(report, pausesByChoice) {
		h.passes = nil
		h.lastProgress = pass.time
		h.reported = ""
		h.explained = map[string]bool{}
	}
	if report.Verdict != diagnose.Deadlock {
		h.deadlockedSince = time.Time{}
	} else if h.deadlockedSince.IsZero() {
		h.deadlockedSince = pass.time
	}
	h.passes = append(h.passes, pass)
	return report
}

// hasMoved takes the diagnosis with a new pass.
func (h *history) hasMoved(report *diagnose.Report, pausesByChoice func() bool) bool {
	switch {
	case h.suspension.extent == whollySuspended:
		return false
	case report.Verdict == diagnose.Running:
		return true
	case report.Verdict != diagnose.Stalled || report.HasWaiters() || h.suspension.extent != notSuspended:
		return false
	default:
		// Each pass may catch a healthy job asleep, between two steps or in its input and output.
		hasWorked := h.watch(0).Work.Changes > 0 && h.stillSince().After(h.passes[len(h.passes)-1].look)
		return hasWorked || (!h.hasMPI && !h.hasOpenMP && pausesByChoice())
	}
}

// count adds a look to the tally.
func (h *history) count(look *snapshot.Snapshot) {
	h.lastLook = time.Now()
	h.tally.Add(look, h.lastLook)
	h.hasMPI = slices.ContainsFunc(look.Latest(), func(p snapshot.Process) bool { return p.MPI != nil })
	h.hasOpenMP = slices.ContainsFunc(look.Latest(), func(p snapshot.Process) bool { return p.OpenMP != nil })
	h.lacksRanks = len(look.United().MissingRanks()) > 0
}

func (h *history) watch(period time.Duration) *snapshot.Watch { return h.tally.Watch(period) }

// stillFor is how long nothing at all had happened in the job, at the last look.
func (h *history) stillFor() time.Duration { return h.watch(0).Work.Current }

func (h *history) stillSince() time.Time { return h.lastLook.Add(-h.stillFor()) }

func (h *history) wasReportedInStandstill() bool { return !h.reportedAt.Before(h.stillSince()) }

// isNews reports whether the user has yet to be given a verdict on the present hang.
func (h *history) isNews(verdict diagnose.Verdict) bool {
	return verdict != h.reported && (verdict != h.lastVerdict || !h.wasReportedInStandstill())
}

// forget makes the next pass the first of a period.
func (h *history) forget() {
	h.passes = nil
	h.deadlockedSince = time.Time{}
	h.tally = diagnose.Tally{}
}

// followedBy puts the passes since the last progress before later ones.
func (h *history) followedBy(later *snapshot.Snapshot) *snapshot.Snapshot {
	var parts []*snapshot.Snapshot
	for _, pass := range h.passes {
		parts = append(parts, pass.snapshot)
	}
	return snapshot.Sequence(append(parts, later)...)
}

// historiesOf gives a history for each job. A job keeps its known one if its processes are still the same.
func historiesOf(jobs []job.Started, known []*history) []*history {
	histories := make([]*history, len(jobs))
	for i, started := range jobs {
		same := slices.IndexFunc(known, func(h *history) bool {
			return h.job.Name == started.Name && slices.Equal(h.job.PIDs, started.PIDs)
		})
		if same >= 0 {
			histories[i] = known[same]
		} else {
			histories[i] = &history{job: started}
		}
	}
	return histories
}
