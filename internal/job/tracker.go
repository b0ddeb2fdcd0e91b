package job

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/base/hostlist"
	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/pkg/inspect"
)

// Started is one job that a command has started.
type Started struct {
	// Name tells apart the jobs that have the same PIDs.
	Name string
	// PIDs are its processes on this node that the command has started, with the launcher first if it has one.
	PIDs   []int
	Source Source
}

// Tracker finds the jobs that one command has started, on this node or on others.
type Tracker struct {
	nodes     Nodes
	options   inspect.Options
	observer  Observer
	warner    *onceWarner
	inspector *inspect.Inspector
	// agents serve all the jobs that the command starts in an allocation.
	agents cluster.Agents
	// mark is in the environment of all that the command starts.
	mark string

	// remoteJobs are those that these launchers were found to have on other nodes.
	launchers  []int
	remoteJobs []Started
}

// NewTracker returns a Tracker, which must be closed. Hosts that nodes names come before any that it would find itself.
func NewTracker(nodes Nodes, options inspect.Options, observer Observer) *Tracker {
	return &Tracker{
		nodes:     nodes,
		options:   options,
		observer:  observer,
		warner:    newOnceWarner(observer),
		inspector: inspect.New(options),
		mark:      rand.Text(),
	}
}

// Close ends the use of every [Source] that the Tracker has given.
func (t *Tracker) Close() error {
	t.agents.Close()
	return t.inspector.Close()
}

// UseMark replaces the mark, for a command that another process starts with it.
func (t *Tracker) UseMark(mark string) { t.mark = mark }

// Jobs lists the jobs at or below the command's process.
func (t *Tracker) Jobs(ctx context.Context, commandPID int) ([]Started, error) {
	finder, err := scanProcesses(t.inspector)
	if err != nil {
		return nil, err
	}
	local, err := allJobsOf(finder, commandPID)
	if err != nil {
		return nil, err
	}
	launchers := finder.Launchers(commandPID)
	mayBeRemote := func(job discover.Job) bool {
		return slices.ContainsFunc(job.Worlds(), mayHaveRemoteRanks) || finder.ReachesElsewhere(&job)
	}
	if len(launchers) > 0 && slices.ContainsFunc(local, mayBeRemote) {
		remote, err := t.findRemoteJobs(ctx, launchers)
		if err != nil || len(remote) > 0 {
			return remote, err
		}
		// A launcher whose ranks have yet to start is no job.
		local = slices.DeleteFunc(local, func(job discover.Job) bool {
			return !job.Launched() && !finder.HasRuntime(&job)
		})
	}
	started := make([]Started, len(local))
	for i, job := range local {
		started[i] = Started{
			PIDs:   pidsStartedBy(finder, job, commandPID),
			Source: newLiveSource(t.inspector, job),
		}
	}
	return started, nil
}

func allJobsOf(finder *discover.Kin, pid int) ([]discover.Job, error) {
	job, err := finder.JobOf(pid)
	if several, ok := errors.AsType[*discover.AmbiguousError](err); ok {
		return several.Jobs, nil
	}
	if err != nil {
		return nil, err
	}
	return []discover.Job{job}, nil
}

// mayHaveRemoteRanks also holds for a job without ranks, which is how a launcher looks that has none on this node.
func mayHaveRemoteRanks(job discover.Job) bool {
	return !job.Launched() || len(job.Ranks)+len(job.Exited) < job.Size
}

// pidsStartedBy leaves out what the command did not start, such as a scheduler's daemon. That is not ours to end.
func pidsStartedBy(finder *discover.Kin, job discover.Job, commandPID int) []int {
	var pids []int
	if finder.IsAtOrBelow(job.Launcher, commandPID) {
		pids = append(pids, job.Launcher)
	}
	startedAll := finder.HasLauncherAtOrBelow(&job, commandPID)
	for _, rank := range job.Ranks {
		if startedAll || finder.IsAtOrBelow(rank.PID, commandPID) {
			pids = append(pids, rank.PID)
		}
	}
	for _, world := range job.Others {
		more := pidsStartedBy(finder, world, commandPID)
		pids = append(pids, slices.DeleteFunc(more, func(pid int) bool { return slices.Contains(pids, pid) })...)
	}
	return pids
}

// findRemoteJobs asks other nodes only until it knows a job for each launcher.
func (t *Tracker) findRemoteJobs(ctx context.Context, launchers []int) ([]Started, error) {
	if slices.Equal(launchers, t.launchers) && len(t.remoteJobs) >= len(launchers) {
		return t.remoteJobs, nil
	}
	t.launchers = launchers
	t.forgetRemoteJobs()
	for _, nodes := range t.nodesOfLaunchers(ctx) {
		if err := t.addJobsOn(ctx, nodes); err != nil {
			return nil, err
		}
	}
	return t.remoteJobs, nil
}

func (t *Tracker) forgetRemoteJobs() { t.remoteJobs = nil }

func (t *Tracker) addJobsOn(ctx context.Context, nodes Nodes) error {
	remote, err := nodes.connect(ctx, &t.agents, t.options, t.observer)
	if err != nil {
		return err
	}
	silence(remote, t.warnWhileRunning)
	jobs, err := remote.Jobs(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if job.WatchdogMark != t.mark || job.Priority == cluster.WithoutRuntime {
			continue
		}
		forJob := *remote
		forJob.JobKey = job.Key
		// Once this job has ended, its launcher may start another.
		source := polledCluster{Cluster: &forJob, onEnd: t.forgetRemoteJobs}
		t.remoteJobs = append(t.remoteJobs, Started{Name: job.Key, PIDs: t.launchers, Source: source})
	}
	return nil
}

// warnWhileRunning is silent about a job that has ended during the pass.
func (t *Tracker) warnWhileRunning(message string) {
	for _, pid := range t.launchers {
		if _, alive := procfs.LivingThread(pid); alive {
			t.warner.warn(message)
			return
		}
	}
}

// nodesOfLaunchers says where the launchers' ranks can be. In this order, that is on the hosts that were given, in
// the allocation around this command, on the hosts of their own arguments, or in allocations that they asked for.
func (t *Tracker) nodesOfLaunchers(ctx context.Context) []Nodes {
	if t.nodes.Named() {
		return []Nodes{t.nodes}
	}
	if id := os.Getenv("SLURM_JOB_ID"); id != "" {
		return []Nodes{t.nodes.InSlurmJob(id)}
	}
	if hosts := hostsInArguments(t.launchers); len(hosts) > 0 {
		nodes := t.nodes
		nodes.Hosts = hosts
		return []Nodes{nodes}
	}
	isOfOthers := func(allocation cluster.Allocation) bool {
		return !slices.ContainsFunc(t.launchers, func(launcher int) bool {
			session, _ := unix.Getsid(launcher)
			return session == allocation.Session
		})
	}
	var found []Nodes
	for _, id := range wholeJobs(slices.DeleteFunc(runningAllocations(ctx, t.nodes.Timeout, t.observer), isOfOthers)) {
		found = append(found, t.nodes.InSlurmJob(id))
	}
	return found
}

// hostsInArguments skips srun, whose nodes are reached through Slurm.
func hostsInArguments(launchers []int) []string {
	var hosts []string
	for _, pid := range launchers {
		arguments, _ := procfs.Strings(pid, "cmdline")
		if len(arguments) > 0 && !strings.HasSuffix(arguments[0], "srun") {
			folder := procfs.Path(pid, "cwd")
			named, _ := remotefs.Call(folder, func() ([]string, error) {
				return hostlist.FromLauncher(folder, arguments), nil
			})
			hosts = append(hosts, named...)
		}
	}
	return hosts
}
