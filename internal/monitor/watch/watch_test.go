package watch

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/trace"
)

// stalledJob is a thread that waits for the mutex of one that sleeps.
type stalledJob struct {
	// err is what each pass fails with, once it is set.
	err      error
	captures int
}

func (j *stalledJob) ReadPass(context.Context) (*snapshot.Snapshot, error) {
	if j.err != nil {
		return nil, j.err
	}
	var builder snapshot.Builder
	stack := builder.Stack(snapshot.Stack{})
	wait := &snapshot.Wait{Kind: snapshot.Mutex, Object: 0x1000, Thread: 2}
	err := builder.AddPass([]snapshot.Process{{
		Rank:  mpi.Unknown,
		PID:   1,
		Time:  time.Now(),
		State: snapshot.Live,
		Threads: []snapshot.Thread{
			{ID: 1, Stack: stack, Activity: target.Sleeping, Wait: wait},
			{ID: 2, Stack: stack, Activity: target.Sleeping},
		},
	}})
	return builder.Snapshot(), err
}

func (j *stalledJob) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	j.captures++
	pass, err := j.ReadPass(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Sequence(pass, pass), nil
}

type sink struct{ closed bool }

func (*sink) Write(*trace.Event) error { return nil }

func (s *sink) Close() error {
	s.closed = true
	return nil
}

func TestAStallIsDiagnosedEverLessOftenUntilTheDurationIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := &stalledJob{}
		w := Watch{Job: job, Interval: 100 * time.Millisecond, Duration: 12 * time.Second}
		w.OnSample = func(*Status) error { return nil }
		status, err := w.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if status.Elapsed != w.Duration || status.Verdict.Verdict != diagnose.Stalled {
			t.Errorf("after %v the verdict is %s", status.Elapsed, status.Verdict.Verdict)
		}
		if job.captures != 3 {
			t.Errorf("it was diagnosed %d times, want at about 2, 4 and 8 seconds", job.captures)
		}
	})
}

func TestTheTimelineIsClosedHoweverWatchingEnds(t *testing.T) {
	failure := errors.New("no access")
	cases := map[string]struct {
		end       func(job *stalledJob, interrupt func())
		wantEnded bool
		wantErr   error
	}{
		"the job ends": {
			end:       func(job *stalledJob, _ func()) { job.err = target.ErrGone },
			wantEnded: true,
		},
		"an interrupt": {
			end: func(_ *stalledJob, interrupt func()) { interrupt() },
		},
		"a pass fails": {
			end:     func(job *stalledJob, _ func()) { job.err = failure },
			wantErr: failure,
		},
	}
	for name, c := range cases {
		synctest.Test(t, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			job := &stalledJob{}
			timeline := &sink{}
			w := Watch{Job: job, Interval: time.Second, Sinks: []trace.Writer{timeline}}
			w.OnSample = func(*Status) error {
				c.end(job, interrupt)
				return nil
			}
			status, err := w.Run(ctx)
			if !errors.Is(err, c.wantErr) || status.Ended != c.wantEnded || !timeline.closed {
				t.Errorf("%s: error %v, ended %v, closed %v", name, err, status.Ended, timeline.closed)
			}
		})
	}
}
