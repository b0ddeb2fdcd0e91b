// Package cluster reads a job that spans nodes. It starts this same binary on each
// of them through Slurm or SSH.
//
// A round sends one [Request] to many nodes. The binary that answers it there is the agent. A link is the command
// that has started some agents. A login lasts for one round. A job has only so many steps, so Slurm's agents stay.
package cluster

import (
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
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Cluster is some nodes, and which job on them is meant. It is not safe for concurrent use.
type Cluster struct {
	Transport Transport
	Nodes     []string
	Agents    *Agents
	// JobKey is a [Job.Key], and Step a step of the Slurm job. Either may be empty.
	JobKey, Step string
	Options      inspect.Options
	// Timeout bounds each method as a whole.
	Timeout time.Duration
	// FanOut bounds the commands that run at once.
	FanOut int
	// Progress is told how many nodes have answered. Two zeros mean that the wait is over.
	Progress func(answered, asked int)
	// Warn is told of the nodes that have not answered.
	Warn func(string)

	// deadline is that of the method that is running.
	deadline time.Time
	// failures has the nodes without an answer, by cause.
	failures map[string][]string
}

// ErrNoJob is the error for nodes on which no such job runs.
var ErrNoJob = errors.New("no MPI or OpenMP job of yours was found")

var errUnreadableJob = errors.New("the job could be read on no node")

// AmbiguousError says that the user must choose among jobs.
type AmbiguousError struct{ Jobs []Job }

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%d jobs are running there. Name one with --job", len(e.Jobs))
}

// Each round that another may follow gets only a share of the time that is left.
const (
	onlyRoundShare = 1.0
	readShare      = 0.7
	// A capture also needs time for its last pass.
	captureShare = 0.6
)

// Jobs lists the parallel jobs on the nodes. None is stopped for it.
func (c *Cluster) Jobs(ctx context.Context) ([]Job, error) {
	return withinTimeout(ctx, c, func(ctx context.Context) ([]Job, error) {
		_, jobs, err := c.survey(ctx, ListJobs, onlyRoundShare)
		return jobs, err
	})
}

// ReadPass takes one pass over the job.
func (c *Cluster) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	return withinTimeout(ctx, c, func(ctx context.Context) (*snapshot.Snapshot, error) {
		job, replies, err := c.findAndRead(ctx, ReadPass, readShare)
		if err != nil {
			return nil, err
		}
		return c.mergeReplies(job, replies)
	})
}

// Capture takes the passes that a verdict needs. The last begins only when every
// node has ended the others, so it does not matter when each was read, or what its clock says.
func (c *Cluster) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	return withinTimeout(ctx, c, c.capture)
}

func (c *Cluster) capture(ctx context.Context) (*snapshot.Snapshot, error) {
	job, replies, err := c.findAndRead(ctx, Capture, captureShare)
	if err != nil {
		return nil, err
	}
	first, err := c.mergeReplies(job, replies)
	if err != nil {
		return nil, err
	}
	// One node orders its passes by itself, and a job that gives a single pass is stopped.
	if len(replies) == 1 || len(first.Passes) == 1 {
		return first, nil
	}
	if report := diagnose.Explain(first); report.Verdict == diagnose.Running && report.Settled() {
		return first, nil
	}

	request := requestFor(ReadNextPass, job)
	last, err := c.mergeReplies(job, c.ask(ctx, sortedNodes(replies), request, c.deadline))
	if errors.Is(err, ErrNoJob) {
		return nil, err
	}
	if err != nil {
		// The first round is still worth as much as parts that a user has gathered.
		return first, nil
	}
	return withoutNeedlessPasses(snapshot.Sequence(first, last)), nil
}

// Profile has all nodes sample the job at the same time. That time is on top of the timeout.
func (c *Cluster) Profile(ctx context.Context, sampling Sampling) (*snapshot.Snapshot, error) {
	return withinTimeout(ctx, c, func(ctx context.Context) (*snapshot.Snapshot, error) {
		const listShare = 0.5
		job, replies, err := c.findAndRead(ctx, ReadPass, listShare)
		if err != nil {
			return nil, err
		}
		request := requestFor(Profile, job)
		request.Sampling = sampling
		// Each login lasts for the whole time, so the nodes cannot take turns.
		defer func(fanOut int) { c.FanOut = fanOut }(c.FanOut)
		c.FanOut = max(c.FanOut, len(replies))
		return c.mergeReplies(job, c.ask(ctx, sortedNodes(replies), request, c.deadline.Add(sampling.Duration)))
	})
}

// withoutNeedlessPasses keeps the last two passes of a deadlock that their counters confirm, and all of any other job.
func withoutNeedlessPasses(all *snapshot.Snapshot) *snapshot.Snapshot {
	lastTwo := *all
	lastTwo.Passes = all.Passes[len(all.Passes)-2:]
	if diagnose.Explain(&lastTwo).Confirmed {
		return &lastTwo
	}
	return all
}

// Layouts gives those of the first node that has any.
func (c *Cluster) Layouts(ctx context.Context) ([]layout.Table, error) {
	return withinTimeout(ctx, c, c.layouts)
}

func (c *Cluster) layouts(ctx context.Context) ([]layout.Table, error) {
	_, replies, err := c.findAndRead(ctx, ReadLayouts, readShare)
	if err != nil {
		return nil, err
	}
	var problems []string
	for _, node := range sortedNodes(replies) {
		reply := replies[node]
		if len(reply.Layouts) > 0 {
			return reply.Layouts, nil
		}
		problems = append(problems, reply.Problem)
	}
	message := strings.Join(slices.Compact(problems), "\n")
	if message == "" {
		return nil, errUnreadableJob
	}
	return nil, errors.New(message)
}

// withinTimeout runs the work of one exported method, and then warns of the nodes that have failed it.
func withinTimeout[T any](ctx context.Context, c *Cluster, work func(context.Context) (T, error)) (T, error) {
	var none T
	// Commands that are cut off at the deadline need a moment to end.
	timeToEnd := min(2*exitGrace, c.Timeout/4)
	c.deadline = time.Now().Add(c.Timeout - timeToEnd)
	c.failures = map[string][]string{}
	if err := c.Agents.prepare(); err != nil {
		return none, err
	}

	result, err := work(ctx)
	c.Progress(0, 0)
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	c.warnOfFailures()
	return result, err
}

// shareOfTime gives the deadline of a task that gets a share of the time that is left.
func shareOfTime(deadline time.Time, share float64) time.Time {
	left := time.Until(deadline)
	return time.Now().Add(time.Duration(share * float64(left)))
}

func (c *Cluster) noteFailure(node, cause string) {
	c.failures[cause] = append(c.failures[cause], node)
}

func (c *Cluster) warnOfFailures() {
	const causesShown = 8
	causes := slices.Sorted(maps.Keys(c.failures))
	for _, cause := range causes[:min(len(causes), causesShown)] {
		c.Warn(brief.Hosts(c.failures[cause]) + " could not be read: " + cause)
	}
	if len(causes) > causesShown {
		c.Warn(fmt.Sprintf("more nodes could not be read, for %d other causes", len(causes)-causesShown))
	}
}

func sortedNodes(replies map[string]*Reply) []string {
	return slices.Sorted(maps.Keys(replies))
}
