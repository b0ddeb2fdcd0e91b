package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A loop can give up, so a thread that polls can always act, and nothing here is part of a deadlock. Its node is a
// sink, whose needs only say whom a stall is blamed on.

// pollWait is what a thread polls for. The operations are in the thread's awaits.
type pollWait struct {
	// calls are the names of its tests.
	calls []string
	// guessed says that the arguments of a test are not known, so that all which is pending counts.
	guessed bool
	// anyOne says that one of the operations is enough.
	anyOne bool
	// peers are the ranks that it needs beyond those of the operations.
	peers []mpi.Value
}

// sinkInTest classifies a thread that the last pass has caught in a test.
func (t *thread) sinkInTest() sinkKind {
	if t.testsWhileWorking() {
		return sinkWorking
	}
	return sinkPolling
}

// isBetweenTests reports a thread that polls, and is now elsewhere in its loop: in a sleep, a wait with a time limit,
// or a lock that it is about to get.
func (t *thread) isBetweenTests() bool {
	if !t.runsOwnCode() || t.latestPoll() == nil || !t.polls() {
		return false
	}
	if !t.localWait().WaitsInProcess() {
		return true
	}
	isSleep := t.Wait != nil && t.Wait.Timed && t.Wait.Kind != snapshot.GIL
	return isSleep || (len(t.process.earlier) > 0 && t.unchangedPasses() == 0)
}

// connectPollers needs the senders, and the sinks of all threads.
func (b *builder) connectPollers() {
	for t := range b.threads {
		if t.node.sink == sinkPolling && t.polls() {
			b.connectPoller(t)
		}
	}
	for i := range b.processes {
		b.processes[i].leaveSendingToPoller()
	}
}

func (b *builder) connectPoller(t *thread) {
	tests := t.tests()
	if len(tests) == 0 {
		return
	}
	t.poll = &pollWait{}
	var needs []*node
	for i := range tests {
		if !slices.Contains(t.poll.calls, tests[i].Call) {
			t.poll.calls = append(t.poll.calls, tests[i].Call)
		}
		if need := b.successOfTest(t, &tests[i]); need != nil {
			needs = append(needs, need)
		}
	}
	t.poll.anyOne = t.poll.anyOne || len(needs) > 1
	if len(needs) > 0 {
		t.node.needs = []*node{b.anyOf(needs)}
	}
}

// tests are those of the thread's loop, or else those in which the passes have caught it.
func (t *thread) tests() []mpi.Test {
	latest := t.latestPoll()
	switch {
	case latest == nil:
		return nil
	case latest.Work != "":
		return latest.Tests
	}
	var tests []mpi.Test
	for was := range t.history {
		if was.Poll != nil {
			tests = appendNewTests(tests, was.Poll.Tests)
		}
	}
	return tests
}

// appendNewTests takes a test without arguments to be the same as any other of its call.
func appendNewTests(tests, more []mpi.Test) []mpi.Test {
	for _, test := range more {
		i := slices.IndexFunc(tests, func(known mpi.Test) bool { return known.Call == test.Call })
		isNew := !slices.ContainsFunc(tests, func(known mpi.Test) bool { return sameTest(known, test) })
		switch {
		case i < 0:
			tests = append(tests, test)
		case hasArguments(&test) && !hasArguments(&tests[i]):
			tests[i] = test
		case hasArguments(&test) && isNew:
			tests = append(tests, test)
		}
	}
	return tests
}

func hasArguments(test *mpi.Test) bool {
	return test.Awaits != nil || test.Source != mpi.Unknown
}

func sameTest(a, b mpi.Test) bool {
	if a.Awaits != nil && b.Awaits != nil {
		return a.Call == b.Call && slices.Equal(a.Awaits.Requests, b.Awaits.Requests)
	}
	return a == b
}

// successOfTest gives nil for a test that has nothing to wait for.
func (b *builder) successOfTest(t *thread, test *mpi.Test) *node {
	facts := calls.Lookup(test.Call)
	switch {
	case facts.Source.Present():
		return b.successOfProbe(t, test)
	case facts.Handle.Kind == calls.Window:
		return b.endOfExposure(t, t.process.communicatorByID(test.Communicator))
	case test.Awaits == nil:
		return b.anyPendingRequest(t)
	case len(test.Awaits.Requests)+test.Awaits.Others == 0:
		return nil
	}
	t.poll.anyOne = t.poll.anyOne || test.Awaits.Any
	t.poll.peers = append(t.poll.peers, test.Awaits.Peers...)
	return b.completionOfRequests(t, t.process, *test.Awaits)
}

// anyPendingRequest is for a test whose requests are not known.
func (b *builder) anyPendingRequest(t *thread) *node {
	if t.poll.guessed {
		return nil
	}
	t.poll.guessed = true
	t.poll.anyOne = true
	pending := mpi.Awaited{Any: true}
	for op := range operationsOf(t.process.sample()) {
		if op.Open() && op.Kind != mpi.Probe && !op.Internal && !op.Freed {
			pending.Requests = append(pending.Requests, op.Request)
		}
	}
	for _, comm := range t.process.Communicators() {
		for _, started := range comm.Collectives {
			pending.Requests = append(pending.Requests, started.Request)
		}
	}
	if len(pending.Requests) == 0 {
		return b.lateRanks()
	}
	return b.completionOfRequests(t, t.process, pending)
}

// successOfProbe makes up the operation that a probe has only while it runs.
func (b *builder) successOfProbe(t *thread, test *mpi.Test) *node {
	comm := t.process.communicatorByID(test.Communicator)
	if comm == nil {
		comm = b.probedCommunicator(t.process)
	}
	if comm == nil {
		t.poll.guessed = true
		return b.lateRanks()
	}
	probe := operation{comm: comm, Operation: &mpi.Operation{
		Envelope: mpi.Envelope{Peer: test.Source, PeerWorld: test.Source, Tag: test.Tag, Bytes: mpi.Unknown},
		Kind:     mpi.Probe,
		Status:   mpi.Pending,
		Sequence: mpi.Unknown,
	}}
	if test.Source.IsNumber() {
		probe.PeerWorld = b.peersOf(comm).WorldRank(test.Source)
	}
	t.poll.guessed = t.poll.guessed || test.Source == mpi.Unknown
	t.awaits = append(t.awaits, probe)
	if _, found := probe.matchOn(comm); found {
		// The loop has seen this message, and wants something else.
		return nil
	}
	return b.receiveCompletion(t.process, probe)
}

// probedCommunicator is the only one whose count of probes moves, or else the only one with other members. It may give
// nil.
func (j *job) probedCommunicator(p *process) *snapshot.Communicator {
	var counting, shared []*snapshot.Communicator
	comms := p.Communicators()
	for i := range comms {
		comm := &comms[i]
		if j.peersOf(comm).Size() > 1 || comm.Remote != snapshot.NoGroup {
			shared = append(shared, comm)
		}
		if p.hasPostedOn(comm) {
			counting = append(counting, comm)
		}
	}
	switch {
	case len(counting) == 1:
		return counting[0]
	case len(shared) == 1:
		return shared[0]
	default:
		return nil
	}
}

func (p *process) hasPostedOn(comm *snapshot.Communicator) bool {
	if len(p.earlier) == 0 {
		return false
	}
	return slices.ContainsFunc(p.earlier[0].Communicators(), func(was snapshot.Communicator) bool {
		return was.ID == comm.ID && was.Posted != comm.Posted
	})
}

// communicatorByID may give nil.
func (p *process) communicatorByID(id string) *snapshot.Communicator {
	comms := p.Communicators()
	for i := range comms {
		if id != "" && comms[i].ID == id {
			return &comms[i]
		}
	}
	return nil
}

// endOfExposure is for MPI_Win_test. The communicator may be nil.
func (b *builder) endOfExposure(t *thread, comm *snapshot.Communicator) *node {
	if comm == nil || comm.Window == nil || !comm.Window.Known {
		t.poll.guessed = true
		return b.lateRanks()
	}
	if comm.Window.Service != nil {
		return b.servedTest(t, comm)
	}
	// Only the number of origins that have completed is kept.
	wait := peerWait{purpose: toCompleteEpoch, anyOne: comm.Window.Completed > 0}
	return b.awaitMembers(t, comm, wait, func(member windowMember) bool {
		return comm.Window.Exposure.Contains(member.world)
	})
}

// leaveSendingToPoller is for a level of thread support at which only one thread calls MPI. That one is the poller,
// whether or not it was caught inside. Under MPI_THREAD_SERIALIZED, any other can call between two tests.
func (p *process) leaveSendingToPoller() {
	i := slices.IndexFunc(p.threads, func(t thread) bool { return t.poll != nil })
	if i < 0 || p.MPI == nil || len(p.sender.needs) == 0 {
		return
	}
	poller := &p.threads[i]
	if p.hasThread(func(t *thread) bool { return t != poller && (t.Call != nil || t.poll != nil) }) {
		return
	}
	p.sender.needs = []*node{poller.node}
	if level := p.MPI.Info.ThreadLevel; level == mpi.ThreadSingle || level == mpi.ThreadFunneled {
		return
	}
	for n := range p.threads {
		if n != i {
			p.sender.needs = append(p.sender.needs, p.threads[n].node)
		}
	}
}
