package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func compareThreads(a, b *thread) int {
	return cmp.Or(cmp.Compare(a.process.Rank, b.process.Rank), cmp.Compare(a.process.PID, b.process.PID), cmp.Compare(a.ID, b.ID))
}

func (p *process) name() string {
	if p.Rank.IsNumber() {
		return "rank " + p.Rank.String()
	}
	return fmt.Sprintf("pid %d", p.PID)
}

func (t *thread) name() string {
	switch {
	case len(t.process.threads) == 1:
		return t.process.name()
	case !t.process.Rank.IsNumber():
		return fmt.Sprintf("thread %d", t.ID)
	}
	return fmt.Sprintf("thread %d of %s", t.ID, t.process.name())
}

// at gives " at main.c:41", or as much of it as is known.
func (t *thread) at() string {
	switch site := t.Site; {
	case site.File != "":
		return fmt.Sprintf(" at %s:%d", path.Base(site.File), site.Line)
	case site.Function != "":
		return " in " + site.Function
	}
	return ""
}

// where gives "in MPI_Recv at main.c:41" or "outside MPI at main.c:41".
func (t *thread) where() string {
	if t.Call == nil {
		return "outside MPI" + t.at()
	}
	return "in " + cmp.Or(t.Call.Name, "MPI") + t.at()
}

// where says what a whole process is doing, to follow its name.
func (p *process) where() string {
	focus := p.Focus()
	switch {
	case p.State == snapshot.Exited:
		return "has exited"
	case focus == nil:
		return "could not be read"
	case p.MPI != nil && p.MPI.Info.Phase == mpi.Finalized:
		return "has left MPI_Finalize"
	}
	return "is " + (&thread{Thread: focus}).where()
}

func communicatorName(comm *snapshot.Communicator) string {
	if comm.Name == "" {
		return "communicator " + comm.ID
	}
	if strings.HasPrefix(comm.Name, "MPI_") {
		return comm.Name
	}
	return `"` + comm.Name + `"`
}

func peerName(rank mpi.Value) string {
	switch rank {
	case mpi.Any:
		return "any rank"
	case mpi.Unknown:
		return "an unknown rank"
	}
	return "rank " + rank.String()
}

func tagName(tag mpi.Value) string {
	switch tag {
	case mpi.Any:
		return "any tag"
	case mpi.Unknown:
		return "a message"
	}
	return "tag " + tag.String()
}

// wanted completes "waits for ...".
func (op operation) wanted() string {
	if op.Kind == mpi.Send {
		return peerName(op.PeerWorld) + " to receive " + tagName(op.Tag)
	}
	return tagName(op.Tag) + " from " + peerName(op.PeerWorld)
}

func (m *meeting) name() string {
	return "the " + cmp.Or(m.call, "nonblocking collective") + " on " + communicatorName(m.comm)
}

func ranksOf(threads []*thread) []int {
	var ranks []int
	for _, t := range threads {
		if t.process.Rank.IsNumber() {
			ranks = append(ranks, int(t.process.Rank))
		}
	}
	return rankset.Sorted(ranks)
}

// subject names the ranks of some threads with the verb that agrees.
func subject(threads []*thread, singular, plural string) string {
	ranks := ranksOf(threads)
	switch {
	case len(ranks) == 0 && len(threads) == 1:
		return threads[0].name() + " " + singular
	case len(ranks) == 0:
		return fmt.Sprintf("%d threads %s", len(threads), plural)
	}
	return rankSubject(ranks, singular, plural)
}

func rankSubject(ranks []int, singular, plural string) string {
	if len(ranks) == 1 {
		return rankset.Named("rank", ranks) + " " + singular
	}
	return rankset.Named("rank", ranks) + " " + plural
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
	case t.meeting != nil && len(t.meeting.absent) > 0:
		t.Doing, t.WaitsFor, t.Collective = t.meeting.name(), t.meeting.waitsFor, true
	case len(t.awaits) > 0:
		for _, op := range t.awaits {
			t.WaitsFor = append(t.WaitsFor, op.PeerWorld)
		}
		slices.Sort(t.WaitsFor)
		t.WaitsFor, t.Doing = slices.Compact(t.WaitsFor), t.describeAwaits()
	case t.node.end == endPolling:
		t.Doing = "polling"
	case t.Call == nil || t.Call.State == mpi.CallInCallback:
		t.Doing = t.activity()
	}
}

func (t *thread) describeAwaits() string {
	if t.meeting != nil {
		return t.meeting.name()
	}
	first := t.awaits[0].wanted() + " on " + communicatorName(t.awaits[0].comm)
	switch more := len(t.awaits) - 1; {
	case more == 0:
		return first
	case t.Call.Awaits.Any:
		return fmt.Sprintf("%s, or %d more", first, more)
	default:
		return fmt.Sprintf("%s, and %d more", first, more)
	}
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
