package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Answer is the [cluster.Handler] of a worker: it does on this node what a rankscope on another has asked for.
func Answer(ctx context.Context, request cluster.Request) cluster.Reply {
	// The store that the request names is a folder of the other node.
	request.Options.LayoutStore = string(resolve.UserStore())
	inspector := inspect.New(request.Options)
	reply, err := answer(ctx, inspector, request)
	err = errors.Join(err, inspector.Close())
	// A reply with no snapshot and no problem says that the job has ended.
	if err != nil && !errors.Is(err, target.ErrGone) {
		reply.Problem = err.Error()
	}
	return reply
}

// answer gives as much of the reply as it has, even with an error.
func answer(ctx context.Context, inspector *inspect.Inspector, request cluster.Request) (cluster.Reply, error) {
	finder, err := scanProcesses(inspector)
	if err != nil {
		return cluster.Reply{}, err
	}
	jobs, foundByKey := jobsOfThisNode(finder)
	reply := cluster.Reply{Jobs: jobs}
	requested := requestedJobs(jobs, request)
	if request.Work == cluster.ListJobs || len(requested) == 0 || len(requested) > 1 && request.JobKey == "" {
		return reply, nil
	}
	job := requested[0]
	reply.JobKey = cmp.Or(request.JobKey, job.Key)
	unlock := lockProcess(job.Ranks[0].PID)
	defer unlock()

	var found []discover.Job
	for _, part := range requested {
		found = append(found, foundByKey[part.Key]...)
	}
	source := newLiveSource(inspector, found...)
	source.reach = cmp.Or(source.reach, snapshot.NamedNodes)
	var taken *snapshot.Snapshot
	switch request.Work {
	case cluster.ReadPass:
		taken, err = source.ReadPass(ctx)
	case cluster.ReadNextPass:
		taken, err = source.readAllWorlds(ctx, inspector.LookAgain)
	case cluster.Capture:
		taken, err = source.Capture(ctx)
	case cluster.Profile:
		taken, err = source.cached().profile(ctx, request.Sampling)
	case cluster.ReadLayouts:
		reply.Layouts, err = source.layouts(ctx)
		return reply, err
	default:
		err = fmt.Errorf("the agent cannot do the work %q", request.Work)
	}
	if err != nil {
		return reply, err
	}
	var file bytes.Buffer
	err = taken.Write(&file)
	reply.Snapshot = file.Bytes()
	return reply, err
}

func requestedJobs(jobs []cluster.Job, request cluster.Request) []cluster.Job {
	if request.JobKey == "" {
		return cluster.Candidates(jobs, request.SlurmJobs)
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(job cluster.Job) bool {
		return job.Key != request.JobKey && !slices.Contains(request.PartKeys, job.Key)
	})
}

// lockProcess waits for any other agent that reads a process. A process has one
// tracer at a time, and a node may be asked under two names.
func lockProcess(pid int) (unlock func()) {
	folder, err := os.Open(procfs.Path(pid, ""))
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX)
	return func() { _ = folder.Close() }
}

// jobsOfThisNode describes this node's part of each job, and gives what was found of each by its key.
func jobsOfThisNode(finder *discover.Kin) ([]cluster.Job, map[string][]discover.Job) {
	host, _ := os.Hostname()
	var parts []cluster.Job
	foundByKey := map[string][]discover.Job{}
	for _, job := range finder.All() {
		if !finder.RunsHere(&job) {
			continue
		}
		command := commandLine(job.FirstPID())
		key := clusterKey(&job, command, host)
		if slices.ContainsFunc(foundByKey[key], job.IsApartFrom) {
			key = keyOnThisNode(&job, host)
		}
		foundByKey[key] = append(foundByKey[key], job)
		if i := slices.IndexFunc(parts, func(part cluster.Job) bool { return part.Key == key }); i >= 0 {
			parts[i].Ranks = append(parts[i].Ranks, ranksOf(job)...)
			continue
		}
		parts = append(parts, cluster.Job{
			Key:              key,
			SlurmJob:         job.SlurmJob,
			Step:             job.Step,
			WatchdogMark:     job.Run,
			User:             procfs.UserName(job.User),
			Command:          command,
			Size:             job.Size,
			Ranks:            ranksOf(job),
			ExitedUnnumbered: job.ExitedUnnumbered,
			Priority:         priorityOf(finder, &job),
			Ties:             job.Ties,
			Seeks:            job.Seeks,
		})
	}
	return parts, foundByKey
}

func priorityOf(finder *discover.Kin, job *discover.Job) cluster.Priority {
	switch {
	case job.Kinship != nil:
		return cluster.LaunchedWithRuntime
	case !job.Launched():
		return cluster.WithoutLauncher
	case finder.HasRuntime(job):
		return cluster.LaunchedWithRuntime
	default:
		return cluster.WithoutRuntime
	}
}

// clusterKey is the same on each node of a job.
func clusterKey(job *discover.Job, command, host string) string {
	switch {
	case job.Namespace != "":
		return job.Namespace
	case job.Spawned():
		// Only its ties relate its parts on different nodes.
		return keyOnThisNode(job, host)
	case job.Launched():
		program, _, _ := strings.Cut(command, " ")
		return fmt.Sprintf("%s:%d", filepath.Base(program), job.Size)
	case job.Step != "":
		return job.SlurmJob + "." + job.Step
	default:
		return keyOnThisNode(job, host)
	}
}

// keyOnThisNode is one that no other node gives.
func keyOnThisNode(job *discover.Job, host string) string {
	return fmt.Sprintf("%s:%d", host, job.FirstPID())
}
