package diagnose

import (
	"fmt"
	"path"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func hasCrashed(p snapshot.Process) bool { return p.Crash != nil }

// explainCrashes judges the job as if each process that crashed had exited, and puts the crashes first.
func explainCrashes(s *snapshot.Snapshot) *Report {
	rest := slices.Clone(s.Latest())
	for i, p := range rest {
		if hasCrashed(p) {
			rest[i] = snapshot.Process{Rank: p.Rank, JobSize: p.JobSize, Job: p.Job, PID: p.PID, Host: p.Host, State: snapshot.Exited}
		}
	}
	report := Explain(&snapshot.Snapshot{Stacks: s.Stacks, Groups: s.Groups, Passes: append(slices.Clone(s.Passes[:len(s.Passes)-1]), snapshot.Pass{Processes: rest})})
	var first string
	var ranks []int
	for i := range rest {
		p := &s.Latest()[i]
		if !hasCrashed(*p) {
			continue
		}
		n := slices.IndexFunc(p.Threads, func(t snapshot.Thread) bool { return t.ID == p.Crash.Thread })
		t := Thread{Thread: &p.Threads[n], Number: mpi.Unknown, In: p.Crash.Signal, Site: s.CrashSite(p), State: Free, Culprit: true, Doing: "crashed"}
		if report.Processes[i] = (Process{p, []Thread{t}}); first == "" {
			first = DescribeCrash(s, p)
		}
		if p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		}
	}
	if len(ranks) > 1 {
		first += " So did " + rankset.Named("rank", ranks[1:]) + "."
	}
	report.Findings = slices.Insert(report.Findings, 0, Finding{Crashed, first, "Look there first: the other ranks only wait for the one that crashed. `rankscope stacks` has the whole stack."})
	if report.Culprits = rankset.Sorted(append(report.Culprits, ranks...)); report.Verdict == Running {
		report.Verdict, report.Evidence = Unknown, "The job has crashed, and nothing that was read waits."
	}
	return report
}

// DescribeCrash gives a sentence on the signal and the faulting frame of a process that has crashed.
func DescribeCrash(s *snapshot.Snapshot, p *snapshot.Process) string {
	place := func(site snapshot.Site) (text string) {
		if site.Function != "" {
			text = " in " + site.Function
		}
		if site.File != "" {
			text += fmt.Sprintf(" at %s:%d", path.Base(site.File), site.Line)
		}
		return text
	}
	text := fmt.Sprintf("Pid %d crashed with %s", p.PID, p.Crash.Signal)
	if p.Rank.IsNumber() {
		text = fmt.Sprintf("Rank %v crashed with %s", p.Rank, p.Crash.Signal)
	}
	if p.Crash.Fault && (p.Crash.Signal == "SIGSEGV" || p.Crash.Signal == "SIGBUS") {
		text += " on the address " + p.Crash.Address.String()
	}
	// The frames in which a program raises a signal say nothing.
	if frames := s.CrashFrames(p); len(frames) > 0 && p.Crash.Fault && !frames[0].Application {
		if text += place(frames[0].Site); frames[0].Module == "" {
			text += " outside all loaded files"
		} else if frames[0].Function == "" {
			text += fmt.Sprintf(" in %s+%#x", path.Base(frames[0].Module), frames[0].Offset)
		}
		if s.CrashSite(p) != (snapshot.Site{}) {
			text += ", called"
		}
	}
	return text + place(s.CrashSite(p)) + "."
}
