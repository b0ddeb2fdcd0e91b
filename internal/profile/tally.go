// Package profile counts where a job spends its time, and says what makes it slow. It does no I/O.
//
// A [Tally] turns passes into a [snapshot.Profile]. [Explain] compares its ranks: by their waits (awaited.go, slow.go),
// and by what the kernel has given them (resources.go).
package profile

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// mostStacks bounds the memory of a long watch.
const mostStacks = 100_000

// Tally sums up passes over one job. The zero value is ready.
type Tally struct {
	looks     int
	stacks    snapshot.Builder
	processes []*processTally
	byKey     map[processKey]*processTally
}

type processKey struct {
	host string
	pid  int
}

type processTally struct {
	snapshot.Profiled
	// positions has the index of each entry of Samples, which is its key without a count.
	positions map[snapshot.StackCount]int
	// awaitedAt has the index of each entry of Awaited, by its key.
	awaitedAt map[string]int
	lastLoad  *snapshot.ProcessLoad
}

// Add takes in the last pass of a snapshot.
func (t *Tally) Add(look *snapshot.Snapshot) {
	t.looks++
	indexes := map[int]int{}
	groups := groupKeys{}
	processes := look.Latest()
	for i := range processes {
		p := &processes[i]
		if len(p.Threads) == 0 {
			continue
		}
		tally := t.tallyOf(p)
		tally.Looks++
		for n := range p.Threads {
			if thread := &p.Threads[n]; !thread.Helper {
				tally.addSample(t.placeOf(look, p, thread, indexes))
			}
		}
		switch {
		case p.State == snapshot.Stopped:
			tally.Stopped++
		case waits(look, p):
			tally.Waiting++
			tally.addAwaited(groups.awaitedBy(look, p))
		}
		tally.addLoad(p.Load)
	}
}

func (t *Tally) tallyOf(p *snapshot.Process) *processTally {
	key := processKey{host: p.Host, pid: p.PID}
	if t.byKey == nil {
		t.byKey = map[processKey]*processTally{}
	}
	if t.byKey[key] == nil {
		t.byKey[key] = &processTally{
			Profiled:  snapshot.Profiled{Host: p.Host, PID: p.PID},
			positions: map[snapshot.StackCount]int{},
			awaitedAt: map[string]int{},
		}
		t.processes = append(t.processes, t.byKey[key])
	}
	return t.byKey[key]
}

// placeOf takes the indexes that the look's stacks have been given so far.
func (t *Tally) placeOf(
	look *snapshot.Snapshot, p *snapshot.Process, thread *snapshot.Thread, indexes map[int]int,
) snapshot.StackCount {
	index, isKnown := indexes[thread.Stack]
	if !isKnown {
		index = t.indexOf(look.Stacks[thread.Stack])
		indexes[thread.Stack] = index
	}
	place := snapshot.StackCount{Stack: index, Logical: index}
	if thread.Opener != nil {
		place.Logical = t.indexOf(look.LogicalStack(p, thread))
	}
	if thread.Call != nil {
		place.Call = thread.Call.Name
	}
	return place
}

// indexOf drops the offsets, by which nearly all samples of a busy thread differ. A caller without a name keeps its
// own, which is all that tells it from others.
func (t *Tally) indexOf(stack snapshot.Stack) int {
	if len(t.stacks.Snapshot().Stacks) >= mostStacks {
		later := snapshot.Frame{Site: snapshot.Site{Function: "(later stacks)"}}
		return t.stacks.Stack(snapshot.Stack{Frames: []snapshot.Frame{later}})
	}
	stack.Frames = slices.Clone(stack.Frames)
	for i := range stack.Frames {
		if frame := &stack.Frames[i]; i == 0 || frame.Function != "" {
			frame.Offset = 0
		}
	}
	// These have addresses in their words.
	stack.User = nil
	if stack.Incomplete != "" {
		stack.Incomplete = "the stack could not be unwound"
	}
	return t.stacks.Stack(stack)
}

func (p *processTally) addSample(place snapshot.StackCount) {
	position, isKnown := p.positions[place]
	if !isKnown {
		position = len(p.Samples)
		p.positions[place] = position
		p.Samples = append(p.Samples, place)
	}
	p.Samples[position].Count++
}

// waits reports whether a process is in a call that other ranks take part in, while none of its threads computes.
func waits(look *snapshot.Snapshot, p *snapshot.Process) bool {
	isInCall := false
	for i := range p.Threads {
		thread := &p.Threads[i]
		frames := look.Stacks[thread.Stack].Frames
		switch {
		case thread.Helper:
		case thread.Distributed != nil, isWaitingCall(thread.Call), waitsByPolling(thread.Poll):
			isInCall = true
		case thread.Activity == target.Runnable && len(frames) > 0 && !frames[0].InOpenMP:
			return false
		}
	}
	return isInCall
}

func isWaitingCall(call *mpi.Call) bool {
	return call != nil && call.State != mpi.CallInCallback && isCommunication(call.Name)
}

// waitsByPolling reports a loop of tests that sleeps or does no other work. The poll may be nil.
func waitsByPolling(poll *mpi.Poll) bool {
	return poll != nil && (poll.Sleeps || poll.Work == mpi.NoWork)
}

// isCommunication takes the name of an MPI call. It errs towards true, since only a few kinds are the rank's own work.
func isCommunication(name string) bool {
	call := calls.Lookup(name)
	return !call.IsLocal() && (!call.IsOnFile() || call.InvolvesOthers())
}

// addLoad adds the change since the last counters. Most passes have none, and give nil.
func (p *processTally) addLoad(load *snapshot.ProcessLoad) {
	if load == nil {
		return
	}
	last := p.lastLoad
	p.lastLoad = load
	p.SwappedBytes = max(p.SwappedBytes, load.SwappedBytes)
	if last == nil {
		return
	}
	p.Span += load.Time.Sub(last.Time)
	p.MajorFaults += load.MajorFaults - min(last.MajorFaults, load.MajorFaults)
	before := map[int]snapshot.CoreUse{}
	for _, thread := range last.Threads {
		before[thread.ID] = thread.CoreUse
	}
	for _, thread := range load.Threads {
		if earlier, isKnown := before[thread.ID]; isKnown {
			use := p.useOf(thread.Cores)
			use.Ran += max(thread.Ran-earlier.Ran, 0)
			use.Queued += max(thread.Queued-earlier.Queued, 0)
		}
	}
}

func (p *processTally) useOf(cores string) *snapshot.CoreUse {
	i := slices.IndexFunc(p.Cores, func(use snapshot.CoreUse) bool { return use.Cores == cores })
	if i < 0 {
		i = len(p.Cores)
		p.Cores = append(p.Cores, snapshot.CoreUse{Cores: cores})
	}
	return &p.Cores[i]
}

// Profile gives the sum so far, which stands for some time. It is valid until the next pass is added.
func (t *Tally) Profile(duration time.Duration) *snapshot.Profile {
	profile := &snapshot.Profile{Duration: duration, Looks: t.looks, Stacks: t.stacks.Snapshot().Stacks}
	for _, process := range t.processes {
		profile.Processes = append(profile.Processes, process.Profiled)
	}
	return profile
}

// OfLastPass is the profile of a job that was read once.
func OfLastPass(s *snapshot.Snapshot) *snapshot.Profile {
	var tally Tally
	tally.Add(s)
	return tally.Profile(0)
}
