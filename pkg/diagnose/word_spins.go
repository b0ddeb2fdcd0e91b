package diagnose

import (
	"fmt"
	"slices"
	"strings"
)

const adviceOnSpins = "Look for the thread that should have changed what it reads: it may spin or wait itself. " +
	"A signal handler or another process still could."

// describeSpin gives "spinning on ready, failed", or as much of that as is known.
func (t *thread) describeSpin() string {
	text := "spinning on " + t.Wait.Name
	if t.Wait.Name == "" {
		text += "the variable at " + t.Wait.Object.String()
	}
	if t.Wait.Others > 0 {
		text += fmt.Sprintf(" and %d more", t.Wait.Others)
	}
	return text
}

// describeSpinners tells where those of the first process spin, and on what.
func describeSpinners(spinners []*thread) string {
	var steps []string
	for rest := ofFirstProcess(spinners); len(rest) > 0; {
		if len(steps) == shownSteps {
			steps = append(steps, "and so on")
			break
		}
		first := rest[0]
		isAlike := func(t *thread) bool { return t.Site == first.Site && t.Doing == first.Doing }
		who := first.name() + " is"
		if alike := having(rest, isAlike); len(alike) > 1 {
			who = threadSubject(alike, "is", "are")
		}
		steps = append(steps, who+" "+first.where()+", "+first.Doing)
		rest = slices.DeleteFunc(rest, isAlike)
	}
	return strings.Join(steps, "; ") + likewise(spinners)
}

// spinnersFirst reorders the sorted threads of the first process. Those that spin say more than those beside them.
func spinnersFirst(threads []*thread) []*thread {
	leads := func(t *thread) bool { return t.process == threads[0].process && t.spinsThroughout() }
	return slices.Concat(having(threads, leads), having(threads, func(t *thread) bool { return !leads(t) }))
}

// explainSpinsBehind tells of the threads that spin while another is late.
func (w *writer) explainSpinsBehind() {
	spinners := slices.DeleteFunc(w.spinners(), (*thread).isCulprit)
	if len(spinners) > 0 {
		w.addFinding(SlowThread, describeSpinners(spinners), "Any other thread of the process could end that wait.")
	}
}
