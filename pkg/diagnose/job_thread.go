package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// thread is one of the application's threads in the last pass.
type thread struct {
	*Thread
	process *process
	// omp is nil for a thread that no OpenMP runtime knows.
	omp *ompd.Thread

	// The builder fills in the rest.

	// node is the condition that the thread can act.
	node *node
	// awaits are the point-to-point operations behind its wait, and started the nonblocking collectives among what it
	// awaits.
	awaits  []operation
	started []*nonblockingCollective
	// collective, barrier and lock are nil unless it waits there.
	collective *collective
	barrier    *barrier
	lock       *lockWait
	// line is nil unless some thread of the job waits in MPI for a library.
	line *lineGroup
	// onProcess is nil unless it waits, outside MPI, for a process that was read.
	onProcess *processWait
	// poll is nil unless it polls, and its tests are known.
	poll *pollWait
	// inferred is nil unless it is judged by the arguments of its call.
	inferred *inferredWait
	// peerWait says why it waits for the ranks of WaitsFor, where no request shows that.
	peerWait peerWait

	// local says that it waits for threads of its own process.
	local bool
	// ableToWake says that it is in such a wait, but that something else could end that too.
	ableToWake bool
	// idle says that it is in a knot only because any other thread could wake it, as one of a pool is.
	idle bool
	// queues says that it is in a knot only behind the holder of something, and that nothing ahead waits for it.
	queues bool
	// unproven says that its wait lacks the evidence that confirms a deadlock.
	unproven bool
	// collectiveInferred says that only its call's arguments show which collective it is in.
	collectiveInferred bool
	// initializing and finalizing say that it waits for all ranks, in MPI_Init or MPI_Finalize.
	initializing bool
	finalizing   bool
	// onlyCancellationFrees says that it would be deadlocked if no wait could be cancelled.
	onlyCancellationFrees bool
}

// sample returns the thread as the last pass has it.
func (t *thread) sample() *snapshot.Thread {
	return t.Thread.Thread
}

// libraryCallOf points into the stack, so that threads share the names. It gives nil if there is no call.
func libraryCallOf(stack *snapshot.Stack) *snapshot.LibraryCall {
	if stack.User == nil || stack.User.Call == (snapshot.LibraryCall{}) {
		return nil
	}
	return &stack.User.Call
}

// placeInTeam gives an OpenMP thread its number.
func (t *thread) placeInTeam() {
	if t.omp == nil || t.omp.Region == 0 || !t.process.OpenMP.Info.Started {
		return
	}
	t.Number = mpi.Value(t.omp.Number)

	// At the barriers that start and end a region a worker's stack has only runtime frames, so report the parallel
	// directive. A region that a library has opened is reported as the call of that library.
	atEdgeOfRegion := t.omp.State == ompd.Barrier && t.omp.Barrier != ompd.InnerBarrier
	directive := t.process.OpenMP.Region(t.omp.Region).Code
	if atEdgeOfRegion && directive.File != "" && t.LibraryCall == nil {
		t.Site = snapshot.Site{Function: directive.Function, File: directive.File, Line: directive.Line}
		t.LineErased = false
	}
}

// innerCall gives the facts about the call that the thread's wait is in. The thread must be in MPI.
func (t *thread) innerCall() calls.Call {
	return calls.Lookup(t.Call.Inner)
}

func (t *thread) openMPWait() waits.Kind {
	return waits.OfOpenMP(t.process.OpenMP, t.omp)
}

// localWait gives the kind of the thread's wait outside MPI. OpenMP knows more of a wait than the C library does.
func (t *thread) localWait() waits.Kind {
	if kind := t.openMPWait(); kind.Release != waits.NoWait {
		return kind
	}
	return waits.OfThread(t.Wait)
}

// waitIsUnderstood reports whether all that the snapshot says of the thread has a row in the table of waits.
func (t *thread) waitIsUnderstood() bool {
	return waits.OfCall(t.Call).Release != waits.NotUnderstood &&
		waits.OfThread(t.Wait).Release != waits.NotUnderstood &&
		t.openMPWait().Release != waits.NotUnderstood
}

func (t *thread) spins() bool {
	return waits.OfThread(t.Wait).Release == waits.Spins
}

// runsOwnCode reports whether the thread is outside MPI, or in a callout from it: a callback, or I/O.
func (t *thread) runsOwnCode() bool {
	return waits.OfCall(t.Call).Release == waits.NoWait
}

func (t *thread) isInCallback() bool {
	return t.Call != nil && t.Call.State == mpi.CallInCallback
}

func (t *thread) isCulprit() bool {
	return t.Culprit
}

func (t *thread) isLocal() bool {
	return t.local
}

func (t *thread) waitsInMPI() bool {
	return !t.local && !t.awaitsProcess()
}

func (t *thread) awaitsFreedRequest() bool {
	return t.Call != nil && t.Call.Awaits.Freed > 0
}

// communicator returns the one that the thread's call was made on, or nil.
func (t *thread) communicator() *snapshot.Communicator {
	if t.Call.Arguments == nil {
		return nil
	}
	comms := t.process.Communicators()
	for i := range comms {
		if comms[i].ID == t.Call.Arguments.Communicator {
			return &comms[i]
		}
	}
	return nil
}

// firstAwaited returns the first of the awaited operations that passes a test.
func (t *thread) firstAwaited(test func(operation) bool) (operation, bool) {
	i := slices.IndexFunc(t.awaits, test)
	if i < 0 {
		return operation{}, false
	}
	return t.awaits[i], true
}

// threadOrder is what threads are sorted by.
type threadOrder [5]int

func (t *thread) order() threadOrder {
	owner := t.process.owner()
	return threadOrder{int(owner.Rank), owner.PID, t.process.generation(), t.process.PID, t.ID}
}

func compareThreads(a, b *thread) int {
	orderA, orderB := a.order(), b.order()
	return slices.Compare(orderA[:], orderB[:])
}

// sortThreads looks at each thread once. In a large job, each look misses the processor's caches.
func sortThreads(threads []*thread) {
	type entry struct {
		order  threadOrder
		thread *thread
	}
	entries := make([]entry, len(threads))
	for i, t := range threads {
		entries[i] = entry{order: t.order(), thread: t}
	}
	slices.SortFunc(entries, func(a, b entry) int { return slices.Compare(a.order[:], b.order[:]) })
	for i := range entries {
		threads[i] = entries[i].thread
	}
}

// having returns the threads that pass a test.
func having(threads []*thread, test func(*thread) bool) []*thread {
	var passed []*thread
	for i, t := range threads {
		if !test(t) {
			continue
		}
		if passed == nil {
			// Growing step by step would leave four times a long list as garbage.
			passed = make([]*thread, 0, len(threads)-i)
		}
		passed = append(passed, t)
	}
	return passed
}

// ofFirstProcess returns the threads that are of the same process as the first.
func ofFirstProcess(threads []*thread) []*thread {
	return having(threads, func(t *thread) bool { return t.process == threads[0].process })
}

// ranksOf returns the distinct ranks of some threads, sorted. A child counts as its rank.
func ranksOf(threads []*thread) []int {
	ranks := make([]int, 0, len(threads))
	for _, t := range threads {
		if rank := t.process.owner().Rank; rank.IsNumber() {
			ranks = append(ranks, int(rank))
		}
	}
	return rankset.Sorted(ranks)
}

// isStuckInIO reports whether every pass saw the thread in an uninterruptible sleep.
func (t *thread) isStuckInIO() bool {
	isInIO := func(was *snapshot.Thread) bool { return was.Activity == target.InIO }
	return t.Activity == target.InIO && t.countPasses(isInIO) > len(t.process.earlier)
}
