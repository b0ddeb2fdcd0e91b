package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func compareThreads(a, b *thread) int {
	return cmp.Or(cmp.Compare(a.process.Rank, b.process.Rank), cmp.Compare(a.process.PID, b.process.PID), cmp.Compare(a.ID, b.ID))
}

func (a *analysis) find(kind Kind, summary, advice string) {
	summary = strings.ToUpper(summary[:1]) + strings.TrimSuffix(summary[1:], ".") + "."
	a.report.Findings = append(a.report.Findings, Finding{kind, summary, advice})
}

// describe fills in what a thread waits for, or what it does instead.
func (a *analysis) describe(t *thread) {
	switch {
	case t.node.end == endStopped:
		t.Doing = "stopped by a signal"
	case t.local:
		t.Doing = t.describeLocalWait()
	// In a collective among neighbours, each member lacks only its own.
	case t.meeting != nil && len(t.meeting.absent) > 0 && !strings.Contains(t.meeting.call, "Neighbor"):
		t.Doing, t.WaitsFor, t.Collective = t.meeting.name(), t.meeting.waitsFor, true
	case len(t.awaits) > 0:
		t.WaitsFor = slices.Grow(t.WaitsFor, len(t.awaits))
		for _, op := range t.awaits {
			t.WaitsFor = append(t.WaitsFor, op.PeerWorld)
		}
		slices.Sort(t.WaitsFor)
		t.WaitsFor, t.Doing = slices.Compact(t.WaitsFor), t.describeAwaits()
	case t.Call != nil && t.Call.Awaits.Freed > 0:
		t.Doing = "a freed request"
	case t.node.end == endPolling:
		t.Doing = "polling"
	case t.timesSpinning() > len(t.process.earlier):
		t.Doing = "spinning on " + cmp.Or(t.Wait.Name, "the variable at "+t.Wait.Object.String())
	case t.Call == nil || t.Call.State == mpi.CallInCallback:
		t.Doing = t.activity()
	}
}

func (t *thread) describeLocalWait() string {
	switch {
	case t.lock != "" && t.owner != nil:
		return t.lock + ", held by " + t.owner.shortName() + t.inference()
	case t.lock != "":
		return t.lock
	case t.barrier != nil && t.barrier.lost > 0:
		return "workers that do not exist"
	case t.barrier != nil && len(t.barrier.awaited) > 0:
		if t.barrier.awaitedNames == "" {
			t.barrier.awaitedNames = threadNames(t.barrier.awaited)
		}
		return t.barrier.awaitedNames
	case t.omp != nil && t.omp.State == ompd.Ordered:
		return "an earlier iteration"
	case t.omp == nil || !t.omp.State.Waits():
		return fmt.Sprintf("tid %d to end", t.Wait.Thread)
	case len(t.omp.Awaits) == 1:
		if code := t.process.OpenMP.Task(t.omp.Awaits[0]).Code; code.File != "" {
			return fmt.Sprintf("the task from %s:%d", path.Base(code.File), code.Line)
		}
		return "a task"
	}
	return "tasks"
}

func (t *thread) describeAwaits() string {
	if t.meeting != nil {
		return t.meeting.name()
	}
	first, more, joint := t.awaits[0], len(t.awaits)-1, ", and "
	if t.Call.Awaits.Any {
		joint = ", or "
	}
	if more == 0 {
		return first.wanted() + " on " + communicatorName(first.comm)
	}
	return first.wanted() + " on " + communicatorName(first.comm) + joint + strconv.Itoa(more) + " more"
}

// activity says whether a thread uses the processor, sleeps or is stuck in I/O.
func (t *thread) activity() string {
	if t.Activity == target.InIO {
		return "stuck in I/O"
	}
	if t.Activity == "" || t.Activity == target.Stopped {
		return ""
	}
	busy := t.Activity == target.Runnable
	if earlier := t.process.earlier; len(earlier) > 0 {
		if first := threadIn(earlier[0], t.ID); first != nil {
			elapsed := max(t.process.Time.Sub(earlier[0].Time), time.Millisecond)
			busy = t.CPUTime-first.CPUTime > elapsed/10 || busy && first.Activity == target.Runnable
		}
	}
	if busy {
		return "using the CPU"
	}
	return "sleeping"
}
