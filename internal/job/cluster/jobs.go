package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Job is the part of a job on one node, or all parts together.
type Job struct {
	// Key is the same on each node.
	Key            string
	SlurmJob, Step string
	// WatchdogMark is the mark of the watchdog that started the job, or empty.
	WatchdogMark  string
	User, Command string
	Size          int
	Ranks         []Rank
	// ExitedUnnumbered counts the ranks that are proven to have ended, where their numbers are not known.
	ExitedUnnumbered int
	Priority         Priority
	// Ties are names that a part may share with other worlds of its job. Seeks are those that surely stand for one.
	Ties, Seeks []string
	// PartKeys are the keys that the nodes have for their parts, where those differ from Key.
	PartKeys []string
}

// Rank is one process of a job.
type Rank struct {
	Rank  mpi.Value
	PID   int
	Host  string
	World snapshot.World
}

// Priority is higher for a job that is more likely the one that the user means.
type Priority int

// The priorities. srun gives any task a rank, and many ordinary programs load OpenMP.
const (
	WithoutRuntime Priority = iota
	WithoutLauncher
	LaunchedWithRuntime
)

// Candidates returns the jobs with the highest priority in an allocation, or in any if slurmJobs is empty.
func Candidates(jobs []Job, slurmJobs []string) []Job {
	var best []Job
	for _, job := range jobs {
		if !job.isIn(slurmJobs) {
			continue
		}
		switch {
		case len(best) == 0 || job.Priority > best[0].Priority:
			best = []Job{job}
		case job.Priority == best[0].Priority:
			best = append(best, job)
		}
	}
	return best
}

func (j *Job) isIn(slurmJobs []string) bool {
	return len(slurmJobs) == 0 || slices.Contains(slurmJobs, j.SlurmJob)
}

// findAndRead finds the job that is meant, and has each of its nodes do some work on it.
// Each round takes only a share of the time that is left.
func (c *Cluster) findAndRead(ctx context.Context, work Work, share float64) (Job, map[string]*Reply, error) {
	// A node with a single candidate reads it at once, which saves a round. But nodes do not know which step is meant.
	surveyWork := work
	if c.Step != "" {
		surveyWork = ListJobs
	}
	replies, jobs, err := c.survey(ctx, surveyWork, share)
	if err != nil {
		return Job{}, nil, err
	}
	candidates := Candidates(jobs, nil)
	if len(candidates) == 0 {
		return Job{}, nil, fmt.Errorf("%w on %s. `rankscope jobs`, with the same nodes, lists what runs there",
			ErrNoJob, brief.Hosts(sortedNodes(replies)))
	}
	if len(candidates) > 1 {
		return Job{}, nil, &AmbiguousError{Jobs: candidates}
	}

	job := candidates[0]
	var unread []string
	for node, reply := range replies {
		if reply.JobKey == job.Key {
			continue
		}
		delete(replies, node)
		if reply.lists(job.Key) {
			unread = append(unread, node)
		}
	}
	if len(unread) > 0 {
		maps.Copy(replies, c.ask(ctx, unread, requestFor(work, job), shareOfTime(c.deadline, share)))
	}
	return job, replies, nil
}

// survey asks every node, and returns the jobs that fit what the user has asked for.
func (c *Cluster) survey(ctx context.Context, work Work, share float64) (map[string]*Reply, []Job, error) {
	request := Request{Work: work, JobKey: c.JobKey, SlurmJobs: c.allocation().jobIDs()}
	replies := c.ask(ctx, c.Nodes, request, shareOfTime(c.deadline, share))
	if len(replies) == 0 {
		return nil, nil, errors.New("no node answered")
	}
	dropAliases(c.Nodes, replies)
	joinWorlds(replies, c.JobKey)
	jobs := slices.DeleteFunc(joinJobs(c.Nodes, replies), func(job Job) bool { return !c.isMeant(job, replies) })
	return replies, jobs, nil
}

// dropAliases keeps, of the replies that one host has given under several names, the first.
func dropAliases(nodes []string, replies map[string]*Reply) {
	seen := map[Rank]bool{}
	for _, node := range nodes {
		reply := replies[node]
		if reply == nil || len(reply.Jobs) == 0 {
			continue
		}
		if seen[reply.Jobs[0].Ranks[0]] {
			delete(replies, node)
			continue
		}
		for _, part := range reply.Jobs {
			seen[part.Ranks[0]] = true
		}
	}
}

// joinJobs puts together the parts that the nodes have of each job.
func joinJobs(nodes []string, replies map[string]*Reply) []Job {
	var jobs []Job
	indexOf := map[string]int{}
	for _, node := range nodes {
		reply := replies[node]
		if reply == nil {
			continue
		}
		for _, part := range reply.Jobs {
			if i, known := indexOf[part.Key]; known {
				jobs[i].add(part)
				continue
			}
			indexOf[part.Key] = len(jobs)
			jobs = append(jobs, part)
		}
	}
	return jobs
}

// add takes in another node's part.
func (j *Job) add(part Job) {
	j.Ranks = append(j.Ranks, part.Ranks...)
	j.PartKeys = append(j.PartKeys, part.PartKeys...)
	j.ExitedUnnumbered += part.ExitedUnnumbered
	j.Priority = max(j.Priority, part.Priority)
	j.Size = max(j.Size, part.Size)
	// A part may lack these: ranks on the node of their mpirun are in no step.
	j.SlurmJob = cmp.Or(j.SlurmJob, part.SlurmJob)
	j.Step = cmp.Or(j.Step, part.Step)
	j.WatchdogMark = cmp.Or(j.WatchdogMark, part.WatchdogMark)
}

func (c *Cluster) isMeant(job Job, replies map[string]*Reply) bool {
	keyFits := c.JobKey == "" || job.Key == c.JobKey
	stepFits := c.Step == "" || StepName(job.Step) == c.Step
	allocation := c.allocation()
	allocationFits := job.isIn(allocation.jobIDs()) && allocation.isOnNamedComponent(job, replies)
	return keyFits && stepFits && allocationFits
}

// allocation is empty if the nodes are not reached through Slurm.
func (c *Cluster) allocation() *Allocation {
	if allocation, ok := c.Transport.(*Allocation); ok {
		return allocation
	}
	return &Allocation{}
}
