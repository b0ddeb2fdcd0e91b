package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// A thread at a barrier, a taskwait or the end of a taskgroup runs the tasks that become ready. Its own node says only
// that its wait can end. The conditions here say that it can run a task before that, which may send or unlock.

// taskTaker stands for the threads that may run the same tasks.
type taskTaker struct {
	region ompd.RegionID
	// waiter is nil for the threads at a barrier, which may run any task of their team.
	waiter *thread
}

func (t *thread) atSchedulingPoint() bool {
	return t.omp != nil && t.omp.State.RunsTasks()
}

func (t *thread) taker() taskTaker {
	if t.omp.State == ompd.Barrier {
		return taskTaker{region: t.omp.Region}
	}
	return taskTaker{region: t.omp.Region, waiter: t}
}

func (k taskTaker) mayRun(task *ompd.Task) bool {
	return task.Region == k.region && (k.waiter == nil || k.waiter.mayRunWhileWaiting(task))
}

// laterTasksOf lists the conditions under which a task that exists becomes ready for a thread at a scheduling point.
//
// Evidence that there are no others: the reader has found every task of the team that waits for an event or for
// another task, or has said that it may not have. A queued task makes the thread's own wait doubtful.
func (b *builder) laterTasksOf(t *thread) []*node {
	p := t.process
	shared := p.sharedWaits()
	taker := t.taker()
	if later, known := shared.laterTasks[taker]; known {
		return later
	}
	var later []*node
	for i := range p.OpenMP.Tasks {
		if task := &p.OpenMP.Tasks[i]; task.Status == ompd.Held && taker.mayRun(task) {
			later = append(later, b.taskAdvances(p, task.ID))
		}
	}
	if p.OpenMP.Region(taker.region).UnlistedTasks {
		later = append(later, b.addSink(sinkOutside, p, phraseEvent))
	}
	if len(later) > 0 {
		later = []*node{b.anyOf(later)}
	}
	if shared.laterTasks == nil {
		shared.laterTasks = map[taskTaker][]*node{}
	}
	shared.laterTasks[taker] = later
	return later
}

// laterTasksIn does so for all threads of a process. A task that has yet to be generated adds nothing there, because
// the thread that generates it can act itself.
func (b *builder) laterTasksIn(p *process) []*node {
	var later []*node
	for i := range p.threads {
		if t := &p.threads[i]; t.atSchedulingPoint() {
			later = append(later, b.laterTasksOf(t)...)
		}
	}
	return later
}

// letLaterTasksSend adds to a sender, unless the level of thread support keeps the waiting threads out of MPI.
func (b *builder) letLaterTasksSend(p *process) {
	if p.OpenMP == nil {
		return
	}
	takesTasks := func(n *node) bool { return n.thread != nil && n.thread.atSchedulingPoint() }
	if slices.ContainsFunc(p.sender.needs, takesTasks) {
		p.sender.needs = append(p.sender.needs, b.laterTasksIn(p)...)
	}
}

// anyTaskFor lists the conditions under which a thread gets a task to run while it waits, also a new one.
//
// Evidence against a new one: the program has no task construct, or no member that could generate it can act.
func (b *builder) anyTaskFor(t *thread) []*node {
	if !t.atSchedulingPoint() {
		return nil
	}
	p := t.process
	conditions := slices.Clone(b.laterTasksOf(t))
	switch {
	case !p.OpenMP.Info.MakesTasks:
	case t.omp.State == ompd.Barrier:
		conditions = append(conditions, b.anyTeamMember(p, t.omp.Region))
	default:
		conditions = append(conditions, p.possibleRunners(t.omp.Task)...)
	}
	return conditions
}
