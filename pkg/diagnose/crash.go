package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func hasCrashed(p snapshot.Process) bool {
	return p.Crash != nil
}

// explainCrashes judges the job as if each process that crashed had exited, and puts the crashes first.
func explainCrashes(s *snapshot.Snapshot) *Report {
	report := Explain(withCrashesAsExits(s))

	var first *snapshot.Process
	var ranks []int
	for i := range s.Latest() {
		p := &s.Latest()[i]
		if !hasCrashed(*p) {
			continue
		}
		report.Processes[i] = Process{Process: p, Threads: []Thread{crashedThread(s, p)}}
		if first == nil {
			first = p
		}
		if p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		}
	}

	report.Findings = slices.Insert(report.Findings, 0, crashFinding(s, first, ranks))
	report.Culprits = rankset.Sorted(append(report.Culprits, ranks...))
	if report.Verdict == Running {
		report.Verdict = Unknown
		report.Evidence = evidenceOfCrash
	}
	return report
}

func withCrashesAsExits(s *snapshot.Snapshot) *snapshot.Snapshot {
	latest := slices.Clone(s.Latest())
	for i, p := range latest {
		if hasCrashed(p) {
			latest[i] = snapshot.Process{
				Rank:    p.Rank,
				JobSize: p.JobSize,
				Job:     p.Job,
				Kinship: p.Kinship,
				PID:     p.PID,
				Host:    p.Host,
				State:   snapshot.Exited,
			}
		}
	}
	passes := slices.Clone(s.Passes)
	last := &passes[len(passes)-1]
	*last = snapshot.Pass{Processes: latest, Children: last.Children, Reach: last.Reach}
	return &snapshot.Snapshot{Stacks: s.Stacks, Groups: s.Groups, Passes: passes}
}

func crashedThread(s *snapshot.Snapshot, p *snapshot.Process) Thread {
	return Thread{
		Thread:  threadIn(p, p.Crash.Thread),
		Number:  mpi.Unknown,
		In:      p.Crash.Signal,
		Site:    s.CrashSite(p),
		State:   Free,
		Culprit: true,
		Doing:   doingCrashed,
	}
}
