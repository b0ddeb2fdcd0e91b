package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func threadsAt(nodes []*node) []*thread {
	var threads []*thread
	for _, n := range nodes {
		if n.thread != nil {
			threads = append(threads, n.thread)
		}
	}
	slices.SortFunc(threads, compareThreads)
	return threads
}

// explainStall blames the ends of the chains.
func (a *analysis) explainStall(blocked []*node, byKind map[endKind][]*node) {
	waiting := ""
	if len(blocked) > 0 {
		waiting = ", while " + subject(threadsAt(blocked), "waits", "wait")
	}
	blame := func(kind endKind) []*thread {
		threads := threadsAt(byKind[kind])
		for _, t := range threads {
			a.blameThread(t)
		}
		return threads
	}
	if threads := blame(endStopped); len(threads) > 0 {
		a.find(StoppedRank, subject(threads, "is", "are")+" stopped by a signal"+waiting,
			fmt.Sprintf("Resume it with `kill -CONT %d`.", threads[0].process.PID))
	}
	if threads := blame(endWorking); len(threads) > 0 {
		t := threads[0]
		summary := t.name() + " is " + t.where()
		if t.Doing != "" {
			summary += ", " + t.Doing
		}
		a.find(SlowRank, summary+likewise(threads)+waiting, "It may only be slow. If it stays there, the bug is in that code: see `rankscope stacks`.")
	}
	if threads := blame(endPolling); len(threads) > 0 {
		a.find(Polling, subject(threads, "polls", "poll")+threads[0].at()+" and no message moves"+waiting,
			"A loop that polls can still give up, so this is no proven deadlock. See what it polls for with `rankscope queues`.")
	}
	for _, kind := range []endKind{endInFlight, endOutside} {
		nodes := byKind[kind]
		if len(nodes) == 0 || kind == endInFlight && a.frozen {
			continue
		}
		for _, n := range nodes {
			if n.process != nil {
				a.blameProcess(n.process)
			}
		}
		if kind == endInFlight {
			a.find(Transport, "a message "+nodes[0].detail+" is on its way and does not arrive",
				"The calls match, so suspect the network or the transport rather than the program.")
		} else {
			a.find(SlowRank, subject(threadsAt(blocked), "waits", "wait")+", in the end, for "+nodes[0].detail, "What it waits for cannot be seen from here.")
		}
	}
}

// explainUnknown says what is missing for a verdict.
func (a *analysis) explainUnknown(byKind map[endKind][]*node) {
	if missing := a.snapshot.MissingRanks(); len(missing) > 0 {
		a.find(Incomplete, rankset.Named("rank", missing)+" could not be read, and may still act",
			"Give every rank: run `rankscope capture` on each node, and pass all the snapshots together.")
	} else if len(byKind[endMissing]) > 0 {
		a.find(Incomplete, "a process could not be read", "The warnings say why.")
	}
	opaque := byKind[endOpaque]
	if len(opaque) == 0 {
		return
	}
	n := opaque[0]
	reason := cmp.Or(n.detail, n.process.obstacle())
	if t := n.thread; t != nil {
		reason = cmp.Or(reason, a.snapshot.Stacks[t.Stack].Incomplete, "what it waits for there cannot be read")
		a.find(Incomplete, fmt.Sprintf("%s is %s%s: %s", t.name(), t.where(), likewise(threadsAt(opaque)), reason), "`rankscope stacks` shows where each rank is.")
		return
	}
	a.find(Incomplete, fmt.Sprintf("the state of %s cannot be judged: %s", n.process.name(), cmp.Or(reason, "it shows no threads")), "`rankscope queues` shows what could be read.")
}

// obstacle returns the first reason why part of a process's MPI state is not known.
func (p *process) obstacle() string {
	if p.MPI == nil {
		return ""
	}
	reason := p.MPI.Reason
	for i := range p.MPI.Communicators {
		comm := &p.MPI.Communicators[i]
		for _, queue := range []*snapshot.Queue{&comm.Receives, &comm.Sends, &comm.Unexpected} {
			reason = cmp.Or(reason, queue.Reason)
		}
	}
	return reason
}
