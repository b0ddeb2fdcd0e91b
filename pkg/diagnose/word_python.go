package diagnose

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	waysToReleaseGIL = "Py_BEGIN_ALLOW_THREADS, Cython's `with nogil`, pybind11's gil_scoped_release, or ctypes.CDLL."
	adviceOnKeptGIL  = "It keeps the GIL, so no other thread can run Python. Release it around the long call: " +
		waysToReleaseGIL
)

// adviceOnGILCycle is empty unless one of some deadlocked threads waits for the GIL.
func adviceOnGILCycle(waiters []*thread) string {
	if !slices.ContainsFunc(waiters, (*thread).awaitsGIL) {
		return ""
	}
	return "Native code must release the GIL before it waits for anything: " + waysToReleaseGIL
}

// explainScripts puts what has gone wrong in a Python script before all other findings, and that a culprit's script
// has simply ended after them.
func (w *writer) explainScripts() {
	if w.grounds.verdict() == Running {
		return
	}
	var failed, finished []*process
	for i := range w.processes {
		switch p := &w.processes[i]; {
		case p.Script == nil || !p.Script.Ended:
		case p.hasFailedScript():
			failed = append(failed, p)
		case p.hasThread(func(t *thread) bool { return t.Culprit }):
			finished = append(finished, p)
		}
	}
	others := w.findings
	w.findings = nil
	w.explainEndOfScript(failed)
	w.explainHandledException()
	w.explainStuckTasks()
	w.findings = append(w.findings, others...)
	w.explainEndOfScript(finished)
}

// explainEndOfScript describes the first of some processes that shows an exception, or else the first.
func (w *writer) explainEndOfScript(ended []*process) {
	if len(ended) == 0 {
		return
	}
	p := ended[max(0, slices.IndexFunc(ended, func(p *process) bool { return p.Script.Exception.Type != "" }))]
	summary := "the Python script of " + p.name() + " has ended" + describeScriptEnd(p.Script)
	if p.Script.AwaitsThreads {
		summary += ", and Python waits for its threads"
	}
	var others []int
	for _, other := range ended {
		if other != p && other.Rank.IsNumber() {
			others = append(others, int(other.Rank))
		}
	}
	if len(others) > 0 {
		summary += " (it has also ended on " + rankset.Named("rank", rankset.Sorted(others)) + ")"
	}
	w.addFinding(ScriptEnded, summary, p.adviceOnScriptEnd())
}

// describeScriptEnd continues "has ended".
func describeScriptEnd(end *snapshot.Script) string {
	const statusOfException = 1
	switch {
	case end.Exception.Type != "":
		return " with an uncaught " + describeException(end.Exception)
	case end.ByExit && end.HasStatus:
		return fmt.Sprintf(" by sys.exit, with status %d", end.Status)
	case end.ByExit:
		return " by sys.exit"
	case end.Status == statusOfException:
		return " with status 1, as after an uncaught exception (inferred: none is left in memory)"
	case end.HasStatus:
		return fmt.Sprintf(" with status %d", end.Status)
	default:
		return ""
	}
}

func describeException(exception snapshot.Exception) string {
	text := exception.Type
	if exception.Message != "" {
		text += " (" + exception.Message + ")"
	}
	if exception.Site.File != "" {
		text += " from " + fileAndLine(exception.Site.File, exception.Site.Line)
	}
	return text
}

// explainHandledException is for a culprit whose call to MPI is made on the way out of a block.
func (w *writer) explainHandledException() {
	for t := range w.threads {
		if !t.Culprit || !t.handlesException() {
			continue
		}
		exception := describeException(t.process.Script.Exception)
		w.addFinding(ScriptError,
			fmt.Sprintf("%s waits %s while it handles %s", t.name(), t.where(), exception),
			"A collective in `except`, `finally` or the end of a `with` block hangs if only some ranks raise, "+
				"and no traceback is printed. Catch the exception inside the block, print it, and call Abort.")
		return
	}
}

func (p *process) adviceOnScriptEnd() string {
	end := p.Script
	advice := "If there was an exception, its traceback is in the job's standard error."
	switch {
	case end.Exception.Type != "":
		advice = "The traceback is in the job's standard error."
	case end.ByExit, end.HasStatus && end.Status == 0:
		advice = "Look for a path on which it ends too early, or for an exception that is caught."
	}
	if end.AwaitsThreads {
		advice += " Python exits only after all threads that are no daemons, so tell them to end."
	}
	if p.MPI != nil {
		advice += " Start it as `python -m mpi4py script.py`: " +
			"an exception or a status other than 0 then aborts the job."
	}
	return advice
}

func (w *writer) explainStuckTasks() {
	if len(w.stuckTasks) == 0 {
		return
	}
	t := w.stuckTasks[0]
	summary := fmt.Sprintf("a task of mpi4py.futures on %s waits %s for %s%s, and the pool only waits for its tasks",
		t.process.name(), t.where(), t.wantedInCycle(), likewise(w.stuckTasks))
	w.addFinding(SlowRank, summary,
		"A task must not wait for the master or for another worker. Pass it its data, and return its result.")
}
