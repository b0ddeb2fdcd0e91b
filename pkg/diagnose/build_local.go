package diagnose

import (
	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// A local wait is one that only another thread of the same process can end. All of a process's threads are read in one
// stop, so their waits are of one time.

// sharedWaits has the nodes that several threads of one process may wait for. Each is made when a wait needs it.
type sharedWaits struct {
	anyThread     *node
	anyTeamMember map[ompd.RegionID]*node
	barriers      map[barrierKey]*barrier
	// tasks is indexed by ompd.TaskID.
	tasks []*node
	// laterTasks has what laterTasksOf gives for each thread, and for all the threads at one team's barriers.
	laterTasks map[taskTaker][]*node
}

func (p *process) sharedWaits() *sharedWaits {
	if p.shared == nil {
		p.shared = &sharedWaits{}
	}
	return p.shared
}

// connectLocalWait gives a thread its release condition within its process.
//
// Evidence: the wait is the same as in the pass before, and an OpenMP runtime's own counters say that it is not over.
func (b *builder) connectLocalWait(t *thread) {
	hasEarlierPass := len(t.process.earlier) > 0
	if !b.singlePass && hasEarlierPass && t.unchangedPasses() == 0 {
		t.node.markSink(sinkWorking)
		return
	}
	if t.wasHandedLock() {
		t.node.markSink(sinkMoving)
		return
	}
	need := b.localReleaseCondition(t)
	mayBeOver := t.openMPWait().WaitsInProcess() && !t.omp.Held
	seenOnlyOnce := !b.singlePass && !hasEarlierPass
	if mayBeOver || seenOnlyOnce {
		need = b.mayResolve(need)
	}
	t.node.needs = []*node{need}
	if t.waitCanEndAlone() {
		t.markAbleToWake()
		return
	}
	t.local = true
}

// localReleaseCondition applies the rule that the table of waits gives.
func (b *builder) localReleaseCondition(t *thread) *node {
	p := t.process
	if t.openMPWait().WaitsInProcess() && p.OpenMP.State != snapshot.Complete {
		return b.addSink(sinkOpaque, p, p.OpenMP.Reason)
	}
	kind := t.localWait()
	switch kind.Release {
	case waits.ByMutexOwner:
		return b.mutexWait(t, kind)
	case waits.ByThreadExit:
		return b.joinWait(t)
	case waits.ByHolder:
		return b.holderWait(t, kind)
	case waits.ByAnyThread:
		return b.anyThreadWait(t)
	case waits.ByGILHolder:
		return b.gilWait(t, kind)
	case waits.ByLockOwner:
		return b.openMPLockWait(t, kind)
	case waits.ByWholeTeam:
		return b.barrierWait(t)
	case waits.ByAnyTeamMember:
		return b.anyTeamMember(p, t.omp.Region)
	case waits.ByTasks:
		return b.taskWait(t)
	default:
		return b.addSink(sinkOpaque, p, reasonUnknownWait)
	}
}

// anyThreadOf is the condition that any thread of a process can act.
//
// Evidence: the application's code runs only on its threads, also in the tasks that they may yet run where they wait.
func (b *builder) anyThreadOf(p *process) *node {
	shared := p.sharedWaits()
	if shared.anyThread == nil {
		shared.anyThread = b.add(node{anyOf: true})
		for i := range p.threads {
			shared.anyThread.needs = append(shared.anyThread.needs, p.threads[i].node)
		}
		shared.anyThread.needs = append(shared.anyThread.needs, b.laterTasksIn(p)...)
		if p.Distributed != nil {
			// The threads of the back end complete futures, and run their callbacks.
			shared.anyThread.needs = append(shared.anyThread.needs, b.lastResortOutside(p, phraseLibraryThread))
		}
	}
	return shared.anyThread
}

// isLibraryThread reports whether a thread exists, and is not the application's.
func (p *process) isLibraryThread(id int) bool {
	return p.threadByID(id) == nil && threadIn(p.sample(), id) != nil
}

// joinWait is the condition for a joined thread to end.
//
// Evidence: the thread sleeps without a time limit on the word that the kernel clears when the other one exits.
func (b *builder) joinWait(t *thread) *node {
	p := t.process
	if p.isLibraryThread(t.Wait.Thread) {
		return b.addSink(sinkOutside, p, phraseLibraryThread)
	}
	joined := p.threadByID(t.Wait.Thread)
	if joined == nil {
		// The thread has ended, so the wait is over.
		return b.addSink(sinkMoving, p, "")
	}
	t.WaitsForThreads = []int{joined.ID}
	return joined.node
}

// lockWait is a thread's wait for a mutex, a lock or a critical section.
type lockWait struct {
	// noun is empty if the lock was not found. name may be empty too.
	noun    string
	name    string
	address target.Address
	// hidesAddress is for a library's lock, whose address says nothing to the programmer.
	hidesAddress bool
	// owner is nil if it is not known.
	owner         *thread
	ownerInferred bool
}

// holdsOwnLock reports a thread that waits for a lock which it holds itself, or which no other thread could hold.
func (t *thread) holdsOwnLock() bool {
	if t.lock == nil {
		return false
	}
	return t.lock.owner == t || (len(t.process.threads) == 1 && !t.ableToWake)
}

// mutexWait is the condition for a pthread mutex to be unlocked.
//
// Evidence: the mutex names its owner, and POSIX lets no other thread unlock it.
func (b *builder) mutexWait(t *thread, kind waits.Kind) *node {
	p := t.process
	if p.isLibraryThread(t.Wait.Thread) {
		return b.addSink(sinkOutside, p, phraseLibraryThread)
	}
	owner := p.threadByID(t.Wait.Thread)
	t.lock = &lockWait{noun: kind.Noun, name: t.Wait.Name, address: t.Wait.Object, owner: owner}
	switch {
	case t.Wait.Shared && owner == nil:
		return b.ownerInOtherProcess(t)
	case t.Wait.Thread == 0:
		// Some thread, which may be a library's, is just taking or releasing it.
		return b.mayResolve(b.anyThreadOf(p))
	case owner == nil, owner == t:
		// Some programs let another thread unlock a mutex whose owner has exited, or waits for it.
		return b.releaseByAnyThread(t)
	case t.omp != nil && t.omp.Busy:
		// The mutex is the OpenMP runtime's own, and its owner is only on its way to sleep.
		return b.mayResolve(t.awaitOwner())
	default:
		// A mutex belongs to a thread, so a task that its owner runs while it waits may unlock it.
		return b.anyOf(append(b.anyTaskFor(owner), t.awaitOwner()))
	}
}

// openMPLockWait is the condition for an OpenMP lock or a critical section to be released.
//
// Evidence: only the task that owns a lock may unset it. That task lies on its thread's stack, and cannot go on
// before the thread's innermost wait has ended. Where it may have moved, the reader gives holders and no owner.
func (b *builder) openMPLockWait(t *thread, kind waits.Kind) *node {
	p := t.process
	lock := p.OpenMP.Lock(t.omp)
	if lock == nil {
		t.lock = &lockWait{}
		return b.anyThreadOf(p)
	}
	t.lock = &lockWait{
		noun:          kind.Noun,
		name:          lock.Name,
		address:       lock.Address,
		owner:         p.threadByID(lock.Owner),
		ownerInferred: lock.OwnerInferred,
	}
	// A critical section is a block of code, so whoever is inside holds it, although the runtime does not say so.
	ownerIsCertain := !lock.OwnerInferred || (lock.Kind == ompd.CriticalLock && !lock.OwnerUnproven)
	switch {
	case len(lock.Holders) > 0:
		return b.anyHolder(p, lock.Holders)
	case t.lock.owner != nil && ownerIsCertain:
		return t.awaitOwner()
	default:
		return b.releaseByAnyThread(t)
	}
}

func (b *builder) anyHolder(p *process, ids []int) *node {
	holders := make([]*node, len(ids))
	for i, id := range ids {
		holder := p.threadByID(id)
		if holder == nil {
			return b.anyThreadOf(p)
		}
		holders[i] = holder.node
	}
	return b.anyOf(holders)
}

// awaitOwner notes that a thread waits for the known owner of its lock, and gives the owner's node.
func (t *thread) awaitOwner() *node {
	t.WaitsForThreads = []int{t.lock.owner.ID}
	return t.lock.owner.node
}

// releaseByAnyThread is the condition for a lock that any thread may release. A known owner takes the blame.
func (b *builder) releaseByAnyThread(t *thread) *node {
	anyThread := b.anyThreadOf(t.process)
	if t.lock.owner == nil {
		return anyThread
	}
	release := b.add(node{needs: []*node{anyThread}})
	owner := t.awaitOwner()
	if t.lock.owner != t {
		release.likelyReleaser = owner
	}
	return release
}
