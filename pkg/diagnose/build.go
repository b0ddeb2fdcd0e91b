package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// waitGraph is the wait-for graph of a job, with those of its parts that many threads share.
type waitGraph struct {
	graph
	// collectives are those that threads wait in, but for MPI_Init.
	collectives []*collective
	// wildcards has one node for all the wildcard receives on a group, which keeps the graph linear.
	wildcards map[wildcardKey]*node
	// allFinalizing is the condition that every rank of a world, and all that it is connected to, enter MPI_Finalize.
	// It has only the worlds in which a thread waits there.
	allFinalizing map[*world]*node
	// processWaiters are the threads that wait for processes outside MPI, and escapes what else could end their waits.
	processWaiters []*thread
	escapes        []escape
}

// builder gives each thread its release condition. Its one rule is to prove, not presume: a thread gets needs only on
// evidence that it waits for them, and otherwise becomes a sink.
type builder struct {
	*job
	*waitGraph

	// These hold what many threads would otherwise work out anew.
	missingRanks     map[mpi.Value]*node
	allPeersCount    map[snapshot.Key]bool
	unknownReceivers map[unknownReceiverKey]*node
	threadsByHost    map[hostThread]*thread
	hasLateThread    *bool
	backlogs         *backlogs
	byArguments      argumentWaits
	unseen           unseenWaits
	served           servedWindows
}

func buildGraph(j *job) *waitGraph {
	b := &builder{
		job:              j,
		waitGraph:        &waitGraph{wildcards: map[wildcardKey]*node{}, allFinalizing: map[*world]*node{}},
		missingRanks:     map[mpi.Value]*node{},
		allPeersCount:    map[snapshot.Key]bool{},
		unknownReceivers: map[unknownReceiverKey]*node{},
	}
	for p := range b.processesAndChildren {
		b.addNodes(p)
	}
	for t := range b.threads {
		b.connectThread(t)
	}
	for i := range b.processes {
		b.connectSender(&b.processes[i])
		b.letLaterTasksSend(&b.processes[i])
	}
	b.connectCollectives()
	b.connectByArguments()
	for i := range b.worlds {
		b.connectInitialization(&b.worlds[i])
	}
	b.addEscapes()
	b.endChainsInChildren()
	b.connectPollers()
	return b.waitGraph
}

// addNodes makes the nodes that other processes' waits refer to.
func (b *builder) addNodes(p *process) {
	for i := range p.threads {
		t := &p.threads[i]
		t.node = b.add(node{thread: t, process: p})
	}
	p.sender = b.add(node{anyOf: true, process: p})
}

// connectThread judges a thread by its innermost wait.
func (b *builder) connectThread(t *thread) {
	t.onProcess = b.findProcessWait(t)
	switch {
	case b.isStoppedAlone(t.process):
		t.node.markSink(sinkStopped)
	case t.Distributed != nil:
		t.onProcess = nil
		t.node.markSink(sinkWorking)
	case !t.waitIsUnderstood():
		t.markOpaque(reasonUnknownWait)
	case t.isBetweenTests():
		t.node.markSink(sinkPolling)
	case t.runsOwnCode() && t.localWait().WaitsInProcess():
		b.connectLocalWait(t)
	case t.awaitsProcess():
		b.connectProcessWait(t)
	case t.Call != nil:
		b.connectCall(t)
	case t.LacksRegisters:
		t.markOpaque("the debugger does not give all of its registers")
	default:
		t.node.markSink(b.sinkOutsideMPI(t))
	}
}

// markOpaque says that the thread can still act for all that is known, and why no more is known.
func (t *thread) markOpaque(reason string) {
	t.node.markSink(sinkOpaque)
	t.node.detail = reason
}

// sinkOutsideMPI classifies a thread that shows neither a call nor a wait. It counts as working only if a call or a
// wait would have been seen.
func (b *builder) sinkOutsideMPI(t *thread) sinkKind {
	stack := b.stackOf(t)
	unwindingFailed := stack.Incomplete != "" && stack.Site == (snapshot.Site{})
	switch {
	case t.isStuckInIO():
		return sinkWorking
	case unwindingFailed && t.process.hasThread((*thread).isStuckInIO):
		// What holds that thread may keep the memory, or the files, from being read. It explains the stall anyway.
		return sinkWorking
	case t.process.hasUnidentifiedMPI():
		return sinkOpaque
	case t.Activity != target.Runnable && isStaticAndStripped(stack.Frames):
		return sinkOpaque
	case t.testsWhileWorking():
		return sinkWorking
	case t.timesPolling() > 0:
		return sinkPolling
	case unwindingFailed && t.Activity != target.InIO:
		return sinkOpaque
	case t.wasSeenInMPI():
		return sinkMoving
	default:
		return sinkWorking
	}
}

// hasUnidentifiedMPI reports a library that has no name, so that not even a call can be recognised in it.
func (p *process) hasUnidentifiedMPI() bool {
	return p.MPI != nil && p.MPI.Info.Implementation == "" && p.MPI.State != snapshot.Complete
}

// isStaticAndStripped recognises a static program without symbols: no other has no frame that is known to be the C
// library's.
func isStaticAndStripped(frames []snapshot.Frame) bool {
	isIdentified := func(frame snapshot.Frame) bool { return !frame.Application || frame.Function != "" }
	return len(frames) > 1 && !slices.ContainsFunc(frames, isIdentified)
}

// connectSender says which threads of a process could make an MPI call. A sender that gets none is gone for good.
//
// Evidence: the process was seen to have exited, or the library's state says that it has finalized, or a thread is in
// MPI_Finalize and runs no callback. Else each thread counts that the level of thread support allows to call MPI.
func (b *builder) connectSender(p *process) {
	switch {
	case p.State == snapshot.Exited:
		// It is gone.
	case len(p.threads) == 0:
		p.sender.markSink(sinkOpaque)
	case p.phase() == mpi.Finalized, p.hasThread(func(t *thread) bool { return t.finalizing }):
		// It can start no more communication.
	default:
		othersKeptOut := p.oneCallKeepsOthersOut()
		for i := range p.threads {
			if t := &p.threads[i]; t.Call != nil || !othersKeptOut {
				p.sender.needs = append(p.sender.needs, t.node)
			}
		}
		if p.Abilities.HooksIntoProgress && p.inMPI() {
			p.sender.needs = append(p.sender.needs, b.addSink(sinkOutside, p, phraseProgressHook))
		}
		if p.Distributed != nil && p.Distributed.Pending && !othersKeptOut {
			p.sender.needs = append(p.sender.needs, b.lastResortOutside(p, phraseLibraryThread))
		}
	}
}

// oneCallKeepsOthersOut reports whether the process's level of thread support lets only the thread that is in MPI now
// make calls. While none is, any thread counts, because programs often take more than they asked for.
//
// Evidence: the level that the library has granted. A level that is not known keeps nobody out.
func (p *process) oneCallKeepsOthersOut() bool {
	if p.MPI == nil {
		return false
	}
	if level := p.MPI.Info.ThreadLevel; level == "" || level == mpi.ThreadMultiple {
		return false
	}
	inMPI := 0
	for i := range p.threads {
		if p.threads[i].Call != nil {
			inMPI++
		}
	}
	return inMPI == 1
}

// senderOf is the condition that a world rank can start new communication. One that is missing, or in another job, can.
func (b *builder) senderOf(rank mpi.Value) *node {
	if p := b.rank(rank); p != nil {
		return p.sender
	}
	if known := b.missingRanks[rank]; known != nil {
		return known
	}
	if rank.IsNumber() {
		b.missingRanks[rank] = b.addSink(sinkMissing, nil, "")
	} else {
		b.missingRanks[rank] = b.senderInOtherWorld()
	}
	return b.missingRanks[rank]
}
