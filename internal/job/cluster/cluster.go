// Package cluster reads a job that spans nodes. It starts this same binary on each
// of them through Slurm or SSH, once for each round, and keeps nothing running between.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Cluster is some nodes, and which job on them is meant. It is not safe for concurrent use.
type Cluster struct {
	Transport Transport
	Nodes     []string
	// Job is a key, and Step a step of the Slurm job. Either may be empty.
	Job, Step string
	Options   inspect.Options
	// Timeout bounds each method as a whole, and FanOut the commands that run at once.
	Timeout time.Duration
	FanOut  int
	// Progress is told how many nodes have answered, and Warn of those that have not.
	Progress func(answered, asked int)
	Warn     func(string)

	program      *program
	lacksProgram map[string]bool
	deadline     time.Time
	// lost has the nodes without an answer, by cause.
	lost map[string][]string
}

// ErrNoJob is the error for nodes on which no such job runs.
var ErrNoJob = errors.New("no MPI or OpenMP job of yours was found")

// AmbiguousError says that the user must choose among jobs.
type AmbiguousError struct{ Jobs []Job }

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%d jobs are running there. Name one with --job", len(e.Jobs))
}

// within runs one method's work, and then tells of the nodes that it has lost.
func (c *Cluster) within(ctx context.Context, work func() error) (err error) {
	c.deadline, c.lost = time.Now().Add(c.Timeout-min(2*grace, c.Timeout/4)), map[string][]string{}
	if c.program == nil {
		if c.program, err = readProgram(); err != nil {
			return err
		}
		c.lacksProgram = map[string]bool{}
	}
	err = work()
	if c.Progress(0, 0); ctx.Err() != nil {
		return ctx.Err()
	}
	const shown = 8
	for i, cause := range slices.Sorted(maps.Keys(c.lost)) {
		if i == shown {
			c.Warn(fmt.Sprintf("more nodes could not be read, for %d other causes", len(c.lost)-shown))
			break
		}
		c.Warn(brief.Hosts(c.lost[cause]) + " could not be read: " + cause)
	}
	return err
}

func (c *Cluster) lose(node string, cause error) {
	c.lost[cause.Error()] = append(c.lost[cause.Error()], node)
}

// share gives a round its part of the time that is left.
func (c *Cluster) share(part float64) time.Time {
	return time.Now().Add(time.Duration(part * float64(time.Until(c.deadline))))
}

func (c *Cluster) slurmJob() string {
	if allocation, ok := c.Transport.(*Allocation); ok {
		return allocation.ID
	}
	return ""
}

// survey asks every node. Of two names for one host, the first counts.
func (c *Cluster) survey(ctx context.Context, work Work, part float64) (map[string]*Reply, []Job, error) {
	replies := c.ask(ctx, c.Nodes, Request{Work: work, Job: c.Job, SlurmJob: c.slurmJob()}, c.share(part))
	if len(replies) == 0 {
		return nil, nil, errors.New("no node answered")
	}
	var jobs []Job
	places, seen := map[string]int{}, map[Rank]bool{}
	for _, node := range c.Nodes {
		reply := replies[node]
		if reply == nil || len(reply.Jobs) == 0 {
			continue
		}
		if first := reply.Jobs[0].Ranks[0]; seen[first] {
			delete(replies, node)
			continue
		}
		for _, part := range reply.Jobs {
			seen[part.Ranks[0]] = true
			if i, known := places[part.Key]; known {
				jobs[i].add(part)
			} else {
				places[part.Key], jobs = len(jobs), append(jobs, part)
			}
		}
	}
	return replies, jobs, nil
}

// add takes in another node's part. Ranks beside their mpirun are in no step.
func (j *Job) add(part Job) {
	j.Ranks, j.Ended, j.Claim, j.Size = append(j.Ranks, part.Ranks...), j.Ended+part.Ended, max(j.Claim, part.Claim), max(j.Size, part.Size)
	j.SlurmJob, j.Step, j.Run = cmp.Or(j.SlurmJob, part.SlurmJob), cmp.Or(j.Step, part.Step), cmp.Or(j.Run, part.Run)
}

// Jobs lists the parallel jobs on the nodes. None is stopped for it.
func (c *Cluster) Jobs(ctx context.Context) (jobs []Job, err error) {
	err = c.within(ctx, func() (err error) {
		_, jobs, err = c.survey(ctx, List, 1)
		return err
	})
	return slices.DeleteFunc(jobs, func(job Job) bool { return !c.includes(job) }), err
}

func (c *Cluster) includes(job Job) bool {
	return (c.Job == "" || job.Key == c.Job) && (c.Step == "" || cmp.Or(job.Step, "batch") == c.Step) && (c.slurmJob() == "" || job.SlurmJob == c.slurmJob())
}

// gather finds the job that is meant, and has each node do some work on it. It leaves part of the time for more.
func (c *Cluster) gather(ctx context.Context, work Work, part float64) (Job, map[string]*Reply, error) {
	first := work
	if c.Step != "" {
		first = List
	}
	replies, jobs, err := c.survey(ctx, first, part)
	if err != nil {
		return Job{}, nil, err
	}
	if jobs = Candidates(slices.DeleteFunc(jobs, func(job Job) bool { return !c.includes(job) }), ""); len(jobs) == 0 {
		return Job{}, nil, fmt.Errorf("%w on %s. `rankscope jobs`, with the same nodes, lists what runs there", ErrNoJob, brief.Hosts(slices.Sorted(maps.Keys(replies))))
	} else if len(jobs) > 1 {
		return Job{}, nil, &AmbiguousError{jobs}
	}
	job := jobs[0]
	var unread []string
	for node, reply := range replies {
		if reply.Read == job.Key {
			continue
		}
		if delete(replies, node); slices.ContainsFunc(reply.Jobs, func(part Job) bool { return part.Key == job.Key }) {
			unread = append(unread, node)
		}
	}
	if len(unread) > 0 {
		maps.Copy(replies, c.ask(ctx, unread, Request{Work: work, Job: job.Key}, c.share(part)))
	}
	return job, replies, nil
}

// merge joins the nodes' snapshots, and drops the replies that have none.
func (c *Cluster) merge(job Job, replies map[string]*Reply) (*snapshot.Snapshot, error) {
	const ended = "the job has ended there"
	var parts []*snapshot.Snapshot
	for _, node := range slices.Sorted(maps.Keys(replies)) {
		part, err := snapshot.Read(bytes.NewReader(replies[node].Snapshot))
		if err != nil {
			c.lose(node, errors.New(cmp.Or(replies[node].Problem, ended)))
			delete(replies, node)
			continue
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 && len(c.lost) == 1 && c.lost[ended] != nil {
		clear(c.lost)
		return nil, fmt.Errorf("%w: it has just ended", ErrNoJob)
	} else if len(parts) == 0 {
		return nil, errors.New("the job could be read on no node")
	}
	merged, err := snapshot.Merge(parts...)
	if err != nil || job.Ended == 0 || job.Ended != len(merged.MissingRanks()) {
		return merged, err
	}
	// The nodes have seen as many ranks end as are missing, so it is those.
	var exited []snapshot.Process
	for _, rank := range merged.MissingRanks() {
		exited = append(exited, snapshot.Process{Rank: mpi.Value(rank), JobSize: job.Size, State: snapshot.Exited})
	}
	last := &merged.Passes[len(merged.Passes)-1]
	last.Processes = append(last.Processes, exited...)
	slices.SortStableFunc(last.Processes, func(a, b snapshot.Process) int { return cmp.Compare(a.Rank, b.Rank) })
	return merged, nil
}

// Look takes one pass over the job.
func (c *Cluster) Look(ctx context.Context) (s *snapshot.Snapshot, err error) {
	err = c.within(ctx, func() error {
		job, replies, err := c.gather(ctx, Look, 0.7)
		if err == nil {
			s, err = c.merge(job, replies)
		}
		return err
	})
	return s, err
}

// Capture takes the passes that a verdict needs. The last begins only when every
// node has ended the others, so it does not matter when each was read, or what its clock says.
func (c *Cluster) Capture(ctx context.Context) (s *snapshot.Snapshot, err error) {
	err = c.within(ctx, func() error {
		job, replies, err := c.gather(ctx, Capture, 0.6)
		if err != nil {
			return err
		}
		if s, err = c.merge(job, replies); err != nil || len(s.Passes) == 1 || len(replies) == 1 {
			return err
		}
		if report := diagnose.Explain(s); report.Verdict == diagnose.Running && report.Settled() {
			return nil
		}
		last, err := c.merge(job, c.ask(ctx, slices.Sorted(maps.Keys(replies)), Request{Work: LookAgain, Job: job.Key}, c.deadline))
		if errors.Is(err, ErrNoJob) {
			return err
		} else if err != nil {
			// The first round is still worth as much as parts that a user has gathered.
			return nil
		}
		s = snapshot.Sequence(s, last)
		// Two passes are enough for a deadlock that counters confirm.
		if two := (&snapshot.Snapshot{Stacks: s.Stacks, Groups: s.Groups, Passes: s.Passes[len(s.Passes)-2:]}); diagnose.Explain(two).Confirmed {
			s = two
		}
		return nil
	})
	return s, err
}

// Layouts gives those of the first node that has any.
func (c *Cluster) Layouts(ctx context.Context) (tables []layout.Table, err error) {
	err = c.within(ctx, func() error {
		_, replies, err := c.gather(ctx, Layouts, 0.7)
		var problems []string
		for _, node := range slices.Sorted(maps.Keys(replies)) {
			if tables, problems = replies[node].Layouts, append(problems, replies[node].Problem); len(tables) > 0 {
				return nil
			}
		}
		return cmp.Or(err, errors.New(cmp.Or(strings.Join(slices.Compact(problems), "\n"), "the job could be read on no node")))
	})
	return tables, err
}
