package diagnose

import (
	"cmp"
	"slices"
)

// addEscapesOfChildren allows for this, that a program may kill a child that hangs, and go on.
//
// Evidence, where a child stays deadlocked: its owner and all the owner's descendants were read, and every thread of
// them is deadlocked too.
func (b *builder) addEscapesOfChildren() {
	families := map[*process][]*process{}
	for _, child := range b.children {
		owner := child.owner()
		if families[owner] == nil {
			families[owner] = []*process{owner}
		}
		families[owner] = append(families[owner], child)
	}
	killers := map[*process]*node{}
	for _, child := range b.children {
		owner := child.owner()
		if killers[owner] == nil {
			killers[owner] = b.anyThreadAmong(families[owner])
		}
		unless := doubtAboutFamily(child, families[owner])
		for i := range child.threads {
			t := &child.threads[i]
			b.addEscape(t, killers[owner], owner.name()+", or a process that it has started, ends the child")
			if unless != "" {
				b.addEscape(t, b.blameAsLastResort(t), unless)
			} else if owner.Abilities.Kills {
				b.addEscapeByOrphan(t, owner)
			}
		}
	}
}

// addEscapeByOrphan allows for a fork whose parent has exited, and which is no descendant any more.
func (b *builder) addEscapeByOrphan(t *thread, owner *process) {
	b.escapes = append(b.escapes, escape{
		thread:     t,
		condition:  b.blameAsLastResort(t),
		unless:     "a process that " + owner.name() + " has left behind kills the child",
		farFetched: true,
	})
}

// addEscapesOfForks does the same for a program without MPI, whose forks are processes of the job.
//
// Evidence, where one stays deadlocked: no other imports kill and can act, and none waits for it with a time limit.
func (b *builder) addEscapesOfForks() {
	if len(b.byRank) > 0 || len(b.processes) == 1 {
		return
	}
	var killers []*process
	for i := range b.processes {
		if p := &b.processes[i]; p.Abilities.Kills || p.hasThread((*thread).awaitsProcessForSetTime) {
			killers = append(killers, p)
		}
	}
	for i := range b.processes {
		fork := &b.processes[i]
		others := slices.DeleteFunc(slices.Clone(killers), func(p *process) bool { return p == fork })
		if len(others) == 0 {
			continue
		}
		killer := b.anyThreadAmong(others)
		for n := range fork.threads {
			b.addEscape(&fork.threads[n], killer, "another process of the program kills "+fork.name())
		}
	}
}

func (t *thread) awaitsProcessForSetTime() bool {
	return t.awaitsProcess() && t.System.Timed
}

// doubtAboutFamily says what could end a child although no thread of its family acts, or gives "". A timer outlives
// an exec, so one that the parent's code has set may be the child's.
func doubtAboutFamily(child *process, family []*process) string {
	isUnread := func(p *process) bool { return len(p.threads) == 0 }
	if !child.kin.allKinRead || slices.ContainsFunc(family, isUnread) {
		return "another process that " + child.owner().name() + " has started ends the child"
	}
	unless := ""
	for _, p := range family {
		unless = cmp.Or(unless, p.doubtAboutStandstill())
	}
	owner := child.owner()
	switch {
	case unless != "":
		return unless
	case owner.Abilities.SetsTimers:
		return "an alarm ends " + child.name()
	default:
		return ""
	}
}

// endChainsInChildren lets a chain that has reached a child end at one of its threads, whatever is not understood
// there. The job waits for that child all the same, so it is stalled, and neither unknown nor running.
func (b *builder) endChainsInChildren() {
	if len(b.children) == 0 {
		return
	}
	for n := range b.nodes {
		isOfChild := n.process != nil && n.process.isChild() && len(n.process.threads) > 0
		if isOfChild && n.sink != notASink && n.sink != sinkStopped {
			n.sink = sinkWorking
			n.thread = cmp.Or(n.thread, &n.process.threads[0])
		}
	}
}
