package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// explainWatch adds what a watch has seen to a report whose verdict is final.
func explainWatch(report *Report, s *snapshot.Snapshot) {
	watch := s.Watch
	if report.Verdict == Running && watch.Progress.Changes > 0 {
		// The watch says the same, and more.
		report.Evidence = ""
	}
	report.Evidence = strings.TrimSpace(report.Evidence + " " + sentenceOnWatch(report.Verdict, s))
	if watch.End == snapshot.JobEnded {
		return
	}
	for i := range report.Findings {
		report.Findings[i].Advice = adviceAfterWatch(report.Findings[i].Advice, watch)
	}
	if finding, found := findingOnStillRanks(report, watch); found {
		report.Findings = append(report.Findings, finding)
	}
	if finding, found := findingOnImbalance(watch); found && report.Verdict == Running {
		report.Findings = append(report.Findings, finding)
	}
}

// adviceAfterWatch replaces the advice that only suits a single look.
func adviceAfterWatch(advice string, watch *snapshot.Watch) string {
	doubtsHang := advice == adviceOnSlow || advice == adviceOnSleepers
	switch {
	case !doubtsHang || watch.Looks <= 1:
		return advice
	case watch.Work.Current > 0 && watch.Work.Current >= watch.Period:
		return "Unless it is meant to pause for that long, the bug is in that code: see `rankscope stacks`."
	default:
		return "If one step can take that long, watch for longer. " +
			"If not, the bug is in that code: see `rankscope stacks`."
	}
}

func sentenceOnWatch(verdict Verdict, s *snapshot.Snapshot) string {
	watch := s.Watch
	watched := brief.Duration(watch.Duration)
	switch watch.End {
	case snapshot.JobEnded:
		return sentenceOnEnd(watch)
	case snapshot.WatchInterrupted:
		return "The watch was interrupted after " + watched + ". " + sentenceOnPause(verdict, s)
	default:
		return sentenceOnPause(verdict, s)
	}
}

func sentenceOnEnd(watch *snapshot.Watch) string {
	sentence := "The job ended after about " + brief.Duration(watch.Duration) + " of the watch"
	if watch.Work.Current >= max(watch.Duration/4, time.Second) {
		return sentence + ", having stood still " + brief.Span(watch.Work.Current, watch.Duration) + "."
	}
	return sentence + "."
}

func sentenceOnPause(verdict Verdict, s *snapshot.Snapshot) string {
	watch := s.Watch
	watched := brief.Duration(watch.Duration)
	progress := watch.Progress
	noProgress := "No message has moved "
	if s.Size() == 0 {
		noProgress = "No wait has ended "
	}
	switch {
	case watch.Looks <= 1:
		return "That is too short to show a standstill."
	case verdict == Running && progress.Changes > 0:
		longest := max(progress.First, progress.Longest, progress.Current)
		return "It made progress in the " + watched + " watched, with pauses of up to " + brief.Duration(longest) + "."
	case verdict == Running && watch.Work.Changes > 0:
		return "It was at work in the " + watched + " watched."
	case watch.Work.Current > 0 && watch.Work.Current >= progress.Current/2:
		return "The job has stood still " + spanOfWatch(watch.Work.Current, watch) + "."
	case progress.Current > 0:
		return noProgress + spanOfWatch(progress.Current, watch) + clauseOnComputing(watch) + "."
	default:
		return "Part of the job still made progress at the end of the " + watched + " watched."
	}
}

// spanOfWatch gives "for the whole 30 s" or "for the last 12 s of the 30 s watched".
func spanOfWatch(span time.Duration, watch *snapshot.Watch) string {
	text := brief.Span(span, watch.Duration)
	if span < watch.Duration {
		text += " of the " + brief.Duration(watch.Duration) + " watched"
	}
	return text
}

func clauseOnComputing(watch *snapshot.Watch) string {
	computing := watchedWith(watch, func(p snapshot.Watched) bool { return p.Conduct == snapshot.Computes })
	if len(computing) == 0 {
		return ""
	}
	return ", but " + computing.subject("computes", "compute")
}

// watchedGroup is some of the processes of a watch, in its order.
type watchedGroup []snapshot.Watched

func watchedWith(watch *snapshot.Watch, test func(snapshot.Watched) bool) watchedGroup {
	var group watchedGroup
	for _, p := range watch.Processes {
		if test(p) {
			group = append(group, p)
		}
	}
	return group
}

// subject names the group, which is not empty, with the verb that agrees.
func (g watchedGroup) subject(singular, plural string) string {
	var ranks, pids []int
	for _, p := range g {
		pids = append(pids, p.PID)
		if p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		}
	}
	noun, numbers := "rank", rankset.Sorted(ranks)
	if len(ranks) == 0 {
		noun, numbers = "pid", rankset.Sorted(pids)
	}
	if len(numbers) == 1 {
		return rankset.Named(noun, numbers) + " " + singular
	}
	return rankset.Named(noun, numbers) + " " + plural
}

// percent gives the share of the group's looks that count picks.
func (g watchedGroup) percent(count func(snapshot.Watched) int) int {
	picked, looks := 0, 0
	for _, p := range g {
		picked += count(p)
		looks += p.Looks
	}
	return 100 * picked / max(1, looks)
}

func findingOnStillRanks(report *Report, watch *snapshot.Watch) (Finding, bool) {
	ranks := StillRanks(watch)
	still := watchedWith(watch, func(p snapshot.Watched) bool {
		_, found := slices.BinarySearch(ranks, int(p.Rank))
		return found
	})
	if len(still) == 0 {
		return Finding{}, false
	}
	shortest := watch.Duration
	for _, p := range still {
		shortest = min(shortest, p.Still)
	}
	talking := watchedWith(watch, func(p snapshot.Watched) bool {
		return p.Conduct == snapshot.Talks || (p.Quiet < shortest && p.Conduct != snapshot.HasExited)
	})
	if len(talking) == 0 {
		return Finding{}, false
	}
	summary := still.subject("stands", "stand") + " still " + brief.Span(shortest, watch.Duration) +
		placeOfRank(report, ranks[0], len(ranks) > 1) + ", while " + talking.subject("talks", "talk")
	return Finding{
		Kind:    Standstill,
		Summary: asSentence(summary),
		Advice: "That is legal if the others have more to do. If they should be done by now, " +
			"they may be in a loop that never ends: see `rankscope stacks`.",
	}, true
}

// placeOfRank gives ", in MPI_Barrier at main.c:41", or as much of it as is known. It names a rank that is one of many.
func placeOfRank(report *Report, rank int, isOneOfMany bool) string {
	i := slices.IndexFunc(report.Processes, func(p Process) bool { return int(p.Rank) == rank })
	if i < 0 || report.Processes[i].Focus() == nil {
		return ""
	}
	t := &thread{Thread: report.Processes[i].Focus()}
	place := t.atSite()
	if t.In != "" {
		place = " in " + t.In + place
	}
	switch {
	case place == "":
		return ""
	case isOneOfMany:
		return fmt.Sprintf(" (rank %s%s)", rankset.Number(rank), place)
	default:
		return "," + place
	}
}

// findingOnImbalance is for ranks that compute for most of the time, while others that do get their turn mostly wait.
func findingOnImbalance(watch *snapshot.Watch) (Finding, bool) {
	const leastLooks = 4
	isMost := func(count int, p snapshot.Watched) bool { return p.Looks >= leastLooks && 3*count >= 2*p.Looks }
	computing := watchedWith(watch, func(p snapshot.Watched) bool { return isMost(p.Computing, p) })
	waiting := watchedWith(watch, func(p snapshot.Watched) bool {
		return isMost(p.Waiting, p) && p.Still < watch.Duration
	})
	if len(computing) == 0 || len(waiting) == 0 {
		return Finding{}, false
	}
	summary := fmt.Sprintf("%s for %d%% of the time, while %s for %d%% of it",
		computing.subject("computes", "compute"),
		computing.percent(func(p snapshot.Watched) int { return p.Computing }),
		waiting.subject("waits in MPI", "wait in MPI"),
		waiting.percent(func(p snapshot.Watched) int { return p.Waiting }))
	return Finding{
		Kind:    Imbalance,
		Summary: asSentence(summary),
		Advice:  "This is an imbalance, and no hang. To gain time, spread the work more evenly over the ranks.",
	}, true
}

func asSentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }
