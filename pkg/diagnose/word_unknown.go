package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// explainUnknown says what is missing for a verdict.
func (w *writer) explainUnknown() {
	switch w.grounds {
	case onePassIsTooFew:
		w.addFinding(Incomplete,
			"The waits may be about to end: messages are in flight, or the job was running.",
			"Run `rankscope why` on the running job, which takes several looks.")
	case noChanceToRun:
		w.addFinding(Incomplete,
			subject(w.sinks.threads(sinkMoving), "has", "have")+" had no processor, and may yet move",
			"The node is overloaded, or the job's share of it is used up. Look for longer with `--for`.")
	case inFlightWithoutConsistentCut:
		w.addFinding(Incomplete,
			"A message seems to be in flight, but may have been sent after its receiver was read.",
			w.adviceOnOneMoment()+".")
	default:
		w.explainMissing()
		w.explainOpaque()
	}
}

func (w *writer) explainMissing() {
	missing := w.snapshot.MissingRanks()
	switch {
	case len(missing) > 0:
		w.addFinding(Incomplete,
			rankset.Named("rank", missing)+" could not be read, and may still act",
			w.adviceOnMissingRanks(missing))
	case w.sinks.has(sinkMissing):
		w.addFinding(Incomplete, "a process could not be read", "The warnings say why.")
	}
}

// explainOpaque describes the first sink that could not be read or is not understood.
func (w *writer) explainOpaque() {
	if !w.sinks.has(sinkOpaque) {
		return
	}
	first := w.sinks.byKind[sinkOpaque][0]
	p := first.process
	reason := cmp.Or(first.detail, p.whyMPIIsUnread())
	if t := first.thread; t != nil {
		reason = cmp.Or(reason, w.stackOf(t).Incomplete, p.whyOpenMPIsUnread())
		reason = cmp.Or(reason, "what it waits for there cannot be read")
		summary := fmt.Sprintf("%s is %s%s: %s", t.name(), t.where(), likewise(w.sinks.threads(sinkOpaque)), reason)
		w.addFinding(Incomplete, summary, "`rankscope stacks` shows where each rank is.")
		return
	}
	command := "queues"
	if p.MPI == nil {
		command = "threads"
	}
	w.addFinding(Incomplete,
		fmt.Sprintf("the state of %s cannot be judged: %s", p.name(), cmp.Or(reason, "it shows no threads")),
		"`rankscope "+command+"` shows what could be read.")
}

// whyMPIIsUnread returns the first reason why part of a process's MPI state is not known, or "".
func (p *process) whyMPIIsUnread() string {
	if p.MPI == nil {
		return ""
	}
	reason := p.MPI.Reason
	for i := range p.MPI.Communicators {
		comm := &p.MPI.Communicators[i]
		reason = cmp.Or(reason, comm.Receives.Reason, comm.Sends.Reason, comm.Unexpected.Reason)
	}
	return reason
}

// whyOpenMPIsUnread gives "" if the runtime was read, or there is none.
func (p *process) whyOpenMPIsUnread() string {
	if !p.hasUnreadOpenMP() {
		return ""
	}
	return strings.TrimPrefix(p.OpenMP.Reason, ompd.ErrUnsupported.Error()+": ")
}
