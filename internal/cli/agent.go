package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func (a *app) agentCommand() *cobra.Command {
	return &cobra.Command{
		Use: cluster.AgentCommand + " MARK NODE REQUEST", Short: "Answer the rankscope that has started this one", Hidden: true, Args: cobra.ExactArgs(3),
		RunE: a.action(func(ctx context.Context, args []string) error {
			return cluster.Serve(ctx, args, os.Stdin, a.stdout, func(ctx context.Context, request cluster.Request) (reply cluster.Reply) {
				if err := answer(ctx, request, &reply); err != nil && !errors.Is(err, target.ErrGone) {
					reply.Problem = err.Error()
				}
				return reply
			})
		}),
	}
}

func answer(ctx context.Context, request cluster.Request, reply *cluster.Reply) (err error) {
	request.Options.LayoutStore = string(resolve.UserStore())
	in := inspect.New(request.Options)
	defer func() { err = errors.Join(err, in.Close()) }()
	finder, err := scan(in)
	if err != nil {
		return err
	}
	members := map[string][]inspect.Member{}
	reply.Jobs = nodeJobs(finder, members)
	chosen := cluster.Candidates(reply.Jobs, request.SlurmJob)
	if request.Job != "" {
		chosen = slices.DeleteFunc(slices.Clone(reply.Jobs), func(job cluster.Job) bool { return job.Key != request.Job })
	}
	if len(chosen) != 1 || request.Work == cluster.List {
		return nil
	}
	reply.Read = chosen[0].Key
	// A process has one tracer at a time, and a node may be visited under two names.
	if folder, err := os.Open(procfs.Path(chosen[0].Ranks[0].PID, "")); err == nil {
		defer func() { _ = folder.Close() }()
		_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX)
	}
	read, known := map[cluster.Work]func(context.Context, []inspect.Member) (*snapshot.Snapshot, error){
		cluster.Look: in.Look, cluster.LookAgain: in.LookAgain, cluster.Capture: in.Capture,
	}[request.Work]
	if !known {
		reply.Layouts, err = firstLayouts(ctx, in, members[reply.Read])
		return err
	}
	taken, err := read(ctx, members[reply.Read])
	if err != nil {
		return err
	}
	var file bytes.Buffer
	err = taken.Write(&file)
	reply.Snapshot = file.Bytes()
	return err
}

// The claims of jobs. Many ordinary programs load OpenMP, and srun gives any task a rank.
const (
	withoutRuntime = iota
	withoutLauncher
	launchedWithRuntime
)

// nodeJobs describes this node's jobs, and notes the members of each by its key.
func nodeJobs(finder *discover.Finder, members map[string][]inspect.Member) (list []cluster.Job) {
	host, _ := os.Hostname()
	found := slices.DeleteFunc(append(finder.Launched(), finder.Unlaunched()...), func(job discover.Job) bool { return !finder.Here(&job) })
	for i, described := range describeJobs(found) {
		job := &found[i]
		part := cluster.Job{
			Key: jobKey(job, described.Command, host), SlurmJob: job.SlurmJob, Step: job.Step, Run: job.Run,
			User: described.User, Command: described.Command, Size: job.Size, Ended: job.Ended, Claim: withoutRuntime,
		}
		if job.Ranks[0].Number == discover.NoRank {
			part.Claim = withoutLauncher
		} else if finder.HasRuntime(job) {
			part.Claim = launchedWithRuntime
		}
		for _, process := range described.Processes {
			part.Ranks = append(part.Ranks, cluster.Rank(process))
		}
		if n := slices.IndexFunc(list, func(other cluster.Job) bool { return other.Key == part.Key }); n >= 0 {
			list[n].Ranks = append(list[n].Ranks, part.Ranks...)
		} else {
			list = append(list, part)
		}
		members[part.Key] = append(members[part.Key], jobMembers(*job)...)
	}
	return list
}

// jobKey is the same on each node of a job.
func jobKey(job *discover.Job, command, host string) string {
	program, _, _ := strings.Cut(command, " ")
	switch {
	case job.Namespace != "":
		return job.Namespace
	case job.Ranks[0].Number != discover.NoRank:
		return fmt.Sprintf("%s:%d", filepath.Base(program), job.Size)
	case job.Step != "":
		return job.SlurmJob + "." + job.Step
	}
	return fmt.Sprintf("%s:%d", host, job.Handle())
}
