package diagnose

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// barrier is the threads of one team that wait at one kind of barrier.
type barrier struct {
	node    *node
	waiting []*thread
	// absent are the members that have not arrived, and awaited also those that run a task from the barrier.
	absent, awaited []*thread
	lost            int
	ids             []int
	awaitedNames    string
}

type barrierKey struct {
	region ompd.RegionID
	kind   ompd.BarrierKind
}

// waitsLocally reports whether a thread is in a wait that only its own process can end.
func (t *thread) waitsLocally() bool {
	return t.omp != nil && t.omp.State.Waits() || t.Wait != nil && t.Wait.Kind != snapshot.Spinning
}

// connectLocalWait gives a thread its release condition within its process. All
// of a process's threads are read in one stop, so these waits are of one moment.
func (a *analysis) connectLocalWait(t *thread) {
	if !a.frozen && len(t.process.earlier) > 0 && t.unchangedLooks() == 0 {
		t.release(endWorking)
		return
	}
	var need *node
	held := true
	if t.omp != nil && t.omp.State.Waits() {
		need, held = a.openMPWait(t), t.omp.Held
	} else {
		need = a.posixWait(t)
	}
	if !held || !a.frozen && len(t.process.earlier) == 0 {
		need = a.soft(need)
	}
	t.local, t.node.needs = true, []*node{need}
}

// anyThread holds if any thread of a process can act.
func (a *analysis) anyThread(p *process) *node {
	if p.anyThread == nil {
		p.anyThread = a.add(node{any: true})
		for i := range p.threads {
			p.anyThread.needs = append(p.anyThread.needs, p.threads[i].node)
		}
	}
	return p.anyThread
}

// heldBy is the wait for a lock. Unless its owner is certain, any thread could release it.
func (a *analysis) heldBy(t, owner *thread, certain bool) *node {
	if t.owner = owner; owner == nil {
		return a.anyThread(t.process)
	}
	if t.WaitsForThreads = []int{owner.ID}; certain {
		return owner.node
	}
	n := a.add(node{needs: []*node{a.anyThread(t.process)}})
	if owner != t {
		n.blamed = owner.node
	}
	return n
}

func (a *analysis) posixWait(t *thread) *node {
	p, other := t.process, t.process.byID(t.Wait.Thread)
	if other == nil && slices.ContainsFunc(p.Process.Process.Threads, func(s snapshot.Thread) bool { return s.ID == t.Wait.Thread }) {
		return a.end(endOutside, p, "a thread of a library's own")
	}
	if t.Wait.Kind == snapshot.Mutex {
		t.lock, t.lockID = "mutex "+nameOr(t.Wait.Name, t.Wait.Object), t.Wait.Object
		// Some programs let another thread unlock a mutex that its owner waits for.
		return a.heldBy(t, other, other != t)
	}
	if other == nil {
		return a.end(endMoving, p, "")
	}
	t.WaitsForThreads = []int{other.ID}
	return other.node
}

func nameOr(name string, address fmt.Stringer) string {
	if name == "" {
		return "at " + address.String()
	}
	return name
}

func (a *analysis) openMPWait(t *thread) *node {
	p := t.process
	if p.OpenMP.State != snapshot.Complete {
		return a.end(endOpaque, p, p.OpenMP.Reason)
	}
	switch t.omp.State {
	case ompd.Barrier:
		return a.barrierWait(t)
	case ompd.Taskwait, ompd.Taskgroup:
		return a.taskWait(t)
	case ompd.Ordered:
		return a.anyMemberOf(p, t.omp.Region)
	default:
		lock := p.OpenMP.Lock(t.omp)
		if lock == nil {
			t.lock = "a lock"
			return a.anyThread(p)
		}
		t.lock, t.lockID = lock.Kind.Noun()+" "+nameOr(lock.Name, lock.Address), lock.Address
		// A critical section is a block of code, so whoever is inside holds it.
		t.ownerInferred = lock.OwnerInferred
		return a.heldBy(t, p.byID(lock.Owner), !lock.OwnerInferred || lock.Kind == ompd.CriticalLock)
	}
}

func (a *analysis) anyMemberOf(p *process, region ompd.RegionID) *node {
	if p.teams[region] == nil {
		team := a.add(node{any: true})
		for _, member := range p.OpenMP.Region(region).Members {
			if other := p.byID(member.OSThread); other != nil {
				team.needs = append(team.needs, other.node)
			} else if !member.Lost {
				team.needs = append(team.needs, a.end(endMoving, p, ""))
			}
		}
		if p.teams == nil {
			p.teams = map[ompd.RegionID]*node{}
		}
		p.teams[region] = team
	}
	return p.teams[region]
}

func (a *analysis) barrierWait(t *thread) *node {
	p, key := t.process, barrierKey{t.omp.Region, t.omp.Barrier}
	if p.barriers[key] == nil {
		if p.barriers == nil {
			p.barriers = map[barrierKey]*barrier{}
		}
		p.barriers[key] = a.newBarrier(p, key)
	}
	t.barrier = p.barriers[key]
	t.barrier.waiting, t.WaitsForThreads = append(t.barrier.waiting, t), t.barrier.ids
	return t.barrier.node
}

func (a *analysis) newBarrier(p *process, key barrierKey) *barrier {
	b := &barrier{}
	var needs []*node
	for _, member := range p.OpenMP.Region(key.region).Members {
		other := p.byID(member.OSThread)
		arrived := other != nil && other.omp != nil && other.omp.Region == key.region && other.omp.Barrier == key.kind
		switch {
		case member.Lost:
			b.lost++
		case other == nil:
			needs = append(needs, a.end(endMoving, p, ""))
		case !arrived || other.omp.State != ompd.Barrier:
			needs, b.awaited, b.ids = append(needs, other.node), append(b.awaited, other), append(b.ids, other.ID)
			if !arrived {
				b.absent = append(b.absent, other)
			}
		}
	}
	switch {
	case b.lost > 0:
		// Nothing releases it, and the blame stays with the threads that wait.
		b.node = a.add(node{})
		b.node.needs = []*node{a.anyMemberOf(p, key.region), b.node}
	case len(needs) == 0:
		b.node = a.unseenTasks(p, key.region)
	case p.hasQueued(key.region, func(*ompd.Task) bool { return true }):
		b.node = a.soft(a.allOf(needs...))
	default:
		b.node = a.allOf(needs...)
	}
	return b
}

// unseenTasks ends a wait that none of the running tasks explains.
func (a *analysis) unseenTasks(p *process, region ompd.RegionID) *node {
	if a.frozen || p.hasQueued(region, func(*ompd.Task) bool { return true }) {
		return a.end(endMoving, p, "")
	}
	return a.end(endOutside, p, "a task that no thread runs, such as a detached one")
}

func (p *process) hasQueued(region ompd.RegionID, wanted func(*ompd.Task) bool) bool {
	for i := range p.OpenMP.Tasks {
		if task := &p.OpenMP.Tasks[i]; task.Status == ompd.Queued && task.Region == region && wanted(task) {
			return true
		}
	}
	return false
}

// descends reports whether a task, or a task that generated it, has an id.
func (p *process) descends(id, ancestor ompd.TaskID) bool {
	for task := p.OpenMP.Task(id); task != nil && task.ID >= ancestor; task = p.OpenMP.Task(task.Parent) {
		if task.ID == ancestor {
			return true
		}
	}
	return false
}

func (a *analysis) taskWait(t *thread) *node {
	p := t.process
	var needs []*node
	for _, id := range t.omp.Awaits {
		needs = append(needs, a.taskEnd(p, id))
		if runner := p.byID(p.OpenMP.Task(id).OSThread); runner != nil {
			t.WaitsForThreads = append(t.WaitsForThreads, runner.ID)
		}
	}
	if len(needs) == 0 {
		return a.unseenTasks(p, t.omp.Region)
	}
	// A tied task may be suspended only for its own descendants.
	if p.hasQueued(t.omp.Region, func(task *ompd.Task) bool {
		return !task.Tied || p.descends(task.ID, t.omp.Task) || slices.Contains(t.omp.Awaits, task.ID)
	}) {
		return a.soft(a.allOf(needs...))
	}
	return a.allOf(needs...)
}

// taskEnd is the condition for a task to get further.
func (a *analysis) taskEnd(p *process, id ompd.TaskID) *node {
	if p.tasks == nil {
		p.tasks = make([]*node, len(p.OpenMP.Tasks)+1)
		for i := range p.tasks {
			p.tasks[i] = a.add(node{})
		}
		for i := range p.OpenMP.Tasks {
			p.tasks[i+1].needs = a.taskNeeds(p, &p.OpenMP.Tasks[i])
		}
	}
	return p.tasks[id]
}

func (a *analysis) taskNeeds(p *process, task *ompd.Task) (needs []*node) {
	if runner := p.byID(task.OSThread); runner != nil && task.Status != ompd.Queued {
		return []*node{runner.node}
	}
	switch task.Status {
	case ompd.Held:
		for _, id := range task.Predecessors {
			needs = append(needs, p.tasks[id])
		}
	case ompd.Suspended:
		// Its thread runs one of its descendants.
		for i := range p.threads {
			if other := &p.threads[i]; task.Tied && other.omp != nil && p.descends(other.omp.Task, task.ID) {
				needs = append(needs, other.node)
			}
		}
		if len(needs) > 1 {
			needs = []*node{a.combine(true, needs)}
		}
	default:
	}
	if len(needs) == 0 {
		return []*node{a.unseenTasks(p, task.Region)}
	}
	return needs
}
