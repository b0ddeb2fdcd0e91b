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
}

func (p *process) sharedWaits() *sharedWaits {
	if p.shared == nil {
		p.shared = &sharedWaits{}
	}
	return p.shared
}

// connectLocalWait gives a thread its release condition within its process.
func (b *builder) connectLocalWait(t *thread) {
	hasEarlierPass := len(t.process.earlier) > 0
	if !b.singlePass && hasEarlierPass && t.unchangedPasses() == 0 {
		t.node.markSink(sinkWorking)
		return
	}
	need := b.localReleaseCondition(t)
	mayBeOver := t.openMPWait().WaitsInProcess() && !t.omp.Held
	seenOnlyOnce := !b.singlePass && !hasEarlierPass
	if mayBeOver || seenOnlyOnce {
		need = b.mayResolve(need)
	}
	t.local = true
	t.node.needs = []*node{need}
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
func (b *builder) anyThreadOf(p *process) *node {
	shared := p.sharedWaits()
	if shared.anyThread == nil {
		shared.anyThread = b.add(node{anyOf: true})
		for i := range p.threads {
			shared.anyThread.needs = append(shared.anyThread.needs, p.threads[i].node)
		}
	}
	return shared.anyThread
}

// isLibraryThread reports whether a thread exists, and is not the application's.
func (p *process) isLibraryThread(id int) bool {
	return p.threadByID(id) == nil && threadIn(p.sample(), id) != nil
}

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
	// owner is nil if it is not known.
	owner         *thread
	ownerInferred bool
}

// holdsOwnLock reports a thread that waits for a lock which it holds itself, or which no other thread could hold.
func (t *thread) holdsOwnLock() bool {
	return t.lock != nil && (t.lock.owner == t || len(t.process.threads) == 1)
}

func (b *builder) mutexWait(t *thread, kind waits.Kind) *node {
	p := t.process
	if p.isLibraryThread(t.Wait.Thread) {
		return b.addSink(sinkOutside, p, phraseLibraryThread)
	}
	t.lock = &lockWait{noun: kind.Noun, name: t.Wait.Name, address: t.Wait.Object, owner: p.threadByID(t.Wait.Thread)}
	// Some programs let another thread unlock a mutex that its owner waits for.
	onlyOwnerReleases := t.lock.owner != t
	return b.lockRelease(t, onlyOwnerReleases)
}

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
	onlyOwnerReleases := !lock.OwnerInferred || lock.Kind == ompd.CriticalLock
	return b.lockRelease(t, onlyOwnerReleases)
}

// lockRelease is the condition for the lock of a thread to be released. Unless only a known owner can do that, any
// thread can.
func (b *builder) lockRelease(t *thread, onlyOwnerReleases bool) *node {
	owner := t.lock.owner
	if owner == nil {
		return b.anyThreadOf(t.process)
	}
	t.WaitsForThreads = []int{owner.ID}
	if onlyOwnerReleases {
		return owner.node
	}
	release := b.add(node{needs: []*node{b.anyThreadOf(t.process)}})
	if owner != t {
		release.likelyReleaser = owner.node
	}
	return release
}
