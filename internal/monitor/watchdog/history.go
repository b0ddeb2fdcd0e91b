package watchdog

import (
	"context"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// passesPerPeriod keeps the cost to a healthy job at a few short stops for each period.
const passesPerPeriod = 4

// history is what is known of one job since it was last seen to make progress.
type history struct {
	job job.Started
	// passes reach back one period, and no further than the last progress.
	passes       []timedPass
	lastProgress time.Time
	// reported is the verdict that the user has been given since then, or empty.
	reported diagnose.Verdict
}

type timedPass struct {
	time     time.Time
	snapshot *snapshot.Snapshot
}

// addPass reads the job once. If the job has made no progress for a whole period,
// it returns the verdict over that period, and otherwise Running.
func (h *history) addPass(ctx context.Context, period time.Duration) (diagnose.Verdict, error) {
	now := time.Now()
	taken, err := h.job.Source.ReadPass(ctx)
	if err != nil {
		return diagnose.Running, err
	}
	// The oldest pass goes once the next one covers the period, with an interval to spare.
	covered := period + period/passesPerPeriod
	for len(h.passes) > 1 && now.Sub(h.passes[1].time) >= covered {
		h.passes = h.passes[1:]
	}
	h.passes = append(h.passes, timedPass{time: now, snapshot: taken})

	verdict := diagnose.Explain(snapshot.Sequence(h.snapshots()...)).Verdict
	if verdict == diagnose.Running || len(h.passes) == 1 {
		h.passes = h.passes[len(h.passes)-1:]
		h.lastProgress = now
		h.reported = ""
	}
	if now.Sub(h.lastProgress) < period {
		return diagnose.Running, nil
	}
	return verdict, nil
}

// capture takes the close passes that a verdict needs, and puts those since the last progress before them.
func (h *history) capture(ctx context.Context) (*snapshot.Snapshot, error) {
	taken, err := h.job.Source.Capture(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Sequence(append(h.snapshots(), taken)...), nil
}

func (h *history) snapshots() []*snapshot.Snapshot {
	snapshots := make([]*snapshot.Snapshot, len(h.passes))
	for i, pass := range h.passes {
		snapshots[i] = pass.snapshot
	}
	return snapshots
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
