package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/hostlist"
	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/inspect"
)

// remote says on which nodes to look.
type remote struct {
	slurm, job       string
	hosts, hostfiles []string
	timeout          time.Duration
	fanOut           int
	// given says that a flag names nodes, even if its value is empty.
	given func(flag string) bool
}

func (r *remote) addNodeFlags(command *cobra.Command, timeout time.Duration) {
	flags := command.Flags()
	r.timeout, r.given = timeout, flags.Changed
	flags.StringArrayVar(&r.hosts, "hosts", nil, "reach these `nodes` by ssh, such as 'n[01-64]'")
	flags.StringArrayVar(&r.hostfiles, "hostfile", nil, "reach the nodes in this `file` by ssh")
	flags.Var(durationFlag{&r.timeout}, "timeout", "how long to wait for other nodes, in all")
	flags.IntVar(&r.fanOut, "fanout", 32, "how many nodes to log in to at once")
}

func (r *remote) addFlags(command *cobra.Command) {
	r.addNodeFlags(command, time.Minute)
	command.Flags().StringVar(&r.slurm, "slurm", "", "read this Slurm `job`, or JOB.STEP, on all its nodes")
	command.Flags().StringVar(&r.job, "job", "", "which job to read, by its `name`, if the nodes run several")
}

func (r *remote) bySSH() bool { return len(r.hosts) > 0 || r.given("hostfile") }

func (r *remote) wanted() bool { return r.slurm != "" || r.given("slurm") || r.bySSH() }

// check refuses what cannot go together.
func (r *remote) check(args []string) error {
	switch {
	case r.fanOut < 1:
		return usageError{errors.New("--fanout must be 1 or more")}
	case r.given("slurm") && r.bySSH():
		return usageError{errors.New("give --slurm or a list of hosts, but not both")}
	case r.wanted() && len(args) > 0:
		return usageError{fmt.Errorf("%s cannot be given beside --slurm, --hosts or --hostfile. To choose among jobs there, use --job", args[0])}
	case r.job != "" && !r.wanted():
		return usageError{errors.New("--job needs --slurm, --hosts or --hostfile. On this node, name a job by its pid")}
	}
	return nil
}

func (r *remote) listedHosts() ([]string, error) {
	hosts, err := hostlist.Parse(strings.Join(r.hosts, ","))
	if err != nil {
		return nil, usageError{err}
	}
	for _, path := range r.hostfiles {
		more, err := hostlist.ReadFile(path)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, more...)
	}
	if len(hosts) == 0 {
		return nil, usageError{errors.New("--hosts names no host")}
	}
	return hostlist.Distinct(hosts), nil
}

func (a *app) connect(ctx context.Context, r *remote, options inspect.Options) (c *cluster.Cluster, err error) {
	c = &cluster.Cluster{
		Transport: cluster.SSH{}, Job: r.job, Options: options, Timeout: r.timeout, FanOut: r.fanOut,
		Progress: a.progress, Warn: func(text string) { a.say("warning: " + text) },
	}
	if r.bySSH() {
		c.Nodes, err = r.listedHosts()
		return c, err
	}
	id, step, err := cluster.ParseSlurmID(r.slurm)
	if err != nil {
		return nil, usageError{err}
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, r.timeout/2)
	defer cancel()
	allocation, err := cluster.FindAllocation(ctx, id)
	if err != nil {
		return nil, err
	}
	c.Transport, c.Nodes, c.Step, c.Timeout = allocation, allocation.Nodes, step, r.timeout-time.Since(start)
	return c, nil
}

// progress clears its line for 0 nodes.
func (a *app) progress(answered, asked int) {
	text := ""
	if asked > 0 {
		text = fmt.Sprintf("%d of %d nodes have answered", answered, asked)
	}
	a.showProgress(text)
}

// ownAllocations gives nothing where there is no Slurm.
func (a *app) ownAllocations(ctx context.Context, r *remote) []cluster.Allocation {
	ctx, cancel := context.WithTimeout(ctx, min(r.timeout/4, 5*time.Second))
	defer cancel()
	found, err := cluster.Allocations(ctx)
	if err != nil && !errors.Is(err, cluster.ErrNoSlurm) {
		a.say("warning: " + err.Error())
	}
	return found
}

// onlyAllocation is the job meant when none is named and none runs on this node.
func (a *app) onlyAllocation(ctx context.Context, r *remote) (string, error) {
	found := a.ownAllocations(ctx, r)
	if own, err := user.Current(); err == nil {
		found = slices.DeleteFunc(found, func(job cluster.Allocation) bool { return job.User != own.Username })
	}
	switch len(found) {
	case 0:
		return "", errNoLocalJob
	case 1:
		// Under pdsh, a node of the job that has no ranks must not read all the others.
		host, _ := os.Hostname()
		if nodes, _ := hostlist.Parse(found[0].NodeList); slices.Contains(nodes, strings.Split(host, ".")[0]) {
			return "", errNoLocalJob
		}
		return found[0].ID, nil
	}
	var choices strings.Builder
	_ = render.JobsText(&choices, nil, describeAllocations(found), render.Options{})
	return "", fmt.Errorf("you have %d running Slurm jobs. Name one with --slurm:\n%s", len(found), &choices)
}

func describeAllocations(found []cluster.Allocation) (list []render.SlurmJob) {
	for _, a := range found {
		list = append(list, render.SlurmJob{ID: a.Shown, User: a.User, Name: a.Name, Nodes: a.NodeList})
	}
	return list
}

func describeRemoteJobs(found []cluster.Job) (list []render.Job) {
	for _, job := range found {
		d := render.Job{Name: &job.Key, User: job.User, Command: job.Command}
		if job.Size > 0 {
			d.Size = &job.Size
		}
		if job.SlurmJob != "" {
			d.SlurmStep = new(job.SlurmJob + "." + cmp.Or(job.Step, "batch"))
		}
		for _, rank := range job.Ranks {
			d.Processes = append(d.Processes, render.JobProcess(rank))
		}
		slices.SortStableFunc(d.Processes, func(a, b render.JobProcess) int { return cmp.Compare(a.Rank, b.Rank) })
		list = append(list, d)
	}
	return list
}

// withChoices adds the list of jobs to an error that asks for one.
func withChoices(err error) error {
	ambiguous, ok := errors.AsType[*cluster.AmbiguousError](err)
	if !ok {
		return err
	}
	var choices strings.Builder
	_ = render.RemoteJobsText(&choices, describeRemoteJobs(ambiguous.Jobs), render.Options{})
	return fmt.Errorf("%w:\n%s", err, &choices)
}
