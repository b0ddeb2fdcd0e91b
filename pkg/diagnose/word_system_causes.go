package diagnose

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// cause is equal for threads of which one can stand for all. Each may have a file of its own.
type cause struct {
	inChild bool
	wait    snapshot.WaitKind
	call    string
	kind    snapshot.ObjectKind
	stream  string
	mount   string
}

func (t *thread) cause() cause {
	found := cause{inChild: t.process.isChild()}
	if t.ableToWake && t.Wait != nil {
		found.wait = t.Wait.Kind
	}
	if !t.sleepsOnSomethingKnown() {
		return found
	}
	found.call = t.System.Name
	if objects := tellingFirst(t.System.Objects); len(objects) > 0 {
		found.kind = objects[0].Kind
		found.stream = objects[0].Stream
		found.mount = objects[0].Mount
	}
	return found
}

// splitByCause gives the threads that have the cause of the first, and those of the processes that have none such.
func splitByCause(threads []*thread) (alike, others []*thread) {
	first := threads[0].cause()
	alike = having(threads, func(t *thread) bool { return t.cause() == first })
	isCovered := map[*process]bool{}
	for _, t := range alike {
		isCovered[t.process] = true
	}
	return alike, having(threads, func(t *thread) bool { return !isCovered[t.process] })
}

// explainOtherCauses is for the ends of chains for which the first cannot stand.
func (w *writer) explainOtherCauses(slow []*thread) {
	const mostFindings = 3
	_, others := splitByCause(slow)
	for range mostFindings {
		if len(others) == 0 {
			return
		}
		t := others[0]
		kind := SlowThread
		if t.process.owner().Rank.IsNumber() {
			kind = SlowRank
		}
		w.addFinding(kind, describeSlow(others), cmp.Or(t.adviceOnCause(), adviceOnSlow))
		_, others = splitByCause(others)
	}
}
