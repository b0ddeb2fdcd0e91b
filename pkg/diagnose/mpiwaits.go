package diagnose

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// connectCall gives a thread inside MPI its release condition.
func (a *analysis) connectCall(t *thread) {
	call := t.Call
	switch {
	case call.State == mpi.CallInCallback:
		t.release(endWorking)
	case call.State == mpi.CallPolling:
		t.release(endPolling)
	case call.State == mpi.CallBusy:
		t.release(endMoving)
	case call.Inner == "MPI_Finalize" && call.State != mpi.CallWaiting && t.process.MPI != nil && t.process.MPI.Info.Phase == mpi.Finalizing:
		t.finalizing = true
		t.node.needs = []*node{a.everyoneFinalizes()}
	case call.State != mpi.CallWaiting, !strings.HasPrefix(call.Inner, "MPI_Wait") && call.Awaits.Freed > 0,
		len(call.Awaits.Requests) == 0 && synchronizes(call.Inner):
		a.connectOpaque(t)
	default:
		t.node.needs = []*node{a.awaited(t, t.process, call.Awaits)}
		if !a.stayedInCall(t) {
			t.release(endMoving)
		} else if t.unproven && !a.frozen {
			a.demandStillness(t)
		}
	}
}

// demandStillness is for a wait on messages that nothing counts. One may be on
// its way at any moment, so only many equal looks show that none is.
func (a *analysis) demandStillness(t *thread) {
	numbered := !slices.ContainsFunc(t.awaits, func(op operation) bool { return !op.Sequence.IsNumber() })
	switch unchanged := t.unchangedLooks(); {
	case unchanged < min(len(t.process.earlier), allLooks) || t.process.progressed():
		t.release(endMoving)
	case a.apart:
		t.release(endOpaque)
		t.node.detail = readApart
	case !numbered && t.process.MPI.Info.Activity == 0:
		// The same call twice proves nothing.
		t.release(endOpaque)
		t.node.detail = "this build has no known count of completed requests, so a healthy loop would look the same. Run `rankscope layout learn`"
	case unchanged+1 < stillLooks:
		t.node.needs[0] = a.soft(t.node.needs[0])
	}
}

func (a *analysis) everyoneFinalizes() *node {
	if a.finalizeAll == nil {
		a.finalizeAll = a.add(node{})
		for rank := range a.byRank {
			p := a.byRank[rank]
			if p == nil || p.State != snapshot.Exited && (p.MPI == nil || p.MPI.Info.Phase != mpi.Finalizing && p.MPI.Info.Phase != mpi.Finalized) {
				a.finalizeAll.needs = append(a.finalizeAll.needs, a.sender(mpi.Value(rank)))
			}
		}
	}
	return a.finalizeAll
}

func (a *analysis) end(kind endKind, p *process, detail string) *node {
	return a.add(node{free: true, end: kind, process: p, detail: detail})
}

// sender holds if a world rank can start new communication.
func (a *analysis) sender(rank mpi.Value) *node {
	if p := a.rank(rank); p != nil {
		return p.sender
	}
	if a.missingRanks[rank] == nil {
		if a.missingRanks[rank] = a.end(endMissing, nil, ""); !rank.IsNumber() {
			a.missingRanks[rank].end, a.missingRanks[rank].detail = endOutside, "a process outside this job"
		}
	}
	return a.missingRanks[rank]
}

func (p *process) index() {
	if p.operations.look != nil {
		return
	}
	p.operations.look = p.Process.Process
	for c := range p.Communicators() {
		comm := &p.MPI.Communicators[c]
		for _, collective := range comm.Collectives {
			if p.collectives == nil {
				p.collectives = map[target.Address]*nonblocking{}
			}
			p.collectives[collective.Request] = &nonblocking{Collective: collective, comm: comm}
		}
	}
}

// awaited is the condition for a set of a process's requests to complete. The
// thread, if there is one, gets a note of them.
func (a *analysis) awaited(t *thread, p *process, awaits mpi.Awaited) *node {
	p.index()
	needs := make([]*node, 0, len(awaits.Requests))
	if t != nil {
		t.awaits = slices.Grow(t.awaits, len(awaits.Requests))
	}
	for _, address := range awaits.Requests {
		if op, ok := p.operations.find(address); ok {
			needs = append(needs, a.completion(t, p, op))
		} else if collective := p.collectives[address]; collective != nil {
			needs = append(needs, a.step(t, p, collective))
		} else {
			needs = append(needs, a.end(endOpaque, p, "a request that could not be read"))
		}
	}
	if awaits.Others > 0 {
		needs = append(needs, a.end(endOutside, p, "a request that is no message: file I/O, one-sided access or a generalized request"))
	}
	if awaits.Freed > 0 {
		// Only another thread, by using the request anew, can complete it.
		needs = append(needs, a.anyThread(p))
	}
	if len(needs) == 0 {
		return a.end(endMoving, p, "")
	}
	return a.combine(awaits.Any, needs)
}

// step is the condition for a nonblocking collective to get one step further.
func (a *analysis) step(t *thread, p *process, collective *nonblocking) *node {
	if t != nil {
		t.started = append(t.started, collective)
		// Its steps are operations, unless the snapshot is damaged.
		steps := collective.Awaits
		steps.Requests = slices.DeleteFunc(slices.Clone(steps.Requests), func(r target.Address) bool { return p.collectives[r] != nil })
		return a.awaited(t, p, steps)
	}
	if collective.node == nil {
		collective.node = a.add(node{})
		collective.node.needs = []*node{a.awaited(nil, p, collective.Awaits)}
	}
	return collective.node
}

// backgroundOf holds if a process's library can send by itself: nonblocking
// collectives and chained requests advance while the application waits for
// something else.
func (a *analysis) backgroundOf(p *process) *node {
	if p.background != nil {
		return p.background
	}
	p.index()
	p.background = a.add(node{any: true, needs: []*node{p.sender}})
	if p.MPI != nil && p.MPI.State != snapshot.Complete {
		p.background.needs = append(p.background.needs, a.end(endOpaque, p, p.MPI.Reason))
	}
	for c := range p.Communicators() {
		comm := &p.MPI.Communicators[c]
		for _, collective := range comm.Collectives {
			p.background.needs = append(p.background.needs, a.step(nil, p, p.collectives[collective.Request]))
		}
		for _, items := range [][]mpi.Operation{comm.Sends.Items, comm.Receives.Items} {
			for i := range items {
				if items[i].Chained && items[i].Open() {
					p.background.needs = append(p.background.needs, a.completion(nil, p, operation{&items[i], comm}))
				}
			}
		}
	}
	return p.background
}

// peer holds if a world rank can post the other half of an operation.
func (a *analysis) peer(op operation, rank mpi.Value) *node {
	if p := a.rank(rank); p != nil && op.Internal {
		return a.backgroundOf(p)
	}
	return a.sender(rank)
}

// anyMember is one node for all the wildcards on a group, which keeps the graph linear.
func (a *analysis) anyMember(op operation) *node {
	group := op.comm.Peers()
	key := 2 * group
	if op.Internal {
		key++
	}
	if a.wildcards[key] == nil {
		members := a.add(node{any: true})
		a.wildcards[key] = members
		for _, rank := range a.snapshot.Groups[group].Members() {
			members.needs = append(members.needs, a.peer(op, rank))
		}
	}
	return a.wildcards[key]
}
