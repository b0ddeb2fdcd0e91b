package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// explainDeadlock adds the findings: causes first, then the bare shape.
func (a *analysis) explainDeadlock(deadlocked []*node, found []*component) {
	// involved are the threads in a knot, and those that wait directly for a rank that is gone.
	var involved, bereft []*thread
	var cycles [][]*thread
	for _, knot := range found {
		if threads := threadsAt(knot.nodes); len(threads) > 0 {
			involved, cycles = append(involved, threads...), append(cycles, threads)
		}
	}
	for _, n := range deadlocked {
		if len(a.goneAwaited(n.thread)) > 0 {
			bereft = append(bereft, n.thread)
		}
	}
	involved = append(involved, bereft...)
	a.explainLoners(involved)
	a.explainMismatches(involved)
	a.explainMeetings(involved)
	a.explainBuffering(involved)
	a.explainGone(bereft)
	// Where messages are part of the cycle, only the whole of it explains anything.
	if slices.ContainsFunc(involved, func(t *thread) bool { return !t.local }) {
		defer a.explainLocksAndBarriers(involved)
	} else {
		a.explainLocksAndBarriers(involved)
	}
	a.explainCycles(cycles)
	if len(a.report.Findings) == 0 {
		a.explainUnknownPeer(threadsAt(deadlocked))
	}
}

// explainUnknownPeer is for waits that end at ranks which are gone, but do not show at which of them.
func (a *analysis) explainUnknownPeer(threads []*thread) {
	t := threads[0]
	a.find(PeerGone, fmt.Sprintf("%s waits %s for %s, but %s can no longer communicate%s",
		t.name(), t.where(), t.Doing, rankset.Named("rank", rankset.Sorted(a.report.Culprits)), likewise(threads)), goneAdvice)
}

const goneAdvice = "A rank that has finalized or exited can send and receive nothing more. Look for an early exit or a missing call on that rank."

// goneAwaited lists the ranks that a thread waits for and that will never communicate again.
func (a *analysis) goneAwaited(t *thread) []int {
	var gone []int
	consider := func(rank mpi.Value) {
		if p := a.rank(rank); p != nil && p.gone() {
			gone = append(gone, int(rank))
		}
	}
	for _, rank := range t.WaitsFor {
		if consider(rank); len(gone) > 0 && t.meeting != nil {
			return gone
		}
	}
	if i := slices.IndexFunc(t.awaits, func(op operation) bool { return op.Peer == mpi.Any && !op.Internal }); i >= 0 {
		group := t.awaits[i].comm.Peers()
		if _, known := a.goneMembers[group]; !known {
			direct := gone
			gone = nil
			for _, rank := range a.snapshot.Groups[group].Members() {
				consider(rank)
			}
			a.goneMembers[group], gone = rankset.Sorted(gone), direct
		}
		if len(gone) == 0 && !a.anyMember(t.awaits[i]).holds {
			return a.goneMembers[group]
		}
	}
	return gone
}

func (a *analysis) explainGone(bereft []*thread) {
	if len(bereft) == 0 {
		return
	}
	t := bereft[0]
	gone := a.goneAwaited(t)
	wanted := t.Doing
	if t.meeting != nil {
		wanted = rankset.Named("rank", gone[:1])
	}
	summary := fmt.Sprintf("%s waits %s for %s, but rank %d %s", t.name(), t.where(), wanted, gone[0], a.rank(mpi.Value(gone[0])).where())
	a.find(PeerGone, summary+likewise(bereft), goneAdvice)
}

// likewise mentions the other threads of a finding that describes the first.
func likewise(threads []*thread) string {
	others := slices.DeleteFunc(ranksOf(threads), func(rank int) bool { return mpi.Value(rank) == threads[0].process.Rank })
	if len(others) == 0 {
		return ""
	}
	return " (likewise " + rankset.Named("rank", others) + ")"
}

func (a *analysis) explainBuffering(involved []*thread) {
	unbuffered := func(op operation) bool {
		peer := a.rank(op.PeerWorld)
		return op.Kind == mpi.Send && (op.Mode == mpi.Standard || op.Mode == 0 && op.Bytes >= surelyUnbuffered) && !op.Internal && peer != nil && !peer.gone() && !peer.sender.holds
	}
	threads := having(involved, func(t *thread) bool { return slices.ContainsFunc(t.awaits, unbuffered) })
	if len(threads) == 0 {
		return
	}
	t := threads[0]
	size := ""
	if send := t.awaits[slices.IndexFunc(t.awaits, unbuffered)]; send.Bytes.IsNumber() {
		size = fmt.Sprintf(", and it did not buffer these %d bytes", send.Bytes)
	}
	a.find(NeedsBuffering, fmt.Sprintf("%s %s before the receiver has posted a receive: such sends only work while MPI buffers them%s",
		subject(threads, "sends", "send"), t.where(), size),
		"Post the receives first with MPI_Irecv, or use MPI_Sendrecv. Smaller messages can hide this bug.")
}

func (a *analysis) explainCycles(cycles [][]*thread) {
	if len(cycles) == 0 {
		return
	}
	slices.SortFunc(cycles, func(x, y []*thread) int { return compareThreads(x[0], y[0]) })
	threads := cycles[0]
	const shown = 3
	var steps []string
	for _, t := range walk(threads[0], shown) {
		steps = append(steps, fmt.Sprintf("%s waits %s for %s", t.name(), t.where(), t.briefly()))
	}
	summary := subject(threads, "waits for itself", "wait for each other") + ": " + strings.Join(steps, "; ")
	if len(threads) > len(steps) {
		summary += "; and so on"
	}
	if len(cycles) > 1 {
		summary += fmt.Sprintf(" (one of %d such cycles)", len(cycles))
	}
	advice := "One of them has to go first. Reorder the calls, or use nonblocking ones."
	if slices.ContainsFunc(threads, func(t *thread) bool { return t.local }) {
		advice = "A thread must not wait for something that can only happen after it has gone on."
	} else if len(threads) == 1 {
		advice = "Check the peer. A rank that does talk to itself must make the first of the two calls nonblocking."
	}
	a.find(Cycle, summary, advice)
}

// briefly completes "waits in MPI_Recv for ...".
func (t *thread) briefly() string {
	switch {
	case t.meeting != nil && len(t.meeting.absent) > 0:
		return rankset.Named("rank", t.meeting.absent)
	case t.meeting != nil && len(t.WaitsFor) > 0:
		return peerName(t.WaitsFor[0])
	case len(t.awaits) == 1:
		return t.awaits[0].wanted()
	}
	return t.Doing
}

// walk follows waits through a knot, for up to limit threads.
func walk(from *thread, limit int) []*thread {
	var path []*thread
	seen := map[*node]bool{}
	for stack := []*node{from.node}; len(stack) > 0 && len(path) < limit; {
		n := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[n] || n.component != from.node.component {
			continue
		}
		if seen[n] = true; n.thread != nil {
			path = append(path, n.thread)
		}
		for _, need := range slices.Backward(n.needs) {
			stack = append(stack, need)
		}
	}
	return path
}

// explainMeetings tells a rank that skipped a collective from one that is in another.
func (a *analysis) explainMeetings(involved []*thread) {
	meetings := smallestAbsences(involved)
	if len(meetings) == 0 {
		if i := slices.IndexFunc(involved, func(t *thread) bool { return t.meeting != nil && len(t.awaits) > 0 }); i >= 0 {
			m := involved[i].meeting
			a.find(CollectiveMismatch, fmt.Sprintf("%s in %s%s, but wait there for each other", subject(m.waiting, "is", "are"), m.name(), involved[i].at()),
				"Their arguments disagree: compare the root, the counts and the datatypes.")
		}
		return
	}
	m := meetings[0]
	first := a.rank(mpi.Value(m.absent[0]))
	if first == nil {
		return
	}
	waiters := fmt.Sprintf("%s that %s in%s", m.name(), subject(m.waiting, "is waiting", "are waiting"), m.waiting[0].at())
	if other := first.rivalMeeting(m); other != nil {
		advice := "Every member of a communicator must call its collectives in the same order."
		if other.meetingKey.comm != m.meetingKey.comm {
			advice = "It is the same call on another communicator. Check which one each rank passes."
		} else if !synchronizes(m.call) || !synchronizes(other.call) {
			advice += " A rank that names another root can also leave a collective early."
		}
		a.find(CollectiveMismatch, fmt.Sprintf("%s in %s%s, instead of %s", subject(other.waiting, "is", "are"), other.name(), other.waiting[0].at(), waiters), advice)
	}
	instead := "it " + first.where()
	if len(m.absent) > 1 {
		instead = first.name() + " " + first.where()
	}
	advice := "Look for a branch that lets a rank skip the collective, or reach it later than the others expect."
	if first.gone() {
		advice = "An early return or an exception on one rank is the usual cause."
	}
	if m.call != "" && m.comm != nil && !synchronizes(m.call) {
		advice += " A rank whose count is 0 also returns from such a call at once."
	}
	a.find(CollectiveAbsent, fmt.Sprintf("%s never entered %s; %s", rankset.Named("rank", m.absent), waiters, instead), advice)
}

// rivalMeeting returns the collective that a process is in instead of m, if it
// is on the same communicator, or is the same call.
func (p *process) rivalMeeting(m *meeting) *meeting {
	for i := range p.threads {
		if other := p.threads[i].meeting; other != nil && other != m && (other.meetingKey.comm == m.meetingKey.comm || other.call == m.call && m.call != "") {
			return other
		}
	}
	return nil
}
