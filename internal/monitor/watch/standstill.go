package watch

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Standstill watches a job for a set time, to tell for how long each process has stood still.
type Standstill struct {
	Job      job.Sampler
	Duration time.Duration
	// OnWait is told the time so far, about once a second.
	OnWait func(elapsed time.Duration)

	tally  diagnose.Tally
	stacks profile.Tally
	start  time.Time
	// last is the latest look, and cost the time that it took.
	last *snapshot.Snapshot
	cost time.Duration
}

// Run gives the passes for a verdict, with their [snapshot.Watch] and [snapshot.Profile]. An interrupt, or the job's
// end, cuts the watch short and is no error.
func (s *Standstill) Run(ctx context.Context) (*snapshot.Snapshot, error) {
	first, err := s.Job.ReadPass(ctx)
	if err != nil {
		return nil, err
	}
	// The first look also opens the libraries, so its cost says nothing of the others.
	s.start = time.Now()
	s.add(first)
	if hasEnded := s.lookUntilDue(ctx); hasEnded {
		return s.afterEnd(), nil
	}

	var end snapshot.WatchEnd
	if ctx.Err() != nil {
		end = snapshot.WatchInterrupted
	}
	// The last passes count as of now, so that their own time does not lengthen the watch.
	at := s.now()
	ctx = context.WithoutCancel(ctx)
	taken, err := s.Job.Capture(ctx)
	if s.endedDuring(ctx, taken, err) {
		return s.afterEnd(), nil
	}
	if err != nil {
		return nil, err
	}
	s.tally.Add(taken, at)
	return s.withWatch(taken, end), nil
}

// now stands still at the end of the watch.
func (s *Standstill) now() time.Time { return s.start.Add(min(time.Since(s.start), s.Duration)) }

func (s *Standstill) add(look *snapshot.Snapshot) {
	at := s.now()
	if s.last == nil {
		at = s.start
	}
	s.tally.Add(look, at)
	s.stacks.Add(look)
	s.last = look
}

func (s *Standstill) lookUntilDue(ctx context.Context) (hasEnded bool) {
	for {
		due := time.Since(s.start) + s.pause()
		// The last passes need time since the look before them.
		if due+s.cost+s.interval()/2 > s.Duration {
			s.sleepUntil(ctx, s.Duration)
			return false
		}
		s.sleepUntil(ctx, due)
		if ctx.Err() != nil {
			return false
		}
		began := time.Now()
		look, err := s.Job.ReadPass(ctx)
		if errors.Is(err, target.ErrGone) {
			return true
		}
		// After any other error the next look may succeed. If the last one fails, that is told.
		if err == nil {
			s.add(look)
		}
		s.cost = time.Since(began)
	}
}

// interval gives enough looks for shares of the time, and as few as a job on other nodes can bear.
func (s *Standstill) interval() time.Duration {
	const wantedLooks, leastLooks = 100, 8
	const shortest, longest = 100 * time.Millisecond, 2 * time.Second
	bearable := min(s.Job.Interval, s.Duration/leastLooks)
	return max(shortest, bearable, min(s.Duration/wantedLooks, longest))
}

// pause is random, because even steps could keep in time with the job's own. A slow look must leave it time to run.
func (s *Standstill) pause() time.Duration {
	interval := s.interval()
	return max(interval/2+rand.N(interval), 2*s.cost)
}

func (s *Standstill) sleepUntil(ctx context.Context, due time.Duration) {
	for ctx.Err() == nil && time.Since(s.start) < due {
		elapsed := time.Since(s.start)
		s.OnWait(elapsed)
		select {
		case <-ctx.Done():
		case <-time.After(min(due-elapsed, time.Second)):
		}
	}
}

// endedDuring takes the result of a capture. Only a single pass tells the end of a job on other nodes from a failure.
func (s *Standstill) endedDuring(ctx context.Context, taken *snapshot.Snapshot, err error) bool {
	if err == nil {
		isThere := func(p snapshot.Process) bool { return p.State != snapshot.Exited }
		return !slices.ContainsFunc(taken.Latest(), isThere)
	}
	_, err = s.Job.ReadPass(ctx)
	return errors.Is(err, target.ErrGone)
}

// afterEnd has the processes as exited, and the watch up to the last look that found them.
func (s *Standstill) afterEnd() *snapshot.Snapshot {
	var exited []snapshot.Process
	for _, p := range s.last.Latest() {
		exited = append(exited, snapshot.Process{
			Rank:    p.Rank,
			JobSize: p.JobSize,
			Job:     p.Job,
			Kinship: p.Kinship,
			PID:     p.PID,
			Host:    p.Host,
			Command: p.Command,
			State:   snapshot.Exited,
		})
	}
	ended := &snapshot.Snapshot{Arch: s.last.Arch, Passes: []snapshot.Pass{{Processes: exited}}}
	return s.withWatch(ended, snapshot.JobEnded)
}

func (s *Standstill) withWatch(taken *snapshot.Snapshot, end snapshot.WatchEnd) *snapshot.Snapshot {
	taken.Watch = s.tally.Watch(0)
	taken.Watch.Period = taken.Watch.Duration / 2
	taken.Watch.End = end
	taken.Profile = s.stacks.Profile(taken.Watch.Duration)
	taken.Profile.End = end
	return taken
}
