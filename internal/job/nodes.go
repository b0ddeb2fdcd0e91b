package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/base/hostlist"
	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/pkg/inspect"
)

// Nodes says on which other nodes to look for a job, and how to reach them.
type Nodes struct {
	// Hosts are lists such as n[01-64]. They and the hosts in Hostfiles are reached by ssh.
	Hosts, Hostfiles []string
	// SlurmID is JOB or JOB.STEP as the user wrote it, or nil. It counts only without hosts.
	SlurmID *string
	// JobName chooses among several jobs on the nodes. It may be empty.
	JobName string
	// Timeout bounds the wait for the nodes, and FanOut the logins at one time.
	Timeout time.Duration
	FanOut  int
}

// Named reports whether any other node is asked for.
func (n Nodes) Named() bool { return n.SlurmID != nil || n.BySSH() }

// BySSH reports whether the nodes are named as hosts.
func (n Nodes) BySSH() bool { return len(n.Hosts) > 0 || len(n.Hostfiles) > 0 }

// InSlurmJob gives the nodes of an allocation, with the same limits.
func (n Nodes) InSlurmJob(id string) Nodes {
	n.SlurmID = &id
	return n
}

// HostNames writes out Hosts and Hostfiles, with each host once.
func (n Nodes) HostNames() ([]string, error) {
	hosts, err := hostlist.Parse(strings.Join(n.Hosts, ","))
	if err != nil {
		return nil, UsageError{Err: err}
	}
	for _, path := range n.Hostfiles {
		more, err := hostlist.ReadFile(path)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, more...)
	}
	if len(hosts) == 0 {
		return nil, UsageError{Err: errors.New("--hosts names no host")}
	}
	return hostlist.Distinct(hosts), nil
}

// connect works out which nodes are meant. They must be [Nodes.Named]. None is contacted yet.
func (n Nodes) connect(
	ctx context.Context, agents *cluster.Agents, options inspect.Options, observer Observer,
) (*cluster.Cluster, error) {
	remote := &cluster.Cluster{
		Agents:   agents,
		JobKey:   n.JobName,
		Options:  options,
		Timeout:  n.Timeout,
		FanOut:   n.FanOut,
		Progress: observer.Progress,
		Warn:     observer.Warn,
	}
	if n.BySSH() {
		hosts, err := n.HostNames()
		if err != nil {
			return nil, err
		}
		remote.Transport = cluster.SSH{}
		remote.Nodes = hosts
		return remote, nil
	}

	id, step, err := cluster.ParseSlurmID(*n.SlurmID)
	if err != nil {
		return nil, UsageError{Err: err}
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, n.Timeout/2)
	defer cancel()
	allocation, err := cluster.FindAllocation(ctx, id)
	if err != nil {
		return nil, err
	}
	remote.Transport = allocation
	remote.Nodes = allocation.Nodes
	remote.Step = step
	remote.Timeout -= time.Since(start)
	return remote, nil
}

// runningAllocations takes a small part of the timeout. It gives nothing where there is no Slurm.
func runningAllocations(ctx context.Context, timeout time.Duration, observer Observer) []cluster.Allocation {
	ctx, cancel := context.WithTimeout(ctx, min(timeout/4, 5*time.Second))
	defer cancel()
	allocations, err := cluster.Allocations(ctx)
	if err != nil && !errors.Is(err, cluster.ErrNoSlurm) {
		observer.Warn(err.Error())
	}
	return allocations
}

// onlyAllocation gives the id of the job that is meant when none is named and none runs on this node.
func onlyAllocation(ctx context.Context, timeout time.Duration, observer Observer) (string, error) {
	allocations := runningAllocations(ctx, timeout, observer)
	// Root is shown everyone's.
	if own, err := user.Current(); err == nil {
		allocations = slices.DeleteFunc(allocations, func(a cluster.Allocation) bool { return a.User != own.Username })
	}
	ids := wholeJobs(allocations)
	switch {
	case len(ids) == 0:
		return "", errNoLocalJob
	case len(ids) > 1:
		return "", &AmbiguousError{
			Message: fmt.Sprintf("you have %d running Slurm jobs. Name one with --slurm", len(ids)),
			Choices: Listing{Allocations: allocations},
		}
	case slices.ContainsFunc(allocations, includesThisNode):
		// Under pdsh, a node of the job that has no ranks must not read all the others.
		return "", errNoLocalJob
	default:
		return ids[0], nil
	}
}

// wholeJobs gives the ids of some allocations, with one for all the components of a heterogeneous job.
func wholeJobs(allocations []cluster.Allocation) []string {
	var ids []string
	for _, allocation := range allocations {
		ids = append(ids, allocation.Leader())
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func includesThisNode(allocation cluster.Allocation) bool {
	host, _ := os.Hostname()
	shortName, _, _ := strings.Cut(host, ".")
	nodes, _ := hostlist.Parse(allocation.NodeList)
	return slices.Contains(nodes, shortName)
}
