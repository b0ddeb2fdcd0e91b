package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func (a *app) jobsCommand() *cobra.Command {
	var where remote
	command := &cobra.Command{
		Use: "jobs", Short: "List the parallel jobs on this node and in Slurm, or those on other nodes", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if err := where.check(nil); err != nil {
				return err
			}
			if where.wanted() {
				return a.listRemoteJobs(ctx, &where)
			}
			return a.listJobs(ctx, &where)
		}),
	}
	where.addFlags(command)
	return command
}

func (a *app) listJobs(ctx context.Context, where *remote) (err error) {
	in := inspect.New(inspect.Options{})
	defer func() { err = errors.Join(err, in.Close()) }()
	finder, err := scan(in)
	if err != nil {
		return err
	}
	found, allocations := describeJobs(append(finder.Launched(), finder.Unlaunched()...)), describeAllocations(a.ownAllocations(ctx, where))
	if a.json() {
		return render.JobsJSON(a.stdout, found, allocations)
	}
	return render.JobsText(a.stdout, found, allocations, render.Options{Colour: a.colour()})
}

func (a *app) listRemoteJobs(ctx context.Context, where *remote) error {
	c, err := a.connect(ctx, where, inspect.Options{})
	if err != nil {
		return err
	}
	found, err := c.Jobs(ctx)
	if err != nil {
		return err
	}
	if a.json() {
		return render.JobsJSON(a.stdout, describeRemoteJobs(found), nil)
	}
	return render.RemoteJobsText(a.stdout, describeRemoteJobs(found), render.Options{Colour: a.colour()})
}

func describeJobs(found []discover.Job) []render.Job {
	host, _ := os.Hostname()
	described := make([]render.Job, len(found))
	for i, job := range found {
		words, _ := procfs.Strings(job.Handle(), "cmdline")
		d := render.Job{PID: new(job.Handle()), User: strconv.Itoa(job.User), Command: strings.Join(words, " ")}
		// A launcher that serves several jobs names none of them.
		if job.Launcher > 1 && !slices.ContainsFunc(found, func(other discover.Job) bool { return other.Launcher == job.Launcher && other.Handle() != job.Handle() }) {
			d.PID = &job.Launcher
		}
		if account, err := user.LookupId(d.User); err == nil {
			d.User = account.Username
		}
		if job.Namespace != "" {
			d.Name = &job.Namespace
		}
		if job.SlurmJob != "" {
			d.SlurmStep = new(job.SlurmJob + "." + cmp.Or(job.Step, "batch"))
		}
		if job.Size > 0 {
			d.Size = &job.Size
		}
		for _, rank := range job.Ranks {
			process := render.JobProcess{Rank: mpi.Value(rank.Number), PID: rank.PID, Host: host}
			if rank.Number == discover.NoRank {
				process.Rank = mpi.Unknown
			}
			d.Processes = append(d.Processes, process)
		}
		described[i] = d
	}
	return described
}
