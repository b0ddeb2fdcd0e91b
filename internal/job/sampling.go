package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Sampler is a [Source] that is set up to be read again and again. Once the job
// has ended, the error of a pass wraps [target.ErrGone].
type Sampler struct {
	Source
	// Interval is a time between passes that suits what one costs.
	Interval time.Duration
}

const (
	localInterval = 100 * time.Millisecond
	// Each remote pass finds the job anew on each node, and with ssh logs in there.
	remoteInterval = 10 * time.Second
)

var errStillStarting = errors.New("the job is still starting")

// WithSampler finds the running job, and lends it to use. A launcher that has
// just been started gets a moment to start its ranks.
func (q *Query) WithSampler(ctx context.Context, use func(Sampler) error) error {
	const startupTime, pause = 3 * time.Second, 100 * time.Millisecond
	deadline := time.Now().Add(startupTime)
	for {
		err := q.withSource(ctx, func(source Source) error {
			mayWait := !q.OnlyNamed && time.Now().Before(deadline)
			if mayWait && isStarting(ctx, source) {
				return errStillStarting
			}
			return use(newSampler(source, q.Observer))
		})
		if !errors.Is(err, errStillStarting) {
			return err
		}
		time.Sleep(pause)
	}
}

// isStarting does not ask a remote job, where a pass costs too much.
func isStarting(ctx context.Context, source Source) bool {
	if _, local := source.(localSource); !local {
		return false
	}
	pass, err := source.ReadPass(ctx)
	return err == nil && !allRanksHaveStarted(pass)
}

func allRanksHaveStarted(pass *snapshot.Snapshot) bool {
	for _, process := range pass.Latest() {
		hasRuntime := process.MPI != nil || process.OpenMP != nil
		if !hasRuntime && process.State != snapshot.Exited {
			return false
		}
	}
	return len(pass.United().MissingRanks()) == 0
}

func newSampler(source Source, observer Observer) Sampler {
	switch source := source.(type) {
	case localSource:
		return Sampler{Source: source.cached(), Interval: localInterval}
	case *cluster.Cluster:
		silence(source, newOnceWarner(observer).warn)
		return Sampler{Source: polledCluster{Cluster: source}, Interval: remoteInterval}
	default:
		return Sampler{Source: source, Interval: localInterval}
	}
}

// cachedLocalSource keeps what it has found in each process from one pass to the next.
type cachedLocalSource struct {
	localSource
	sampler *inspect.Sampler
}

func (s localSource) cached() cachedLocalSource {
	return cachedLocalSource{localSource: s, sampler: s.inspector.NewSampler(s.members)}
}

func (s cachedLocalSource) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.checked(s.sampler.Look(ctx))
}

// polledCluster is a remote job that is known to have been running, so that its absence means its end.
type polledCluster struct {
	*cluster.Cluster
	// onEnd, if not nil, is called by each pass that finds the job gone.
	onEnd func()
}

func (s polledCluster) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	pass, err := s.Cluster.ReadPass(ctx)
	if !errors.Is(err, cluster.ErrNoJob) {
		return pass, err
	}
	if s.onEnd != nil {
		s.onEnd()
	}
	return nil, fmt.Errorf("%w: %w", target.ErrGone, err)
}

// silence turns off the progress of a cluster that is read in the background, and redirects its warnings.
func silence(remote *cluster.Cluster, warn func(string)) {
	remote.Progress = func(int, int) {}
	remote.Warn = warn
}
