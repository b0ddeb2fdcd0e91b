package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

var errNoLocalJob = errors.New("no MPI or OpenMP job of yours is running on this node. Name its nodes with --slurm or --hosts, or name core files or a snapshot")

// holdBallast puts the first collection off until a small job is read, because one would hold up the reading
// of a rank that is stopped. The block is never touched, and so takes no memory.
var holdBallast = sync.OnceValue(func() []byte { return make([]byte, 24<<20) })

// scan lists the node's processes. None is stopped for it.
func scan(in *inspect.Inspector) (*discover.Finder, error) {
	holdBallast()
	return discover.Scan(func(pid int) discover.Use {
		t, err := live.Open(pid)
		if err != nil {
			return discover.NoMPI
		}
		use := discover.NoMPI
		if process, err := in.Open(unstopped{t, t}); err == nil {
			_ = process.Read(context.Background(), func(view *inspect.View) error {
				library, err := view.MPI()
				if err != nil {
					return err
				}
				use = discover.InitializedMPI
				if phase := library.Info().Phase; phase == mpi.NotInitialized || phase == mpi.Initializing || phase == "" {
					use = discover.LoadedMPI
				}
				return nil
			})
		}
		return use
	})
}

// unstopped is a running process of which only a flag is wanted.
type unstopped struct {
	target.Target
	moduleSource
}

type moduleSource = target.Modules

// onlyJob is the job meant when none is named. Many ordinary programs load
// OpenMP, so a launched job comes first, and the user's own before anyone else's.
func onlyJob(finder *discover.Finder) (discover.Job, error) {
	found := finder.Launched()
	if len(found) == 0 {
		found = finder.Unlaunched()
	}
	if own := slices.DeleteFunc(slices.Clone(found), func(job discover.Job) bool { return job.User != os.Getuid() }); len(own) > 0 {
		found = own
	}
	switch len(found) {
	case 0:
		return discover.Job{}, errNoLocalJob
	case 1:
		return found[0], nil
	}
	return discover.Job{}, &discover.AmbiguousError{Why: fmt.Sprintf("%d jobs are running", len(found)), Jobs: found}
}

func namedJobs(finder *discover.Finder, pids []int, only bool) ([]discover.Job, error) {
	if len(pids) == 0 {
		if only {
			return nil, usageError{errors.New("--only needs a process id")}
		}
		job, err := onlyJob(finder)
		return []discover.Job{job}, err
	}
	var named []discover.Job
	for _, pid := range pids {
		if slices.ContainsFunc(named, func(job discover.Job) bool {
			return slices.ContainsFunc(job.Ranks, func(r discover.Rank) bool { return r.PID == pid })
		}) {
			continue
		}
		job, err := finder.Of(pid)
		if only && !errors.Is(err, target.ErrGone) {
			job, err = finder.Only(pid), nil
		}
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(named, func(other discover.Job) bool { return other.Handle() == job.Handle() }) {
			named = append(named, job)
		}
	}
	return named, nil
}

func liveMembers(in *inspect.Inspector, pids []int, only bool) ([]inspect.Member, error) {
	finder, err := scan(in)
	if err != nil {
		return nil, fmt.Errorf("cannot list this node's processes: %w", err)
	}
	named, err := namedJobs(finder, pids, only)
	if ambiguous, ok := errors.AsType[*discover.AmbiguousError](err); ok {
		var choices strings.Builder
		_ = render.JobsText(&choices, describeJobs(ambiguous.Jobs), nil, render.Options{})
		return nil, fmt.Errorf("%w:\n%s", err, &choices)
	} else if err != nil {
		return nil, err
	}
	var members []inspect.Member
	for _, job := range named {
		members = append(members, jobMembers(job)...)
	}
	return members, nil
}

func jobMembers(job discover.Job) []inspect.Member {
	host, _ := os.Hostname()
	var members []inspect.Member
	for _, rank := range slices.Concat(job.Ranks, job.Hidden) {
		members = append(members, inspect.Member{
			Open:  func() (target.Target, error) { return live.Open(rank.PID) },
			Known: inspect.Identity{HasRank: rank.Number != discover.NoRank, Rank: rank.Number, Job: job.Namespace, JobSize: job.Size, PID: rank.PID, Host: host},
		})
	}
	for _, rank := range job.Exited {
		members = append(members, inspect.Member{
			Open:  func() (target.Target, error) { return nil, target.ErrGone },
			Known: inspect.Identity{HasRank: true, Rank: rank, JobSize: job.Size, Host: host},
		})
	}
	return members
}
