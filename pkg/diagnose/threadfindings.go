package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func having(threads []*thread, test func(*thread) bool) []*thread {
	return slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return !test(t) })
}

// fewestAbsent returns the barriers among some threads of one process that lack the fewest members.
func fewestAbsent(threads []*thread) []*barrier {
	var smallest []*barrier
	for _, t := range threads {
		b := t.barrier
		if b == nil || len(b.awaited) == 0 || slices.Contains(smallest, b) {
			continue
		}
		if len(smallest) > 0 && len(b.awaited) < len(smallest[0].awaited) {
			smallest = nil
		}
		if len(smallest) == 0 || len(b.awaited) == len(smallest[0].awaited) {
			smallest = append(smallest, b)
		}
	}
	return smallest
}

// withoutBystanders leaves out, in each process, the threads that only wait at a barrier for the others.
func withoutBystanders(sorted []*thread) (kept []*thread) {
	for len(sorted) > 0 {
		own := 1
		for own < len(sorted) && sorted[own].process == sorted[0].process {
			own++
		}
		awaited := map[*thread]bool{}
		for _, b := range fewestAbsent(sorted[:own]) {
			for _, t := range b.awaited {
				awaited[t] = true
			}
		}
		chosen := having(sorted[:own], func(t *thread) bool { return awaited[t] || t.barrier == nil })
		if len(chosen) == 0 {
			chosen = sorted[:own]
		}
		kept, sorted = append(kept, chosen...), sorted[own:]
	}
	return kept
}

// explainLoners covers the threads that need no other to hang.
func (a *analysis) explainLoners(involved []*thread) {
	if threads := having(involved, func(t *thread) bool { return t.barrier != nil && t.barrier.lost > 0 }); len(threads) > 0 {
		t := threads[0]
		a.find(WorkersLost, fmt.Sprintf("%s waits%s for %d OpenMP workers that its process does not have%s", t.name(), t.at(), t.barrier.lost, likewise(threads)),
			"A fork copies only the thread that calls it. Fork before the first parallel region, or start the child with exec or Python's \"spawn\".")
	}
	if threads := having(involved, (*thread).holdsOwnLock); len(threads) > 0 {
		t, holder := threads[0], "it already holds"
		if t.owner != t {
			holder = "no other thread is there to release"
		}
		a.find(SelfLock, fmt.Sprintf("%s waits%s for %s, which %s%s%s", t.name(), t.at(), t.lock, holder, t.inference(), likewise(threads)),
			"Look for a path that takes the lock twice, or that leaves it locked.")
	}
	if threads := having(involved, func(t *thread) bool { return t.Call != nil && t.Call.Awaits.Freed > 0 }); len(threads) > 0 {
		t := threads[0]
		a.find(FreedRequest, fmt.Sprintf("%s waits %s for a request that has been freed%s", t.name(), t.where(), likewise(threads)),
			"A copy of a handle is not valid after MPI_Request_free, or after the wait that completed it.")
	}
}

func (t *thread) holdsOwnLock() bool {
	return t.lock != "" && (t.owner == t || len(t.process.threads) == 1)
}

func (t *thread) inference() string {
	if t.ownerInferred {
		return " (inferred)"
	}
	return ""
}

// explainLocksAndBarriers puts first whichever explains more.
func (a *analysis) explainLocksAndBarriers(involved []*thread) {
	locked := having(involved, func(t *thread) bool { return t.lock != "" && !t.holdsOwnLock() })
	var distinct []*thread
	seen := map[target.Address]bool{}
	for _, t := range locked {
		if t.process == locked[0].process && !seen[t.lockID] {
			seen[t.lockID], distinct = true, append(distinct, t)
		}
	}
	// A holder at the end of the region has left the lock locked.
	barrierFirst := len(distinct) == 1 && distinct[0].owner != nil && distinct[0].owner.omp != nil && distinct[0].owner.barrier != nil && distinct[0].owner.omp.Barrier != ompd.FinalBarrier
	if barrierFirst {
		a.explainBarrier(involved)
	}
	if len(distinct) > 0 {
		const shown = 3
		var steps []string
		for _, t := range distinct[:min(len(distinct), shown)] {
			steps = append(steps, fmt.Sprintf("%s waits%s for %s", t.name(), t.at(), t.Doing))
		}
		summary, advice := strings.Join(steps, "; "), "Take locks in the same order everywhere."
		if len(distinct) == 1 {
			summary, advice = summary+", and "+distinct[0].holderState(), "Release the lock before waiting for anything that needs it, and on every path."
		}
		a.find(LockCycle, summary+likewise(locked), advice)
	}
	if !barrierFirst {
		a.explainBarrier(involved)
	}
}

func (t *thread) holderState() string {
	if t.owner == nil {
		return "every thread that could release it is blocked"
	}
	return "that thread waits " + t.owner.where()
}

func (a *analysis) explainBarrier(involved []*thread) {
	waiting := having(involved, func(t *thread) bool { return t.barrier != nil && len(t.barrier.absent) > 0 })
	if len(waiting) == 0 {
		return
	}
	b := fewestAbsent(having(waiting, func(t *thread) bool { return t.process == waiting[0].process }))[0]
	first, advice := b.absent[0], "Nothing that a thread needs on its way to a barrier may depend on a thread that is already there."
	if first.barrier != nil {
		advice = "Every thread of a team must meet the same barriers. Look for one inside a branch, a loop of uneven length, or a critical section."
	}
	instead := "it"
	if len(b.absent) > 1 {
		instead = first.shortName()
	}
	instead += " waits " + first.where()
	if first.lock != "" {
		instead += " for " + first.Doing
	}
	a.find(BarrierAbsent, fmt.Sprintf("%s never reached %s, where %s%s; %s%s", threadSubject(b.absent, "has", "have"), b.name(),
		threadSubject(b.waiting, "waits", "wait"), b.waiting[0].at(), instead, likewise(waiting)), advice)
}
