package diagnose

import (
	"cmp"
	"fmt"
	"slices"
)

// explainStall has a finding for each kind of sink at which the waits end.
func (w *writer) explainStall() {
	if len(w.knots) == 0 {
		w.explainSelfLocks(w.blocked)
	}
	if w.grounds == onlyQueuedTasks && len(w.findings) == 0 {
		w.explainQueuedTasks()
	}
	if w.grounds == oneWaitMayEnd && len(w.findings) == 0 {
		w.explainUnprovenWait()
	}
	w.explainSlow()
	w.explainPolling()
	w.explainStuckMessage()
	w.explainOutside()
}

// whileOthersWait continues a sentence with the blocked threads, if there are any.
func (w *writer) whileOthersWait() string {
	if len(w.blocked) == 0 {
		return ""
	}
	return ", while " + subject(w.blocked, "waits", "wait")
}

func (w *writer) explainUnprovenWait() {
	t := suspectsAmong(w.blocked)[0]
	w.addFinding(SlowThread,
		fmt.Sprintf("%s waits %s for %s", t.name(), t.where(), t.Doing),
		"`rankscope why --for 10s` shows whether these waits ever end.")
}

// explainQueuedTasks is for waits that lead only to each other, and to tasks that no thread takes up.
func (w *writer) explainQueuedTasks() {
	t := suspectsAmong(w.blocked)[0]
	w.addFinding(SlowThread,
		fmt.Sprintf("%s waits %s for %s, and queued tasks are not run", t.name(), t.where(), t.Doing),
		"`rankscope threads` shows the tasks, and what holds them.")
}

const adviceOnSlow = "It may only be slow. If it stays there, the bug is in that code: see `rankscope stacks`."

// explainSlow tells a rank that other ranks wait for from a thread that its own process waits for.
func (w *writer) explainSlow() {
	slow := w.sinks.threads(sinkWorking)
	if len(slow) == 0 {
		return
	}
	if len(w.blocked) == 0 {
		// Without a waiter, a working thread is a sink only if its whole process spins.
		w.addFinding(SlowThread, describeSlow(slow), adviceOnSpins)
		return
	}
	advice := cmp.Or(w.adviceOnCancellation(), slow[0].adviceOnCause(), adviceOnSlow)
	if inMPI := having(w.blocked, (*thread).waitsInMPI); len(inMPI) > 0 {
		w.addFinding(SlowRank, describeSlow(slow)+", while "+subject(inMPI, "waits", "wait"), advice)
	}
	w.explainSlowThread(slow, advice)
	if len(w.findings) == 0 {
		// The blame has passed to another process, and not through MPI.
		w.addFinding(SlowRank, describeSlow(slow)+w.whileOthersWait(), advice)
	}
	w.explainOtherCauses(slow)
}

func (w *writer) explainSlowThread(slow []*thread, advice string) {
	localWaiters := map[*process][]*thread{}
	for _, t := range having(w.blocked, (*thread).isLocal) {
		localWaiters[t.process] = append(localWaiters[t.process], t)
	}
	addMainWaiters(localWaiters, slow)
	late := having(slow, func(t *thread) bool { return localWaiters[t.process.owner()] != nil })
	if len(late) == 0 {
		return
	}
	waiters := localWaiters[late[0].process.owner()]
	summary := describeSlow(late) + ", while " + threadSubject(waiters, "waits", "wait")
	place := waiters[0].where()
	if !slices.ContainsFunc(waiters, func(t *thread) bool { return t.where() != place }) {
		summary += " " + place
	}
	w.addFinding(SlowThread, summary, advice)
}

func describeSlow(slow []*thread) string {
	if slow[0].spinsThroughout() && !slow[0].process.isChild() {
		return describeSpinners(having(slow, (*thread).spinsThroughout))
	}
	slow, _ = splitByCause(slow)
	t := slow[0]
	if t.process.isChild() {
		return describeEndInChild(t) + likewise(slow)
	}
	text := t.name() + " is " + t.where()
	if t.Doing != "" {
		text += ", " + t.doingAfterWhere()
	}
	return text + likewise(slow)
}

func (w *writer) explainStuckMessage() {
	messages := w.stuckMessages()
	if len(messages) == 0 {
		return
	}
	advice := "No call that was read holds it up, so suspect the network or the transport before the program."
	switch {
	case len(w.network.links) > 0:
		advice = w.adviceOnSockets()
	case slices.ContainsFunc(w.blocked, func(t *thread) bool { return t.unproven }):
		advice += " With this library, a message that MPI_Mprobe has taken and nothing receives looks the same."
	}
	summary := "a message " + messages[0].detail + " is on its way and does not arrive" + w.networkEvidence()
	w.addFinding(Transport, summary, advice)
}

func (w *writer) explainOutside() {
	outside := w.sinks.byKind[sinkOutside]
	if len(outside) == 0 {
		return
	}
	if len(w.blocked) == 0 {
		w.addFinding(SlowThread, "the job waits, in the end, for "+outside[0].detail,
			"What it waits for cannot be seen from here.")
		return
	}
	kind := SlowRank
	if w.blocked[0].local {
		kind = SlowThread
	}
	w.addFinding(kind,
		subject(w.blocked, "waits", "wait")+", in the end, for "+outside[0].detail,
		"What it waits for cannot be seen from here.")
}

// adviceOnCancellation explains a stall that would be a deadlock in a program that cannot cancel. For others it is
// empty.
func (w *writer) adviceOnCancellation() string {
	means := w.meansToCancel()
	if means == "" {
		return ""
	}
	return "This is a deadlock unless it ends a wait by " + means + ", which the program is able to call."
}

// meansToCancel names the function that alone could end some wait, or gives "".
func (w *writer) meansToCancel() string {
	cancellable := having(w.blocked, func(t *thread) bool { return t.onlyCancellationFrees })
	if len(cancellable) == 0 {
		return ""
	}
	if t := cancellable[0]; t.process.Abilities.CancelsRequests && t.awaitsOwnRequests() {
		return "MPI_Cancel"
	}
	return "pthread_cancel"
}
