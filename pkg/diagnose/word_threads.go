package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// describeThread fills in where a thread is, and what it waits for or does instead.
func (w *writer) describeThread(t *thread) {
	t.In = t.construct()
	if t.callSaysLessThanWait() {
		t.LibraryCall = nil
	}
	switch {
	case t.node.sink == sinkStopped:
		t.Doing = "stopped by a signal"
	case t.Distributed != nil:
		t.Doing = w.describeDistributedWait(t)
	case t.awaitsProcess() && t.State != Free:
		w.describeProcessWait(t)
	case t.poll != nil:
		t.describePoll()
	case t.ableToWake:
		t.Doing = t.describeWaitThatCanEnd()
	case t.local:
		t.Doing = w.describeLocalWait(t)
	case t.inferred != nil:
		w.describeInferredWait(t)
	case t.awaitsAllAbsentMembers():
		t.Doing = w.nameOfCollective(t.collective)
		t.WaitsFor = t.collective.waitsFor
		t.Collective = true
	case len(t.awaits) > 0:
		t.Doing = w.describeAwaits(t)
		t.WaitsFor = t.awaitedPeers()
	case t.sleepsOnSomethingKnown():
		t.Doing = w.describeSystemCall(t)
	default:
		t.Doing = t.describeWithoutRequests()
	}
}

// construct names the call or the directive that a thread is in, or gives "".
func (t *thread) construct() string {
	if t.Call != nil {
		return cmp.Or(t.Call.Name, "MPI")
	}
	if t.Distributed != nil {
		return t.Distributed.Name
	}
	return t.localWait().Construct
}

// awaitsAllAbsentMembers is false in a collective among neighbours, where each member lacks only its own.
func (t *thread) awaitsAllAbsentMembers() bool {
	c := t.collective
	return c != nil && len(c.absent) > 0 && c.call.Class != calls.NeighborCollective
}

// awaitedPeers returns the distinct world ranks of the awaited operations, sorted.
func (t *thread) awaitedPeers() []mpi.Value {
	peers := make([]mpi.Value, len(t.awaits))
	for i, op := range t.awaits {
		peers[i] = op.PeerWorld
	}
	slices.Sort(peers)
	return slices.Compact(peers)
}

// nameOfCollective makes one string for a million waiters.
func (w *writer) nameOfCollective(c *collective) string {
	name, known := w.collectiveNames[c]
	if !known {
		name = c.name()
		w.collectiveNames[c] = name
	}
	return name
}

func (w *writer) describeAwaits(t *thread) string {
	if t.collective != nil {
		return w.nameOfCollective(t.collective)
	}
	first := t.awaits[0]
	more := len(t.awaits) - 1
	rest := ""
	switch {
	case more > 0 && t.Call.Awaits.Any:
		rest = ", or " + strconv.Itoa(more) + " more"
	case more > 0:
		rest = ", and " + strconv.Itoa(more) + " more"
	}
	return first.wanted() + " on " + communicatorName(first.comm) + rest
}

func (t *thread) describeWithoutRequests() string {
	switch {
	case t.awaitsFreedRequest():
		return "a freed request"
	case t.node.sink == sinkPolling:
		return "polling"
	case t.Callout != nil:
		return t.describeCallout()
	case t.spinsThroughout():
		return t.describeSpin()
	case t.State != Free && t.Call != nil && t.innerCall().MeetsOutsider:
		return phraseOtherWorld
	case t.runsOwnCode(), t.testsWhileWorking():
		return t.describeActivity()
	default:
		return t.describePeerWait()
	}
}

func (t *thread) describePeerWait() string {
	wanted := ""
	switch t.peerWait.purpose {
	case noPurpose:
		return ""
	case toUnlockWindow:
		wanted = "to unlock the window" + describeHeldLock(t.peerWait.lock)
	case toPostWindow:
		wanted = "to call MPI_Win_post"
	case toCompleteEpoch:
		wanted = "to call MPI_Win_complete"
	case toServeWindow:
		wanted = "to call MPI, which serves the window only then"
	case toChangeEpoch:
		wanted = "to open or close an epoch on the window"
	}
	return peersName(t.WaitsFor, t.peerWait.anyOne) + " " + wanted
}

func describeHeldLock(lock *mpi.WindowLock) string {
	if lock == nil || lock.Kind == "" {
		return ""
	}
	return " (" + string(lock.Kind) + " lock on " + rankName(lock.Target) + ")"
}

func (w *writer) describeLocalWait(t *thread) string {
	kind := t.localWait()
	switch {
	case t.lock != nil:
		return t.lock.withOwner()
	case t.barrier != nil && t.barrier.lost > 0:
		return "workers that do not exist"
	case t.barrier != nil && len(t.barrier.awaited) > 0:
		return w.namesOfAwaited(t.barrier)
	case kind.Release == waits.ByAnyThread:
		return t.awaitedObject()
	case kind.Release == waits.ByAnyTeamMember:
		return kind.Noun
	case !t.openMPWait().WaitsInProcess():
		return fmt.Sprintf("tid %d to end", t.Wait.Thread)
	default:
		// A barrier that awaits no member waits for tasks too.
		return t.describeAwaitedTasks()
	}
}

// namesOfAwaited makes one string for all the waiters of a large team.
func (w *writer) namesOfAwaited(b *barrier) string {
	names, known := w.barrierAwaits[b]
	if !known {
		names = threadNames(b.awaited)
		w.barrierAwaits[b] = names
	}
	return names
}

func (t *thread) describeAwaitedTasks() string {
	if len(t.omp.Awaits) != 1 {
		return "tasks"
	}
	code := t.process.OpenMP.Task(t.omp.Awaits[0]).Code
	if code.File == "" {
		return "a task"
	}
	return "the task from " + fileAndLine(code.File, code.Line)
}

// describeActivity says whether a thread uses the processor, sleeps or is stuck in I/O.
func (t *thread) describeActivity() string {
	switch {
	case t.Activity == target.InIO:
		return "stuck in I/O"
	case t.Activity == "" || t.Activity == target.Stopped:
		return ""
	case t.usesCPU():
		return "using the CPU"
	default:
		return "sleeping"
	}
}
