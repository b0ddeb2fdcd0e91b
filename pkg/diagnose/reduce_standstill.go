package diagnose

// This file lets a watch weigh on a verdict. The last passes cannot tell a long step from a hang, but the time before
// them can.

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// HasWaiters reports whether a thread waits in a call or a construct, or polls. A stall without any is one of threads
// that merely sleep in the kernel, as those of a healthy job do in their input and output.
func (r *Report) HasWaiters() bool {
	for i := range r.Processes {
		waits := func(t Thread) bool { return t.State != Free && t.In != "" }
		if slices.ContainsFunc(r.Processes[i].Threads, waits) {
			return true
		}
	}
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind == Polling })
}

// stoodStillWhenWatched reports whether a watch has seen nothing at all happen for its period.
func (j *job) stoodStillWhenWatched() bool {
	watch := j.snapshot.Watch
	return watch != nil && watch.Work.Current > 0 && watch.Work.Current >= watch.Period
}

// weighWatch takes the report on the last passes.
func weighWatch(report *Report, s *snapshot.Snapshot) {
	watch := s.Watch
	isInStep := report.mayBeOneStep() && len(s.MissingRanks()) == 0 && goesOn(report, watch)
	if isInStep || watch.End == snapshot.JobEnded {
		report.Verdict = Running
		report.Evidence = ""
		report.Findings = nil
		report.clearBlame()
	}
	explainWatch(report, s)
}

// mayBeOneStep reports whether the last passes show nothing that a healthy job could not.
func (r *Report) mayBeOneStep() bool {
	isFault := func(f Finding) bool {
		return f.Kind != SlowRank && f.Kind != SlowThread && f.Kind != Polling && f.Kind != Incomplete
	}
	return (r.Verdict == Stalled || r.Verdict == Unknown) && !slices.ContainsFunc(r.Findings, isFault)
}

func (r *Report) clearBlame() {
	r.Culprits = nil
	for i := range r.Processes {
		for n := range r.Processes[i].Threads {
			r.Processes[i].Threads[n].Culprit = false
		}
	}
}

// goesOn reports whether the job's present pause is like those that it has come out of.
func goesOn(report *Report, watch *snapshot.Watch) bool {
	pauses := watch.Progress
	if report.Verdict == Stalled && !report.HasWaiters() {
		pauses = watch.Work
	}
	computes := slices.ContainsFunc(watch.Processes, func(p snapshot.Watched) bool {
		return p.Conduct == snapshot.Computes
	})
	// Ranks are read one after another, so one exchange can show in two looks.
	const changesOfOneExchange = 2
	switch {
	case pauses.Changes == 0:
		return false
	case !computes:
		return pauses.Current <= pauses.Longest+pauses.Longest/2
	case pauses.Changes <= changesOfOneExchange:
		// No whole step was seen, so the present one cannot be called too long.
		return true
	default:
		return pauses.Current <= 2*max(pauses.Longest, pauses.First)
	}
}

// StillRanks lists the ranks that have stood still for the period of a watch, while the messages of others moved.
func StillRanks(watch *snapshot.Watch) []int {
	// A rank whose messages have moved about as lately as any merely waits for the next step.
	look := watch.Duration / time.Duration(max(1, watch.Looks))
	least := max(watch.Period, 2*(watch.Progress.Current+look))
	var ranks []int
	for _, p := range watch.Processes {
		if p.Rank.IsNumber() && p.Still >= least {
			ranks = append(ranks, int(p.Rank))
		}
	}
	return ranks
}
