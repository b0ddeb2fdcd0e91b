package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// leadWithCaughtCrashes puts first the threads that have crashed, and stay in a handler. The graph has judged each by
// what its handler does, since that can still send, unlock or jump back. So this never makes a deadlock.
func leadWithCaughtCrashes(s *snapshot.Snapshot, report *Report) {
	var first *Process
	var ranks []int
	for i := range report.Processes {
		p := &report.Processes[i]
		if p.CaughtCrash() == nil {
			continue
		}
		if first == nil {
			first = p
		}
		if p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		}
	}
	addGuardFinding(s, report)
	if first == nil {
		return
	}

	report.Findings = slices.Insert(report.Findings, 0, caughtFinding(s, first, ranks))
	report.Culprits = rankset.Sorted(append(report.Culprits, ranks...))
	for i := range report.Processes {
		markCaughtThreads(s, &report.Processes[i])
	}
	if report.Verdict == Running {
		report.Verdict = Stalled
		report.Evidence = evidenceOfCaughtCrash
	}
}

// hasCrashed reports a thread that is in a handler for a fault which the program has not brought about on purpose.
func (t *thread) hasCrashed() bool {
	return t.Caught != nil && !t.Caught.Protected
}

func caughtFinding(s *snapshot.Snapshot, first *Process, ranks []int) Finding {
	crash := first.CaughtCrash()
	summary := DescribeCrash(s, first.Process)
	for i := range first.Threads {
		if t := &first.Threads[i]; t.ID == crash.Thread {
			summary += " Its " + describeHandler(s, t) + "."
		}
	}
	return Finding{Kind: Crashed, Summary: summary + soDidOthers(ranks), Advice: adviceOnCaught(crash)}
}

func markCaughtThreads(s *snapshot.Snapshot, p *Process) {
	for i := range p.Threads {
		t := &p.Threads[i]
		if t.Caught == nil || t.Caught.Protected {
			continue
		}
		t.Doing = doingCrashed + "; its " + describeHandler(s, t)
		t.In = t.Caught.Signal
		t.Site = siteOfCrash(s, asIfDead(p.Process, t.Caught))
		t.LibraryCall = nil
		t.Culprit = true
	}
}

// addGuardFinding tells of a culprit that handles a fault on memory which the program has protected.
func addGuardFinding(s *snapshot.Snapshot, report *Report) {
	for i := range report.Processes {
		p := &report.Processes[i]
		for j := range p.Threads {
			if t := &p.Threads[j]; t.Culprit && t.Caught != nil && t.Caught.Protected {
				summary := describeGuard(s, p.Process, t.Caught)
				finding := Finding{Kind: SlowThread, Summary: summary, Advice: adviceOnGuard}
				report.Findings = append(report.Findings, finding)
				return
			}
		}
	}
}

// asIfDead selects one of a process's crashes for [snapshot.Snapshot.CrashFrames].
func asIfDead(p *snapshot.Process, crash *snapshot.Crash) *snapshot.Process {
	return &snapshot.Process{Threads: p.Threads, Crash: crash}
}
