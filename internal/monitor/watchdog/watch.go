// Package watchdog runs a command, and looks now and then at the jobs that it starts.
package watchdog

import (
	"context"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// looksPerPeriod keeps the cost to a healthy job at a few short stops for each period.
const looksPerPeriod = 4

// Job is one job that the command has started.
type Job struct {
	// Name tells apart the jobs that have the same PIDs.
	Name string
	// PIDs are its processes on this node, with the launcher first if it has one.
	PIDs []int
	Reader
}

// Reader takes snapshots of one job, as an Inspector's methods of these names do.
type Reader interface {
	Look(context.Context) (*snapshot.Snapshot, error)
	Capture(context.Context) (*snapshot.Snapshot, error)
}

// history is what is known of one job since it was last seen to move.
type history struct {
	Job
	// looks reach back one period, and no further than the last progress.
	looks []look
	since time.Time
	// reported is the verdict that the user has been given for this standstill.
	reported diagnose.Verdict
}

type look struct {
	time     time.Time
	snapshot *snapshot.Snapshot
}

func (h *history) sequence(more ...*snapshot.Snapshot) *snapshot.Snapshot {
	var parts []*snapshot.Snapshot
	for _, l := range h.looks {
		parts = append(parts, l.snapshot)
	}
	return snapshot.Sequence(append(parts, more...)...)
}

// observe takes one look. It returns the verdict over the last period if the job has stood still for all of it.
func (h *history) observe(ctx context.Context, period time.Duration) (diagnose.Verdict, error) {
	now := time.Now()
	taken, err := h.Look(ctx)
	if err != nil {
		return diagnose.Running, err
	}
	for len(h.looks) > 1 && now.Sub(h.looks[1].time) >= period+period/looksPerPeriod {
		h.looks = h.looks[1:]
	}
	h.looks = append(h.looks, look{now, taken})
	verdict := diagnose.Explain(h.sequence()).Verdict
	if verdict == diagnose.Running || len(h.looks) == 1 {
		h.looks, h.since, h.reported = h.looks[len(h.looks)-1:], now, ""
	}
	if now.Sub(h.since) < period {
		return diagnose.Running, nil
	}
	return verdict, nil
}

// examine takes the close passes that a verdict needs, after those of the standstill.
func (h *history) examine(ctx context.Context, withHistory bool) (*snapshot.Snapshot, *diagnose.Report, error) {
	taken, err := h.Capture(ctx)
	if err != nil {
		return nil, nil, err
	}
	if withHistory {
		taken = h.sequence(taken)
	}
	return taken, diagnose.Explain(taken), nil
}

// follow keeps the history of each job whose processes are still the same.
func follow(known []*history, jobs []Job) []*history {
	histories := make([]*history, len(jobs))
	for i, job := range jobs {
		if n := slices.IndexFunc(known, func(h *history) bool { return h.Name == job.Name && slices.Equal(h.PIDs, job.PIDs) }); n >= 0 {
			histories[i] = known[n]
		} else {
			histories[i] = &history{Job: job}
		}
	}
	return histories
}
