package inspect

import (
	"context"
	"slices"

	"github.com/rankscope/rankscope/internal/syscalls"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Look takes one pass over a job. That shows its queues and stacks, but cannot
// show that a live job stands still. It fails only if no process can be read.
func (in *Inspector) Look(ctx context.Context, members []Member) (*snapshot.Snapshot, error) {
	c := in.newCapture(members)
	if err := c.addFirstPass(ctx); err != nil {
		return nil, err
	}
	return c.snapshot(), nil
}

// LookAgain is [Inspector.Look] once every thread has had the chance to run. A
// pass that is to follow one taken elsewhere needs that.
func (in *Inspector) LookAgain(ctx context.Context, members []Member) (*snapshot.Snapshot, error) {
	// The first pass only notes how much each thread has run so far.
	const mostPasses = 2
	taken, err := in.newCapture(members).untilSettled(ctx, mostPasses, diagnose.Explain)
	if err != nil {
		return nil, err
	}
	taken.Passes = taken.Passes[len(taken.Passes)-1:]
	return taken, nil
}

// Capture takes as many passes as a verdict needs: one for cores and stopped
// jobs, two for a job that is running or plainly deadlocked, and a few more,
// within about half a second, for any other. A deadlock that no counter confirms
// gets one more, with all processes stopped at once.
func (in *Inspector) Capture(ctx context.Context, members []Member) (*snapshot.Snapshot, error) {
	const mostPasses = 6
	return in.newCapture(members).untilSettled(ctx, mostPasses, diagnose.Explain)
}

// capture is a snapshot that is being taken.
type capture struct {
	inspector *Inspector
	members   []*member
	builder   *snapshot.Builder
	// readsNetwork is set only for passes that are to give a verdict, because sockets are slow to read.
	readsNetwork bool
	objects      syscalls.Resolver
	// children are those that the last pass has chosen to read.
	children []*member
}

func (in *Inspector) newCapture(members []Member) *capture {
	c := &capture{inspector: in, builder: &snapshot.Builder{}}
	for _, given := range members {
		c.members = append(c.members, &member{Member: given, inspector: in, target: given.Target})
	}
	return c
}

// judge gives the verdict on the passes so far.
type judge func(*snapshot.Snapshot) *diagnose.Report

// untilSettled takes up to mostPasses, which is at least 2, and perhaps one with all processes stopped.
func (c *capture) untilSettled(ctx context.Context, mostPasses int, explain judge) (*snapshot.Snapshot, error) {
	c.readsNetwork = true
	if err := c.addFirstPass(ctx); err != nil {
		return nil, err
	}
	var report *diagnose.Report
	for passes := 1; passes < mostPasses && c.canChange(); passes++ {
		if passes == mostPasses-1 {
			c.letPollersWake(ctx, report)
		}
		if err := c.addLaterPass(ctx, c.sampleSeparately); err != nil {
			return nil, err
		}
		report = explain(c.snapshot())
		if report.Settled() {
			return c.snapshot(), nil
		}
	}
	// Processes that are read one by one can show a cycle that never existed. No counter has ruled that out.
	if c.canChange() && report.Verdict == diagnose.Deadlock {
		if err := c.addLaterPass(ctx, c.sampleAllStopped); err != nil {
			return nil, err
		}
	}
	return c.snapshot(), nil
}

// canChange reports whether the last pass has found any process running.
func (c *capture) canChange() bool {
	return slices.ContainsFunc(c.builder.Snapshot().Latest(), func(p snapshot.Process) bool {
		return p.State == snapshot.Live
	})
}

// addFirstPass fails if no process can be read. A later pass does not, because the job may have ended.
func (c *capture) addFirstPass(ctx context.Context) error {
	processes, err := c.sampleRequiringOne(ctx)
	if err != nil {
		return err
	}
	return c.addPass(ctx, processes)
}

func (c *capture) addLaterPass(ctx context.Context, sample func(context.Context) (pass, error)) error {
	c.watchSleepers()
	if err := c.letRun(ctx); err != nil {
		return err
	}
	taken, err := sample(ctx)
	if err != nil {
		return err
	}
	return c.addPass(ctx, taken.processes)
}

// addPass adds what lies around the processes, which parallel the members and run again.
func (c *capture) addPass(ctx context.Context, processes []snapshot.Process) error {
	c.findOwnersOfSharedLocks(processes)
	c.readObjects(processes)
	c.readNetwork(processes)
	readLaunchers(processes)
	children, err := c.readChildren(ctx, processes)
	if err != nil {
		return err
	}
	if err := c.builder.AddPass(processes, c.readFabric(processes)...); err != nil {
		return err
	}
	c.builder.SetChildren(children)
	return nil
}

// snapshot returns the passes so far.
func (c *capture) snapshot() *snapshot.Snapshot {
	taken := c.builder.Snapshot()
	taken.Arch = commonArch(c.members)
	return taken
}
