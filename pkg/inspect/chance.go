package inspect

// This file gives each thread the chance to act between two passes. Only then does its standing still prove anything.

import (
	"context"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// letRun waits until every thread has had the chance to act: it has used the
// processor, or it is asleep. An overloaded node can take long to give that.
func (c *capture) letRun(ctx context.Context) error {
	const (
		shortest = 80 * time.Millisecond
		poll     = 20 * time.Millisecond
		longest  = 3 * time.Second
	)
	start := time.Now()
	pause := shortest
	if c.onlyConfirmationIsLeft() {
		pause = poll
	}
	pending := c.everyMember()
	for len(pending) > 0 && time.Since(start) < longest {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		pause = poll
		for len(pending) > 0 && pending[0].hadChanceToRun() {
			pending = pending[1:]
		}
	}
	return nil
}

// onlyConfirmationIsLeft reports whether two passes have shown every thread waiting in MPI, with nothing in the queues
// of its transports. The passes that follow are to catch what was between two queues, which takes no long pause.
func (c *capture) onlyConfirmationIsLeft() bool {
	const enough = 2
	passes := c.builder.Snapshot().Passes
	mayAct := func(thread snapshot.Thread) bool {
		return !thread.Helper && (thread.Call == nil || thread.Call.State != mpi.CallWaiting)
	}
	mayMove := func(p snapshot.Process) bool {
		return p.MPI == nil || !p.MPI.Info.Drained || slices.ContainsFunc(p.Threads, mayAct)
	}
	return len(passes) >= enough && !slices.ContainsFunc(passes[len(passes)-enough:], func(pass snapshot.Pass) bool {
		return slices.ContainsFunc(pass.Processes, mayMove)
	})
}

// hadChanceToRun reports whether each thread has used the processor since the last sample, or does not want it.
// It also notes which threads sleep, for markJustWoken.
func (m *member) hadChanceToRun() bool {
	source, ok := m.target.(target.Threads)
	if !ok || m.process == nil || m.gone != nil {
		return true
	}
	usedBefore := map[int]time.Duration{}
	for _, trace := range m.process.stacks {
		usedBefore[trace.Thread.ID] = trace.Thread.CPUTime
	}
	isKeptWaiting := func(thread target.Thread) bool {
		// One that has been stopped since, by a signal, a freezer or another tracer, may soon go on.
		wantsToRun := thread.Activity == target.Runnable || thread.Activity == target.Stopped && m.wasLive
		return wantsToRun && thread.CPUTime-usedBefore[thread.ID] < diagnose.ChanceToRun
	}
	// The next pass reports a process whose threads cannot be listed.
	threads, _ := source.Threads()
	m.noteSleepers(threads)
	return !slices.ContainsFunc(threads, isKeptWaiting)
}

func (m *member) noteSleepers(threads []target.Thread) {
	if m.seenAsleep == nil {
		m.seenAsleep = map[int]bool{}
	}
	for _, thread := range threads {
		if thread.Activity == target.Sleeping {
			m.seenAsleep[thread.ID] = true
		}
	}
}

// markJustWoken marks the runnable threads of a new sample that were seen asleep since the last one.
// A wait that naps uses hardly any processor time.
// Without the mark, a sample that catches it between two naps would take it for one that has not run.
func (m *member) markJustWoken(threads []snapshot.Thread) {
	for i := range threads {
		thread := &threads[i]
		thread.JustWoke = thread.Activity == target.Runnable && m.seenAsleep[thread.ID]
	}
	clear(m.seenAsleep)
}
