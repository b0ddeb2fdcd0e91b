// Package watch samples a running job over time.
package watch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Status is what is known after a sample.
type Status struct {
	Interval, Elapsed time.Duration
	Samples           int
	// Look is the last sample.
	Look *snapshot.Snapshot
	// Still is the time since the job was last seen to make progress.
	Still time.Duration
	// Verdict is nil while the job moves, and until it has been examined.
	Verdict *diagnose.Report
	// Fabric has the last two readings of the ports, as passes without processes.
	Fabric snapshot.Snapshot
	// Ended says that the job is gone.
	Ended bool
}

// Watch is the set-up of one run.
type Watch struct {
	Job watchdog.Reader
	// Duration is 0 to watch until the job or the context ends.
	Interval, Duration time.Duration
	// Sinks get the timeline, and are closed at the end.
	Sinks []trace.Writer
	// Sampled is called after each sample.
	Sampled func(*Status) error

	status   Status
	recorder *timeline.Recorder
	start    time.Time
	// moved is the look at which progress was last seen, and movedAt its time.
	moved   *snapshot.Snapshot
	movedAt time.Duration
	// patience is the standstill after which the job is examined next.
	patience time.Duration
}

const firstPatience = 2 * time.Second

// Run samples until the end. An interrupt is no error, and leaves the timeline whole.
func (w *Watch) Run(ctx context.Context) (*Status, error) {
	w.status.Interval, w.start = w.Interval, time.Now()
	w.recorder = timeline.New(fmt.Sprintf("sampled about every %v: whatever is shorter can be missed", w.Interval))
	var err error
	for due := time.Duration(0); err == nil && (w.Duration == 0 || due < w.Duration); {
		if err = w.sleepUntil(ctx, due); err == nil {
			err = w.sample(ctx)
		}
		// Even steps could keep in time with the job's own, and always meet the same phase.
		due = max(due+w.Interval/2+rand.N(w.Interval), w.status.Elapsed+w.Interval/2)
	}
	if w.status.Samples == 0 {
		return nil, err
	}
	if err == nil {
		err = w.sleepUntil(ctx, w.Duration)
	}
	if w.status.Elapsed = time.Since(w.start); err == nil && w.status.Verdict == nil {
		err = w.examine(ctx)
	}
	if w.status.Ended = errors.Is(err, target.ErrGone); w.status.Ended || ctx.Err() != nil {
		err = nil
	}
	w.recorder.End(w.status.Elapsed.Seconds())
	if failed := w.deliver(); err == nil {
		err = failed
	}
	for _, sink := range w.Sinks {
		if failed := sink.Close(); err == nil {
			err = failed
		}
	}
	return &w.status, err
}

func (w *Watch) sleepUntil(ctx context.Context, due time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(due - time.Since(w.start)):
		return nil
	}
}

func (w *Watch) sample(ctx context.Context) error {
	look, err := w.Job.Look(ctx)
	if err != nil {
		return err
	}
	s := &w.status
	if s.Samples++; s.Samples == 1 {
		w.start = time.Now()
	}
	if s.Elapsed = time.Since(w.start).Round(time.Microsecond); w.hasMoved(look) {
		w.moved, w.movedAt, w.patience, s.Verdict = look, s.Elapsed, firstPatience, nil
	}
	s.Look, s.Still = look, s.Elapsed-w.movedAt
	if nodes := look.Passes[0].Nodes; nodes != nil {
		s.Fabric.Passes = append(s.Fabric.Passes[max(0, len(s.Fabric.Passes)-1):], snapshot.Pass{Nodes: nodes})
	}
	w.recorder.Look(s.Elapsed.Seconds(), look)
	if s.Still >= w.patience && (s.Verdict == nil || !s.Verdict.Confirmed) {
		w.patience = 2 * s.Still
		if err := w.examine(ctx); err != nil {
			return err
		}
	}
	if err := w.deliver(); err != nil {
		return err
	}
	return w.Sampled(s)
}

func (w *Watch) hasMoved(look *snapshot.Snapshot) bool {
	return w.moved == nil || diagnose.Explain(snapshot.Sequence(w.moved, look)).Verdict == diagnose.Running
}

// examine takes the close passes that a verdict needs. Samples alone never give one.
func (w *Watch) examine(ctx context.Context) error {
	taken, err := w.Job.Capture(ctx)
	if err != nil {
		return err
	}
	report := diagnose.Explain(taken)
	if last := w.status.Verdict; last == nil || last.Verdict != report.Verdict {
		w.recorder.Verdict(w.status.Elapsed.Seconds(), report)
	}
	w.status.Verdict = report
	return nil
}

func (w *Watch) deliver() error {
	var event trace.Event
	for w.recorder.Read(&event) == nil {
		for _, sink := range w.Sinks {
			own := event
			if err := sink.Write(&own); err != nil {
				return err
			}
		}
	}
	return nil
}
