// Package diagnose says why a job hangs. It takes a snapshot and gives a
// verdict, and does no I/O.
//
// It builds a wait-for graph whose nodes are threads. A blocked thread has a
// release condition, nested from all-of and any-of. The graph is then reduced:
// "can still act" spreads from the runnable threads, and what it never reaches
// is deadlocked. Whatever is in doubt can act, so doubt never makes a deadlock.
// docs/verdicts.md has the rules.
package diagnose

// The names of the files, and one type for each, follow the steps of Explain:
//
//	job*.go     job         indexes the snapshot, and compares its passes
//	build*.go   builder     gives each thread its release condition, in the graph of graph.go
//	reduce*.go  conclusion  reduces the graph, and reads the verdict and the culprits from what is left
//	word*.go    writer      puts the conclusion into sentences, and decides nothing of the verdict

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ChanceToRun is the processor time that a runnable thread must get between two
// passes before its standing still counts as evidence.
const ChanceToRun = 500 * time.Microsecond

// Explain diagnoses a job.
func Explain(s *snapshot.Snapshot) *Report {
	if united := s.United(); united != s {
		return inOwnRanks(Explain(united), s)
	}
	report := explainPasses(s)
	if s.Watch != nil {
		weighWatch(report, s)
	}
	return report
}

func explainPasses(s *snapshot.Snapshot) *Report {
	if slices.ContainsFunc(s.Latest(), hasCrashed) {
		return explainCrashes(s)
	}
	job := newJob(s)
	graph := buildGraph(job)
	graph.reduce()
	graph.allowCancellation(job)
	report := writeReport(conclude(job, graph))
	leadWithCaughtCrashes(s, report)
	return report
}
