package job

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Profile samples the running job, and gives its last pass with a [snapshot.Profile]. Each node samples its own ranks.
// The job's end cuts that short and is no error. On this node, nor is an interrupt.
func (q *Query) Profile(ctx context.Context, sampling cluster.Sampling) (taken *snapshot.Snapshot, err error) {
	q.Options.Load = true
	err = q.WithSampler(ctx, func(sampler Sampler) (err error) {
		switch source := sampler.Source.(type) {
		case cachedLocalSource:
			taken, err = source.profile(ctx, sampling)
		case polledCluster:
			taken, err = source.Profile(ctx, sampling)
		default:
			err = errors.New("this job cannot be sampled")
		}
		return err
	})
	return taken, err
}

// profile reads the queues, which show whom a rank waits for, in only some of its looks.
func (s cachedLocalSource) profile(ctx context.Context, sampling cluster.Sampling) (*snapshot.Snapshot, error) {
	const looksPerQueues = 5
	last, err := s.ReadPass(ctx)
	if err != nil {
		return nil, err
	}
	var tally profile.Tally
	tally.Add(last)
	start := time.Now()
	for looks := 1; err == nil && time.Since(start) < sampling.Duration; looks++ {
		// Even steps could keep in time with the job's own, and always meet the same phase.
		pause := sampling.Interval/2 + rand.N(sampling.Interval)
		left := sampling.Duration - time.Since(start)
		readsQueues := looks%looksPerQueues == 0 || pause >= left
		var look *snapshot.Snapshot
		look, err = s.lookAfter(ctx, min(pause, left), readsQueues)
		if err == nil {
			tally.Add(look)
		}
		if err == nil && readsQueues {
			last = look
		}
	}
	last.Profile = tally.Profile(min(time.Since(start), sampling.Duration))
	switch {
	case ctx.Err() != nil:
		last.Profile.End = snapshot.WatchInterrupted
	case errors.Is(err, target.ErrGone):
		last.Profile.End = snapshot.JobEnded
	case err != nil && time.Since(start) < sampling.Duration/2:
		return nil, err
	case err != nil:
		last.Profile.End = snapshot.WatchInterrupted
	}
	return last, nil
}

func (s cachedLocalSource) lookAfter(
	ctx context.Context, pause time.Duration, readsQueues bool,
) (*snapshot.Snapshot, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(pause):
	}
	if readsQueues {
		return s.ReadPass(ctx)
	}
	return s.checked(s.sampler.LookAtStacks(ctx))
}
