package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Member is one process of a job.
type Member struct {
	// Target is a process that is open already, and stays so.
	Target target.Target
	// Open stands in for a nil Target, and is called when the process is needed. What
	// it gives is closed once it has been read, if it is an [io.Closer].
	Open func() (target.Target, error)
	// Known describes the process if it cannot be read. An error that wraps
	// [target.ErrGone] marks it as exited, and any other as unreadable.
	Known Identity
}

// Identity is what the finder of a process knows about it.
type Identity struct {
	// HasRank says that Rank is known.
	HasRank       bool
	Rank, JobSize int
	PID           int
	// Job serves if the process itself does not name its job.
	Host, Job string
}

// Look takes one pass over a job. That shows its queues and stacks, but cannot
// show that a live job stands still. It fails only if no process can be read.
func (in *Inspector) Look(ctx context.Context, members []Member) (*snapshot.Snapshot, error) {
	return in.newCapture(members).run(ctx, 1)
}

// LookAgain is [Inspector.Look] once every thread has had the chance to run. A
// pass that is to follow one taken elsewhere needs that.
func (in *Inspector) LookAgain(ctx context.Context, members []Member) (*snapshot.Snapshot, error) {
	taken, err := in.newCapture(members).run(ctx, 2)
	if err == nil {
		taken.Passes = taken.Passes[len(taken.Passes)-1:]
	}
	return taken, err
}

// Capture takes as many passes as a verdict needs: one for cores and stopped
// jobs, two for a job that is running or plainly deadlocked, and a few more,
// within about half a second, for any other. A deadlock that no counter confirms
// gets one more, with all processes stopped at once.
func (in *Inspector) Capture(ctx context.Context, members []Member) (*snapshot.Snapshot, error) {
	const maxPasses = 6
	return in.newCapture(members).run(ctx, maxPasses)
}

type capture struct {
	inspector *Inspector
	members   []member
	builder   *snapshot.Builder
	// skipsFabric is for a pass that comes too soon after the last.
	skipsFabric bool
}

type member struct {
	Member
	// target is the one that is open.
	target  target.Target
	process *Process
	turn    *turn
}

func (in *Inspector) newCapture(members []Member) *capture {
	c := &capture{inspector: in, members: make([]member, len(members)), builder: &snapshot.Builder{}}
	for i := range members {
		c.members[i].Member, c.members[i].target = members[i], members[i].Target
	}
	return c
}

func (c *capture) run(ctx context.Context, maxPasses int) (*snapshot.Snapshot, error) {
	for passes := 1; ; passes++ {
		processes, err := c.pass(ctx, passes == 1, passes > maxPasses)
		if err != nil {
			return nil, err
		}
		live := slices.ContainsFunc(processes, func(p snapshot.Process) bool { return p.State == snapshot.Live })
		if err := c.builder.AddPass(slices.Clone(processes), c.readFabric(processes)...); err != nil {
			return nil, err
		}
		taken := c.builder.Snapshot()
		if !live || maxPasses == 1 || passes > maxPasses {
			return taken, nil
		}
		if passes > 1 {
			if report := diagnose.Explain(taken); report.Settled() || passes == maxPasses && report.Verdict != diagnose.Deadlock {
				return taken, nil
			}
		}
		if err := c.letRun(ctx); err != nil {
			return nil, err
		}
	}
}

// readFabric gives nothing for processes that a file or a debugger supplies, which may be of any node.
func (c *capture) readFabric(processes []snapshot.Process) []snapshot.Node {
	here := slices.IndexFunc(processes, func(p snapshot.Process) bool { return p.State == snapshot.Live || p.State == snapshot.Stopped })
	if here < 0 || c.inspector.sysfs == "" || c.skipsFabric {
		return nil
	}
	ports, err := fabric.Read(c.inspector.sysfs)
	if err != nil {
		return nil
	}
	return []snapshot.Node{{Host: processes[here].Host, Time: time.Now(), Ports: ports}}
}

func (c *capture) pass(ctx context.Context, first, together bool) ([]snapshot.Process, error) {
	processes, errs := make([]snapshot.Process, len(c.members)), make([]error, len(c.members))
	var workers errgroup.Group
	var shared *moment
	if together {
		shared = newMoment(len(c.members))
	} else {
		workers.SetLimit(runtime.GOMAXPROCS(0))
	}
	for i := range c.members {
		workers.Go(func() error {
			c.members[i].turn = &turn{moment: shared}
			// A process that cannot be stopped must not hold up the others.
			defer c.members[i].turn.take(func() {})
			if ctx.Err() == nil {
				processes[i], errs[i] = c.read(ctx, &c.members[i])
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	if len(errs) == 0 {
		return nil, errors.New("the job has no processes")
	}
	if first && !slices.Contains(errs, nil) {
		return nil, errs[0]
	}
	return processes, nil
}

// read describes a process even if it fails.
func (c *capture) read(ctx context.Context, m *member) (snapshot.Process, error) {
	result, err := c.lookAt(ctx, m)
	if err != nil {
		result = snapshot.Process{Rank: mpi.Unknown, PID: m.Known.PID, Host: m.Known.Host, State: snapshot.Unreadable, Problems: []string{err.Error()}}
		if errors.Is(err, target.ErrGone) {
			result.State, result.Problems = snapshot.Exited, nil
		}
	}
	if !result.Rank.IsNumber() && m.Known.HasRank {
		result.Rank = mpi.Value(m.Known.Rank)
	}
	if result.Job == "" {
		result.Job = m.Known.Job
	}
	if result.JobSize == 0 {
		result.JobSize = m.Known.JobSize
	}
	return result, err
}

func (c *capture) lookAt(ctx context.Context, m *member) (result snapshot.Process, err error) {
	// Whatever one process holds, the others must still be read.
	defer func() {
		if cause := recover(); cause != nil {
			m.process, err = nil, fmt.Errorf("rankscope has failed on what this process holds. Please report that: %v\n%s", cause, debug.Stack())
		}
	}()
	if m.target == nil && m.Open == nil {
		return result, errors.New("the member has neither Target nor Open")
	}
	if m.target == nil {
		if m.target, err = m.Open(); err != nil {
			m.target = nil
			return result, err
		}
	}
	if closer, ok := m.target.(io.Closer); ok && m.Target == nil {
		defer func() {
			m.target, m.process = nil, nil
			_ = closer.Close()
		}()
	}
	_, runs := m.target.(target.Stopper)
	for retry := runs; ; retry = false {
		if m.process == nil {
			if m.process, err = c.inspector.Open(m.target); err != nil {
				return result, err
			}
		}
		if result, err = m.process.look(ctx, c.builder, m.turn); err != nil || !retry || !m.process.outdated() {
			return result, err
		}
		m.process = nil
	}
}

// outdated reports whether the process seems to have loaded a library since it was opened.
func (p *Process) outdated() bool {
	return slices.ContainsFunc(p.stacks, func(trace stack.Trace) bool {
		return len(trace.Frames) > 0 && trace.Frames[len(trace.Frames)-1].Module == nil
	})
}

// letRun waits until every thread has had the chance to act: it has used the
// processor, or it is asleep. An overloaded node can take long to give that.
func (c *capture) letRun(ctx context.Context) error {
	const least, poll, most = 80 * time.Millisecond, 20 * time.Millisecond, 3 * time.Second
	pending := c.members
	for start, pause := time.Now(), least; len(pending) > 0 && time.Since(start) < most; pause = poll {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		for len(pending) > 0 && pending[0].hasRun() {
			pending = pending[1:]
		}
	}
	return nil
}

func (m *member) hasRun() bool {
	host, ok := m.target.(target.Threads)
	if !ok || m.process == nil {
		return true
	}
	before := map[int]time.Duration{}
	for _, trace := range m.process.stacks {
		before[trace.Thread.ID] = trace.Thread.CPUTime
	}
	threads, _ := host.Threads()
	return !slices.ContainsFunc(threads, func(now target.Thread) bool {
		return now.Activity == target.Runnable && now.CPUTime-before[now.ID] < diagnose.ChanceToRun
	})
}
