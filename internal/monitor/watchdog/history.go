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
}

type timedPass struct {
	time     time.Time
	snapshot *snapshot.Snapshot
}

// add returns the diagnosis of the period that ends with a pass.
func (h *history) add(pass timedPass, period time.Duration) *diagnose.Report {
	// The oldest pass goes once the next one covers the period, with an interval to spare.
	covered := period + period/passesPerPeriod
	for len(h.passes) > 1 && pass.time.Sub(h.passes[1].time) >= covered {
		h.passes = h.passes[1:]
	}
	report := diagnose.Explain(h.followedBy(pass.snapshot))
	moved := report.Verdict == diagnose.Running && h.suspension.extent != whollySuspended
	if moved || len(h.passes) == 0 {
		h.passes = nil
		h.lastProgress = pass.time
		h.reported = ""
		h.explained = map[string]bool{}
	}
	h.passes = append(h.passes, pass)
	return report
}

// forget makes the next pass the first of a period.
func (h *history) forget() { h.passes = nil }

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
