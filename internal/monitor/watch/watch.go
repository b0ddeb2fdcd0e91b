// Package watch samples a running job over time. Each sample is one pass over the job.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Status is what is known after a sample.
type Status struct {
	Interval, Elapsed time.Duration
	Samples           int
	// Latest is the last sample.
	Latest *snapshot.Snapshot
	// SinceProgress is the time since the job was last seen to make progress.
	SinceProgress time.Duration
	// Verdict is nil while the job moves, and until it has been diagnosed.
	Verdict *diagnose.Report
	// Fabric has the last two readings of the ports, as passes without processes.
	Fabric snapshot.Snapshot
	// Ended says that the job is gone.
	Ended bool

	stacks profile.Tally
}

// Profile says where the samples so far have found each rank.
func (s *Status) Profile() *profile.Report {
	return profile.Explain(s.Latest.United(), s.stacks.Profile(s.Elapsed))
}

// Watch is the set-up of one run.
type Watch struct {
	Job job.Source
	// Interval is the mean time between samples.
	Interval time.Duration
	// Duration is 0 to watch until the job or the context ends.
	Duration time.Duration
	// Sinks get the timeline, and are closed at the end.
	Sinks []trace.Writer
	// OnSample is called after each sample.
	OnSample func(*Status) error

	status   Status
	recorder *timeline.Recorder
	start    time.Time
	// lastProgress is the sample at which progress was last seen, and lastProgressAt its time.
	lastProgress   *snapshot.Snapshot
	lastProgressAt time.Duration
	// diagnoseAfter is the time without progress at which the job is diagnosed next. It doubles each time.
	diagnoseAfter time.Duration
}

const firstDiagnosisAfter = 2 * time.Second

// Run samples until the end. An interrupt is no error, and leaves the timeline whole.
func (w *Watch) Run(ctx context.Context) (*Status, error) {
	w.status.Interval = w.Interval
	w.start = time.Now()
	w.recorder = timeline.New(fmt.Sprintf("sampled about every %v: whatever is shorter can be missed", w.Interval))

	err := w.sampleForDuration(ctx)
	if w.status.Samples == 0 {
		return nil, err
	}
	w.status.Elapsed = time.Since(w.start)
	if err == nil && w.status.Verdict == nil {
		err = w.diagnose(ctx)
	}
	w.status.Ended = errors.Is(err, target.ErrGone)
	if w.status.Ended || ctx.Err() != nil {
		err = nil
	}
	closeErr := w.closeTimeline()
	return &w.status, cmp.Or(err, closeErr)
}

func (w *Watch) sampleForDuration(ctx context.Context) error {
	var due time.Duration
	for w.Duration == 0 || due < w.Duration {
		if err := w.sleepUntil(ctx, due); err != nil {
			return err
		}
		if err := w.sample(ctx); err != nil {
			return err
		}
		// Even steps could keep in time with the job's own, and always meet the same phase.
		step := w.Interval/2 + rand.N(w.Interval)
		// A slow sample must still leave the job time to run.
		earliest := w.status.Elapsed + w.Interval/2
		due = max(due+step, earliest)
	}
	return w.sleepUntil(ctx, w.Duration)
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
	pass, err := w.Job.ReadPass(ctx)
	if err != nil {
		return err
	}
	w.updateStatus(pass)
	w.recorder.RecordPass(w.status.Elapsed.Seconds(), pass)

	confirmed := w.status.Verdict != nil && w.status.Verdict.Confirmed
	if !confirmed && w.status.SinceProgress >= w.diagnoseAfter {
		w.diagnoseAfter = 2 * w.status.SinceProgress
		if err := w.diagnose(ctx); err != nil {
			return err
		}
	}
	if err := w.writeEvents(); err != nil {
		return err
	}
	return w.OnSample(&w.status)
}

func (w *Watch) updateStatus(pass *snapshot.Snapshot) {
	status := &w.status
	status.Samples++
	// The timeline starts with the first sample, however long that has taken.
	if status.Samples == 1 {
		w.start = time.Now()
	}
	status.Elapsed = time.Since(w.start).Round(time.Microsecond)
	if w.showsProgress(pass) {
		w.lastProgress = pass
		w.lastProgressAt = status.Elapsed
		w.diagnoseAfter = firstDiagnosisAfter
		status.Verdict = nil
	}
	status.Latest = pass
	status.stacks.Add(pass)
	status.SinceProgress = status.Elapsed - w.lastProgressAt
	if nodes := pass.Passes[0].Nodes; nodes != nil {
		readings := append(status.Fabric.Passes, snapshot.Pass{Nodes: nodes})
		status.Fabric.Passes = readings[max(0, len(readings)-2):]
	}
}

func (w *Watch) showsProgress(pass *snapshot.Snapshot) bool {
	if w.lastProgress == nil {
		return true
	}
	return diagnose.Explain(snapshot.Sequence(w.lastProgress, pass)).Verdict == diagnose.Running
}

// diagnose takes the close passes that a verdict needs. Samples alone never give one.
func (w *Watch) diagnose(ctx context.Context) error {
	taken, err := w.Job.Capture(ctx)
	if err != nil {
		return err
	}
	report := diagnose.Explain(taken)
	if previous := w.status.Verdict; previous == nil || previous.Verdict != report.Verdict {
		w.recorder.RecordVerdict(w.status.Elapsed.Seconds(), report)
	}
	w.status.Verdict = report
	return nil
}

// writeEvents passes what the recorder has made to the sinks.
func (w *Watch) writeEvents() error {
	var event trace.Event
	for w.recorder.Read(&event) == nil {
		for _, sink := range w.Sinks {
			// A sink may change the event that it gets.
			forSink := event
			if err := sink.Write(&forSink); err != nil {
				return err
			}
		}
	}
	return nil
}

// closeTimeline closes every sink, and returns the first error.
func (w *Watch) closeTimeline() error {
	w.recorder.End(w.status.Elapsed.Seconds())
	err := w.writeEvents()
	for _, sink := range w.Sinks {
		err = cmp.Or(err, sink.Close())
	}
	return err
}
