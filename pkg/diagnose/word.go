package diagnose

import (
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// writer puts a conclusion into sentences. It picks which facts to tell, and changes neither verdict nor culprits.
type writer struct {
	*conclusion
	findings []Finding

	// These hold what many threads would otherwise work out anew. goneMember is by the index of a group.
	goneMember      map[int]*process
	barrierAwaits   map[*barrier]string
	collectiveNames map[*collective]string
	peers           peerIndex
}

func writeReport(c *conclusion) *Report {
	w := &writer{
		conclusion:      c,
		goneMember:      map[int]*process{},
		barrierAwaits:   map[*barrier]string{},
		collectiveNames: map[*collective]string{},
	}
	// The findings quote the descriptions of the threads.
	for t := range w.threads {
		w.describeThread(t)
	}
	for _, group := range w.lines {
		if group.hidesCollective() {
			group.describeAsOne()
		}
	}
	w.explainVerdict()
	w.explainIgnoredLauncher()
	w.explainScripts()
	w.explainGuesses()
	return &Report{
		Verdict:    c.grounds.verdict(),
		Confirmed:  c.grounds.confirmsDeadlock(),
		Unchanged:  c.unchanged,
		Evidence:   c.grounds.sentence(),
		Culprits:   c.culprits,
		Findings:   w.findings,
		Processes:  c.results,
		Children:   c.childResults,
		progressed: c.grounds == messagesMoved,
	}
}

// explainVerdict puts what is stopped first, unless a cycle explains more.
func (w *writer) explainVerdict() {
	switch {
	case w.grounds == deadlockUnlessInNetwork:
		w.explainDoubtedDeadlock()
	case w.grounds == deadlockUnlessThreadsAct:
		w.explainDeadlockButForBystanders()
	case w.grounds == deadlockUnlessEscape:
		w.explainDeadlockButForEscape()
	case w.grounds == deadlockUnlessUnlocked:
		w.explainLocksAndBarriers(having(w.blocked, (*thread).isInCycleOfLocks))
	case w.grounds.verdict() == Deadlock:
		w.explainDeadlock()
	}
	w.explainStopped()
	w.explainStoppedChild()
	w.explainStoppedLauncher()
	switch {
	case w.grounds == ranksWaitInDistributed:
		w.explainDistributed()
	case w.grounds == nothingMoves:
		w.explainStandstill()
	case w.grounds.verdict() == Stalled:
		w.explainStall()
	case w.grounds.verdict() == Unknown:
		w.explainUnknown()
	}
	if w.grounds == nothingMoves || w.grounds == waitsEndAtSinks {
		w.explainSpinsBehind()
	}
	w.explainWaitsForRanks()
}

// addFinding makes a sentence of the summary. The first finding is the headline.
func (w *writer) addFinding(kind Kind, summary, advice string) {
	sentence := strings.ToUpper(summary[:1]) + strings.TrimSuffix(summary[1:], ".") + "."
	w.findings = append(w.findings, Finding{Kind: kind, Summary: sentence, Advice: advice})
}

// sentence is the report's Evidence.
func (g grounds) sentence() string {
	switch g {
	case deadlockAmongThreads:
		return "Confirmed: no thread can release another."
	case nothingInFlight:
		return "Confirmed: nothing in flight."
	case nothingMovedOrInFlight:
		return "Confirmed: no progress, nothing in flight."
	case deadlockWithoutConsistentCut:
		return "Not confirmed: the counters agree, but nothing shows that the nodes stood still at one moment."
	case deadlockInOneUncountedPass:
		return "Not confirmed: in a job that was healthy when it stopped, a message may be in flight."
	case deadlockWithoutCounters:
		return "Not confirmed: nothing changed, but the library keeps no counters that prove it."
	case deadlockByArguments:
		return "Not confirmed: no call returned and no data moved, but the waits are inferred from the calls."
	case messagesMoved:
		return "Messages moved between the looks."
	case callsChange:
		return "The calls change between the looks."
	case waitsChange:
		return "The waits change between the looks."
	case nothingWaits:
		return "Nothing waits."
	case threadsGetOn:
		return "Threads are at work, but an OpenMP runtime could not be read."
	case spinsBesideWork:
		return "Some threads spin on variables, but others are at work."
	case nothingMoves:
		return "Nothing moves, and no thread computes."
	case ranksWaitInDistributed:
		return "No call ends. The back end's threads and time limits can still act."
	case jobIsStopped:
		return "Nothing can move while it is stopped."
	case deadlockUnlessThreadsAct:
		return "A deadlock, unless another thread acts."
	case deadlockUnlessEscape:
		return "A deadlock, unless something else ends a wait."
	case deadlockUnlessUnlocked:
		return "A deadlock, unless another thread releases a lock: their owners are only inferred."
	case noChanceToRun:
		return "The threads got no processor between the looks."
	case waitsEndAtSinks:
		return "No deadlock: the waits end at something that can still act."
	case onlyQueuedTasks:
		return "No deadlock is proven: a thread has a queued task that it may yet run."
	case oneWaitMayEnd:
		return "No deadlock is proven: the waits lead only to each other, but one of them may be about to end."
	case deadlockUnlessInNetwork:
		return "A deadlock, unless a message is held up in the network."
	case partNotJudged:
		return "Part of the job could not be judged."
	case onePassIsTooFew:
		return "One look cannot tell whether the job moves."
	case inFlightWithoutConsistentCut:
		return "The nodes may have been read at different times."
	}
	return ""
}

// The details of sinks, which the builder attaches to its nodes. A phrase completes "waits for ...", and a reason says
// why a wait cannot be judged.
const (
	phraseOtherJob      = "a process outside this job"
	phraseOtherRequest  = "a request that is no message: file I/O, one-sided access or a generalized request"
	phraseUnreadRequest = "a request that could not be read"
	phraseProgressHook  = "a function of the program that MPI runs whenever it waits"
	phraseLibraryThread = "a thread of a library's own"
	phraseUnseenTask    = "a task that no thread runs, such as a detached one"
	phraseEvent         = "the event of a detached task"

	reasonUnknownWait     = "this version of rankscope does not know the kind of wait. A later one may"
	reasonNoConsistentCut = "its nodes may have been read at different times, and the library keeps no counters " +
		"that would join them. "
	reasonNoActivityCount = "this build has no known count of completed requests, so a healthy loop would look " +
		"the same. Run `rankscope layout learn`"
)

// phraseBetween completes "a message ...".
func phraseBetween(p *process, peer mpi.Value) string {
	return "between " + p.name() + " and " + rankName(peer)
}

// phraseFrom completes "a message ...".
func phraseFrom(p *process) string {
	return "from " + p.name()
}
