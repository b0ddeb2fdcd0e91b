package job

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

var errNoLocalJob = errors.New("no MPI or OpenMP job of yours is running on this node. " +
	"Name its nodes with --slurm or --hosts, or name core files or a snapshot")

// holdBallast puts the first garbage collection off until a small job is read, because one would
// hold up the reading of a rank that is stopped. The block is never touched, and so takes no memory.
var holdBallast = sync.OnceValue(func() []byte { return make([]byte, 24<<20) })

// scanProcesses lists the node's processes. None is stopped for it.
func scanProcesses(inspector *inspect.Inspector) (*discover.Kin, error) {
	holdBallast()
	memory := liveMemory{inspector: inspector}
	finder, err := discover.Scan(memory)
	if err != nil {
		return nil, err
	}
	return finder.WithKin(memory.worlds), nil
}

// liveJobs lists the jobs that pids name, or without pids the user's only job.
func liveJobs(inspector *inspect.Inspector, pids []int, onlyNamed bool) ([]discover.Job, error) {
	if len(pids) == 0 && onlyNamed {
		return nil, errOnlyWithoutPID
	}
	finder, err := scanProcesses(inspector)
	if err != nil {
		return nil, fmt.Errorf("cannot list this node's processes: %w", err)
	}
	var jobs []discover.Job
	if len(pids) == 0 {
		jobs, err = defaultJob(finder)
	} else {
		jobs, err = namedJobs(finder, pids, onlyNamed)
	}
	return jobs, withChoices(err)
}

// jobFinder is the part of [discover.Finder] that chooses a job.
type jobFinder interface {
	Launched() []discover.Job
	Unlaunched() []discover.Job
	JobOf(pid int) (discover.Job, error)
	SingleProcess(pid int) discover.Job
}

// defaultJob gives the one job that is meant when none is named. Many ordinary programs
// load OpenMP, so a launched job comes first, and the user's own before anyone else's.
func defaultJob(finder jobFinder) ([]discover.Job, error) {
	jobs := slices.DeleteFunc(finder.Launched(), func(job discover.Job) bool { return job.IsOnlyShell })
	if len(jobs) == 0 {
		jobs = finder.Unlaunched()
	}
	own := slices.DeleteFunc(slices.Clone(jobs), func(job discover.Job) bool { return job.User != os.Getuid() })
	if len(own) > 0 {
		jobs = own
	}
	switch len(jobs) {
	case 0:
		return nil, errNoLocalJob
	case 1:
		return jobs, nil
	default:
		return nil, &discover.AmbiguousError{Reason: fmt.Sprintf("%d jobs are running", len(jobs)), Jobs: jobs}
	}
}

// namedJobs gives each job once, however many of its processes are named.
func namedJobs(finder jobFinder, pids []int, onlyNamed bool) ([]discover.Job, error) {
	var jobs []discover.Job
	isRead := map[int]bool{}
	for _, pid := range pids {
		if isRead[pid] {
			continue
		}
		job, err := namedJob(finder, pid, onlyNamed)
		if err != nil {
			return nil, err
		}
		isRead[pid] = true
		isSame := func(known discover.Job) bool { return known.FirstPID() == job.FirstPID() }
		if i := slices.IndexFunc(jobs, isSame); i >= 0 {
			jobs[i].Beside = append(jobs[i].Beside, job.Beside...)
			continue
		}
		jobs = append(jobs, job)
		for _, rank := range job.Ranks {
			isRead[rank.PID] = true
		}
	}
	return jobs, nil
}

func namedJob(finder jobFinder, pid int, onlyNamed bool) (discover.Job, error) {
	job, err := finder.JobOf(pid)
	if onlyNamed && !errors.Is(err, target.ErrGone) {
		return finder.SingleProcess(pid), nil
	}
	return job, err
}

// membersOf includes the ranks that cannot be read or have exited, so that the snapshot says so.
func membersOf(job discover.Job) []inspect.Member {
	host, _ := os.Hostname()
	var members []inspect.Member
	for _, rank := range slices.Concat(job.Ranks, job.Unreadable) {
		members = append(members, inspect.Member{
			Open: func() (target.Target, error) { return live.Open(rank.PID) },
			Known: inspect.Identity{
				HasRank: rank.Number != discover.NoRank,
				Rank:    rank.Number,
				Job:     job.Namespace,
				JobSize: job.Size,
				PID:     rank.PID,
				Host:    host,
			},
		})
	}
	for _, pid := range job.Beside {
		members = append(members, inspect.Member{
			Open:  func() (target.Target, error) { return live.Open(pid) },
			Known: inspect.Identity{Job: job.Namespace, PID: pid, Host: host},
			Extra: true,
		})
	}
	for _, rank := range job.Exited {
		members = append(members, inspect.Member{
			Open:  func() (target.Target, error) { return nil, target.ErrGone },
			Known: inspect.Identity{HasRank: true, Rank: rank, JobSize: job.Size, Host: host},
		})
	}
	for i := 0; job.Kinship != nil && i < len(members); i++ {
		members[i].Known.Job = job.Namespace
		members[i].Known.Kinship = job.Kinship
	}
	return members
}
