package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// explainCollectives tells a rank that skipped a collective from one that is in another.
func (w *writer) explainCollectives(involved []*thread) {
	lacking := collectivesLackingFewest(involved)
	if len(lacking) == 0 {
		w.explainDisagreeingArguments(involved)
		return
	}
	c := lacking[0]
	absent := w.rank(c.waitsFor[0])
	if absent == nil {
		return
	}
	if rival := absent.rivalOf(c); rival != nil {
		summary := fmt.Sprintf("%s in %s%s, instead of %s",
			subject(rival.waiting, "is", "are"), rival.name(), rival.waiting[0].at(), c.withWaiters())
		w.addFinding(CollectiveMismatch, summary, adviceOnRival(c, rival))
	}
	who := "it"
	if len(c.absent) > 1 {
		who = absent.name()
	}
	summary := fmt.Sprintf("%s %s %s; %s %s",
		rankset.Named("rank", c.absent), c.absence(), c.withWaiters(), who, absent.predicate())
	w.addFinding(CollectiveAbsent, summary, adviceOnAbsence(c, absent))
}

// absence is the verb for the ranks that a collective lacks.
func (c *collective) absence() string {
	switch {
	case !c.absenceIsGuess:
		return "never entered"
	case len(c.absent) == 1:
		return "is not in"
	default:
		return "are not in"
	}
}

// withWaiters gives "the MPI_Bcast on MPI_COMM_WORLD that rank 1 is waiting in at main.c:41".
func (c *collective) withWaiters() string {
	place := c.waiting[0].at()
	if place != "" && !strings.HasPrefix(place, " at ") {
		place = "," + place
	}
	return fmt.Sprintf("%s that %s in%s", c.name(), subject(c.waiting, "is waiting", "are waiting"), place)
}

// adviceOnLibrary is for a user who has called no collective of MPI, and may not know that a library does.
func adviceOnLibrary(call *snapshot.LibraryCall) string {
	return cmp.Or(call.Script, call.Compiled) +
		" is collective here: the ranks of its communicator must all make such calls, in the same order."
}

func adviceOnRival(c, rival *collective) string {
	if call := cmp.Or(rival.waiting[0].LibraryCall, c.waiting[0].LibraryCall); call != nil {
		return adviceOnLibrary(call)
	}
	if rival.key.comm != c.key.comm {
		return "It is the same call on another communicator. Check which one each rank passes."
	}
	advice := "Every member of a communicator must call its collectives in the same order."
	if !c.call.Synchronizes() || !rival.call.Synchronizes() {
		advice += " A rank that names another root can also leave a collective early."
	}
	return advice
}

func adviceOnAbsence(c *collective, absent *process) string {
	if c.waiting[0].isInFence() {
		return "All members of both sides must call MPI_Comm_disconnect, once their messages on it are complete."
	}
	advice := "Look for a branch that lets a rank skip the collective, or reach it later than the others expect."
	if absent.gone() {
		advice = "An early return or an exception on one rank is the usual cause."
	}
	if call := cmp.Or(c.waiting[0].LibraryCall, absent.collectiveOfLibrary()); call != nil {
		return adviceOnLibrary(call) + " " + advice
	}
	if c.isBlocking() && c.comm != nil && !c.call.Synchronizes() {
		advice += " A rank whose count is 0 also returns from such a call at once."
	}
	return advice
}

// collectiveOfLibrary gives the library call for which a thread of the process is in a collective, or nil.
func (p *process) collectiveOfLibrary() *snapshot.LibraryCall {
	for i := range p.threads {
		if t := &p.threads[i]; t.collective != nil && t.LibraryCall != nil {
			return t.LibraryCall
		}
	}
	return nil
}

// explainDisagreeingArguments is for a collective that lacks nobody, and whose steps still do not match.
func (w *writer) explainDisagreeingArguments(involved []*thread) {
	stuck := having(involved, func(t *thread) bool { return t.collective != nil && len(t.awaits) > 0 })
	if len(stuck) == 0 {
		return
	}
	t := stuck[0]
	summary := fmt.Sprintf("%s in %s%s, but wait there for each other",
		subject(t.collective.waiting, "is", "are"), t.collective.name(), t.at())
	w.addFinding(CollectiveMismatch, summary, "Their arguments disagree: compare "+whatMustAgree(t.collective.call)+".")
}

func whatMustAgree(call calls.Call) string {
	switch {
	case call.Bridge.Present():
		return "the leaders, the peer communicator and the tag"
	case call.Class == calls.NeighborCollective:
		return "the sources and destinations of the topology, the counts and the datatypes"
	default:
		return "the root, the counts and the datatypes"
	}
}

// explainRootMismatch names the two smallest groups and the largest.
func (w *writer) explainRootMismatch(mismatch *rootMismatch) {
	var claims []string
	for i, group := range mismatch.groups {
		if i < 2 || i == len(mismatch.groups)-1 {
			claims = append(claims, fmt.Sprintf("%s root %v", subject(group.threads, "names", "name"), group.root))
		}
	}
	c := mismatch.collective
	summary := fmt.Sprintf("the ranks disagree on the root of %s%s: %s",
		c.name(), c.waiting[0].at(), strings.Join(claims, ", "))
	w.addFinding(CollectiveMismatch, summary, "Every member must pass the same root.")
}
