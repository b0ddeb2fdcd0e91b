package job

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Listing is the jobs among which a user can choose.
type Listing struct {
	Jobs []Summary
	// Remote says that Jobs are on other nodes, and so are chosen by name and not by pid.
	Remote      bool
	Allocations []cluster.Allocation
}

// Summary describes a job without reading it.
type Summary struct {
	// PID names a job on this node, and is 0 for a remote one.
	PID int
	// Name may be empty for a job on this node.
	Name string
	// SlurmStep is like 4711.0 or 4711.batch, or empty outside Slurm.
	SlurmStep     string
	User, Command string
	// Size counts the ranks on all nodes; 0 if unknown.
	Size  int
	Ranks []cluster.Rank
	// Worlds is nil unless there are several. Size is then that of the first.
	Worlds []snapshot.World
}

// AmbiguousError says that the user must choose among jobs.
type AmbiguousError struct {
	Message string
	Choices Listing
}

func (e *AmbiguousError) Error() string { return e.Message }

// withChoices turns the errors of discover and cluster that ask for a choice into an [AmbiguousError].
func withChoices(err error) error {
	if local, ok := errors.AsType[*discover.AmbiguousError](err); ok {
		return &AmbiguousError{Message: err.Error(), Choices: Listing{Jobs: summarizeLocal(local.Jobs)}}
	}
	if remote, ok := errors.AsType[*cluster.AmbiguousError](err); ok {
		return &AmbiguousError{Message: err.Error(), Choices: remoteListing(remote.Jobs)}
	}
	return err
}

// List gives the jobs on the nodes or, if none is named, those on this node and in Slurm.
func List(ctx context.Context, nodes Nodes, observer Observer) (listing Listing, err error) {
	if nodes.Named() {
		return listRemote(ctx, nodes, observer)
	}
	inspector := inspect.New(inspect.Options{})
	defer func() { err = errors.Join(err, inspector.Close()) }()
	finder, err := scanProcesses(inspector)
	if err != nil {
		return Listing{}, err
	}
	return Listing{
		Jobs:        summarizeLocal(finder.All()),
		Allocations: runningAllocations(ctx, nodes.Timeout, observer),
	}, nil
}

func listRemote(ctx context.Context, nodes Nodes, observer Observer) (Listing, error) {
	var agents cluster.Agents
	defer agents.Close()
	remote, err := nodes.connect(ctx, &agents, inspect.Options{}, observer)
	if err != nil {
		return Listing{}, err
	}
	jobs, err := remote.Jobs(ctx)
	if err != nil {
		return Listing{}, err
	}
	return remoteListing(jobs), nil
}

func remoteListing(jobs []cluster.Job) Listing {
	listing := Listing{Remote: true}
	for _, job := range jobs {
		ranks := slices.Clone(job.Ranks)
		slices.SortStableFunc(ranks, func(a, b cluster.Rank) int { return cmp.Compare(a.Rank, b.Rank) })
		listing.Jobs = append(listing.Jobs, withWorlds(Summary{
			Name:      job.Key,
			SlurmStep: slurmStep(job.SlurmJob, job.Step),
			User:      job.User,
			Command:   job.Command,
			Size:      job.Size,
			Ranks:     ranks,
		}))
	}
	return listing
}

func summarizeLocal(jobs []discover.Job) []Summary {
	summaries := make([]Summary, len(jobs))
	for i, job := range jobs {
		summaries[i] = withWorlds(Summary{
			PID:       pidThatNames(job, jobs),
			Name:      job.Namespace,
			SlurmStep: slurmStep(job.SlurmJob, job.Step),
			User:      procfs.UserName(job.User),
			Command:   commandLine(job.FirstPID()),
			Size:      job.Size,
			Ranks:     ranksOf(job),
		})
	}
	return summaries
}

// pidThatNames prefers the job's launcher. But init is none, and one that serves several jobs names none of them.
func pidThatNames(job discover.Job, all []discover.Job) int {
	launcherIsShared := slices.ContainsFunc(all, func(other discover.Job) bool {
		return other.Launcher == job.Launcher && other.FirstPID() != job.FirstPID()
	})
	if job.Launcher <= 1 || launcherIsShared {
		return job.FirstPID()
	}
	return job.Launcher
}

func slurmStep(slurmJob, step string) string {
	if slurmJob == "" {
		return ""
	}
	return slurmJob + "." + cluster.StepName(step)
}

func commandLine(pid int) string {
	words, _ := procfs.Strings(pid, "cmdline")
	return strings.Join(words, " ")
}

func ranksOf(job discover.Job) []cluster.Rank {
	host, _ := os.Hostname()
	ranks := make([]cluster.Rank, len(job.Ranks))
	for i, rank := range job.Ranks {
		ranks[i] = cluster.Rank{Rank: mpi.Unknown, PID: rank.PID, Host: host, World: job.World()}
		if rank.Number != discover.NoRank || job.Kinship != nil && i == 0 {
			ranks[i].Rank = mpi.Value(max(rank.Number, 0))
		}
	}
	for _, world := range job.Others {
		ranks = append(ranks, ranksOf(world)...)
	}
	return ranks
}
