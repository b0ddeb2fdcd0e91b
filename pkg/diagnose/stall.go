package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func threadsAt(nodes []*node) []*thread {
	threads := make([]*thread, 0, len(nodes))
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
	a.explainSelfLocks(threadsAt(blocked))
	if threads := blame(endWorking); len(threads) > 0 {
		a.explainSlow(threads, threadsAt(blocked))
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
			advice := "No call that was read holds it up, so suspect the network or the transport before the program."
			if slices.ContainsFunc(threadsAt(blocked), func(t *thread) bool { return t.unproven }) {
				advice += " With this library, a message that MPI_Mprobe has taken and nothing receives looks the same."
			}
			a.find(Transport, "a message "+nodes[0].detail+" is on its way and does not arrive"+a.fabricEvidence(), advice)
		} else {
			slow := SlowRank
			if blocked[0].thread.local {
				slow = SlowThread
			}
			a.find(slow, subject(threadsAt(blocked), "waits", "wait")+", in the end, for "+nodes[0].detail, "What it waits for cannot be seen from here.")
		}
	}
}

// explainSelfLocks covers locks that only a stranger to them could still release.
func (a *analysis) explainSelfLocks(blocked []*thread) {
	for _, t := range having(blocked, (*thread).holdsOwnLock) {
		a.blameThread(t)
	}
	a.explainLoners(having(blocked, (*thread).holdsOwnLock))
}

// explainQueued is for waits that lead only to each other, and to tasks that no thread takes up.
func (a *analysis) explainQueued(blocked []*thread) {
	if a.explainSelfLocks(blocked); len(a.report.Findings) > 0 {
		return
	}
	kept := withoutBystanders(blocked)
	for _, t := range kept {
		a.blameThread(t)
	}
	a.find(SlowThread, fmt.Sprintf("%s waits %s for %s, and queued tasks are not run", kept[0].name(), kept[0].where(), kept[0].Doing),
		"`rankscope threads` shows the tasks, and what holds them.")
}

// explainSlow tells a rank that other ranks wait for from a thread that its own process waits for.
func (a *analysis) explainSlow(slow, blocked []*thread) {
	describe := func(t *thread) string {
		if t.Doing == "" {
			return t.name() + " is " + t.where()
		}
		return t.name() + " is " + t.where() + ", " + t.Doing
	}
	const advice = "It may only be slow. If it stays there, the bug is in that code: see `rankscope stacks`."
	if remote := having(blocked, func(t *thread) bool { return !t.local }); len(remote) > 0 {
		a.find(SlowRank, describe(slow[0])+likewise(slow)+", while "+subject(remote, "waits", "wait"), advice)
	}
	teams := map[*process][]*thread{}
	for _, t := range having(blocked, func(t *thread) bool { return t.local }) {
		teams[t.process] = append(teams[t.process], t)
	}
	if late := having(slow, func(t *thread) bool { return teams[t.process] != nil }); len(late) > 0 {
		waiting := teams[late[0].process]
		summary := describe(late[0]) + likewise(late) + ", while " + threadSubject(waiting, "waits", "wait")
		if !slices.ContainsFunc(waiting, func(t *thread) bool { return t.where() != waiting[0].where() }) {
			summary += " " + waiting[0].where()
		}
		a.find(SlowThread, summary, advice)
	} else if len(blocked) == 0 {
		a.find(SlowThread, describe(slow[0])+likewise(slow), "No thread of the process is left to change that variable, but a signal or another process still could.")
	}
}

// explainUnknown says what is missing for a verdict.
func (a *analysis) explainUnknown(byKind map[endKind][]*node) {
	if missing := a.snapshot.MissingRanks(); len(missing) > 0 {
		a.find(Incomplete, rankset.Named("rank", missing)+" could not be read, and may still act",
			"Every node must be read: use --slurm or --hosts, or run `rankscope capture` on each and pass the snapshots together.")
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
	command := "queues"
	if n.process.MPI == nil {
		command = "threads"
	}
	a.find(Incomplete, fmt.Sprintf("the state of %s cannot be judged: %s", n.process.name(), cmp.Or(reason, "it shows no threads")),
		"`rankscope "+command+"` shows what could be read.")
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
