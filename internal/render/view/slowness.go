package view

// This file words what a profile says of each rank, and what makes the job slow.

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Percent rounds a share, but never to nothing.
func Percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return percentText(percentOf(share))
}

func percentOf(share float64) int { return int(math.Round(100 * share)) }

// SamplingNote gives "Sampled 100 times in 10 s."
func SamplingNote(p *snapshot.Profile) string {
	note := fmt.Sprintf("Sampled %s in %s", Count(p.Looks, "time", "times"), brief.Duration(p.Duration))
	switch p.End {
	case "":
		return note + "."
	case snapshot.JobEnded:
		return note + ", until the job ended."
	default:
		return note + ", until it was interrupted."
	}
}

// TimeHeader names the cells of [TimeRows].
func TimeHeader() []string { return []string{"RANKS", "WAITS IN MPI", "PROCESSOR", "MOSTLY IN"} }

type timeKey struct {
	place string
	// These are in fifths. alone keeps a process from being folded.
	waiting, processors, alone int
}

type timeGroup struct {
	members             Members
	waiting, processors bounds[int]
}

// TimeRows folds the ranks that spend their time alike. Those that wait least come first.
func TimeRows(report *profile.Report, o Options) []Row {
	var groups orderedMap[timeKey, timeGroup]
	places := report.MostlyIn()
	for i, rank := range report.Ranks {
		if !o.Lists(rank.Process) {
			continue
		}
		processors, isKnown := rank.Processors()
		key := timeKey{place: places[i], waiting: fifths(rank.WaitingShare()), processors: fifths(processors)}
		if o.All {
			key.alone = i
		}
		group := groups.at(key)
		group.members.add(rank.Process)
		if rank.Process.Rank.IsNumber() {
			group.waiting.add(percentOf(rank.WaitingShare()))
		}
		if isKnown {
			group.processors.add(percentOf(processors))
		}
	}
	keys := slices.SortedStableFunc(slices.Values(groups.keys), func(a, b timeKey) int { return a.waiting - b.waiting })
	var rows []Row
	for _, key := range keys {
		group := groups.at(key)
		rows = append(rows,
			PlainRow(group.members.String(), percentRange(group.waiting), percentRange(group.processors),
				OrDash(key.place)))
	}
	return rows
}

func fifths(share float64) int { return int(math.Round(5 * share)) }

func percentRange(b bounds[int]) string {
	if !b.isSet {
		return Dash
	}
	return b.text(percentText)
}

// Finding is one cause of a job's slowness.
type Finding struct {
	Kind    string
	Ranks   []*profile.Rank
	Site    snapshot.Site
	Summary string
}

// The kinds of finding.
const (
	kindAwaited         = "awaited"
	kindSharedCores     = "shared-cores"
	kindLittleProcessor = "little-processor-time"
	kindSwap            = "swap"
	kindPaging          = "paging"
)

// Findings has all that the report does.
func Findings(report *profile.Report) []Finding {
	var findings []Finding
	for _, slow := range report.Slow {
		findings = append(findings, Finding{
			Kind:    kindAwaited,
			Ranks:   slow.Ranks,
			Site:    slow.Site,
			Summary: slowText(slow),
		})
	}
	for _, shortage := range report.Shortages {
		findings = append(findings, findingOfShortage(shortage))
	}
	return append(findings, findingsOfPaging(report.Paging)...)
}

// SlownessNotes gives a few findings of each kind, or else says that nothing stands out.
func SlownessNotes(report *profile.Report) []string {
	const mostOfKind = 3
	var notes []string
	var rest orderedMap[string, []*profile.Rank]
	shown := map[string]int{}
	for _, finding := range Findings(report) {
		shown[finding.Kind]++
		if shown[finding.Kind] <= mostOfKind {
			notes = append(notes, finding.Summary)
		} else {
			*rest.at(finding.Kind) = append(*rest.at(finding.Kind), finding.Ranks...)
		}
	}
	for i, kind := range rest.keys {
		if kind == kindAwaited {
			notes = append(notes, "They also wait for "+namedRanks(*rest.values[i])+", in other functions.")
		} else {
			notes = append(notes, "The processors are also too few for "+namedRanks(*rest.values[i])+".")
		}
	}
	if note := balanceNote(report); note != "" {
		notes = append(notes, note)
	}
	return notes
}

// balanceNote is empty unless several ranks were sampled, and none is waited for more than the others.
func balanceNote(report *profile.Report) string {
	const enoughLooks = 30
	var waiting bounds[int]
	ranks := 0
	for _, rank := range report.Ranks {
		if rank.Process.Rank.IsNumber() {
			waiting.add(percentOf(rank.WaitingShare()))
			ranks++
		}
	}
	switch {
	case len(report.Slow) > 0 || ranks < 2:
		return ""
	case report.Looks < enoughLooks:
		return "No rank stands out as the one that the others wait for, but the samples are few."
	default:
		return "No rank stands out as the one that the others wait for. Each waits in MPI for " +
			percentRange(waiting) + " of its time."
	}
}

func namedRanks(ranks []*profile.Rank) string {
	var numbers, pids []int
	for _, rank := range ranks {
		pids = append(pids, rank.PID)
		if rank.Process.Rank.IsNumber() {
			numbers = append(numbers, int(rank.Process.Rank))
		}
	}
	if len(numbers) < len(ranks) {
		return rankset.Named("pid", rankset.Sorted(pids))
	}
	return rankset.Named("rank", rankset.Sorted(numbers))
}

// subjectWith starts a sentence with some ranks, and a verb that takes an s in the singular.
func subjectWith(ranks []*profile.Rank, verb string) string {
	subject := namedRanks(ranks)
	if len(ranks) == 1 {
		verb += "s"
	}
	return strings.ToUpper(subject[:1]) + subject[1:] + " " + verb
}

func slowText(slow *profile.Slowness) string {
	text := "The others wait most for " + namedRanks(slow.Ranks)
	subject := "It"
	if len(slow.Ranks) > 1 {
		subject = "Each"
	}
	isStopped := func(rank *profile.Rank) bool { return 2*rank.Stopped > rank.Looks }
	switch {
	case slices.ContainsFunc(slow.Ranks, isStopped):
		text += ", which a signal has stopped."
	case slow.Site.Function == "":
		text += "."
	default:
		text += fmt.Sprintf(", in %s. %s is there for %s of the time, and the others for %s.",
			excessText(slow.Excess), subject, Percent(slow.Share), Percent(slow.OthersShare))
	}
	return text + fmt.Sprintf(" %s waits in MPI for %s, and those that need it for %s.",
		subject, Percent(slow.Waiting), Percent(slow.OthersWaiting))
}

func excessText(excess profile.Excess) string {
	text := excess.Site.Function
	if excess.Site.File != "" {
		text += fmt.Sprintf(" at %s:%d", path.Base(excess.Site.File), excess.Site.Line)
	}
	if excess.Callee != "" {
		text += ", mostly below " + excess.Callee
	}
	return text
}

func findingOfShortage(s *profile.Shortage) Finding {
	cores := "cores " + s.Cores
	if s.CoreCount == 1 {
		cores = "core " + s.Cores
	}
	cores += " of " + s.Host
	got := Percent(s.Got/s.Wanted) + " of the processor time that"
	const checkBinding = "Check how the launcher binds ranks and threads, and how many it starts."
	finding := Finding{Kind: kindSharedCores, Ranks: s.Ranks}
	switch {
	case s.IsOwn() && len(s.Ranks) > 1:
		finding.Summary = fmt.Sprintf("%s %s, and get %s they want. %s",
			subjectWith(s.Ranks, "share"), cores, got, checkBinding)
	case s.IsOwn():
		finding.Summary = fmt.Sprintf("The threads of %s share %s, and get %s they want. %s",
			namedRanks(s.Ranks), cores, got, checkBinding)
	default:
		finding.Kind = kindLittleProcessor
		finding.Summary = fmt.Sprintf(
			"%s only %s is wanted on %s. Other processes run there, or a cgroup sets a limit.",
			subjectWith(s.Ranks, "get"), got, cores)
	}
	return finding
}

// findingsOfPaging tells swapping from the reading of mapped files, which the kernel counts with it.
func findingsOfPaging(ranks []*profile.Rank) []Finding {
	var byCause orderedMap[string, []*profile.Rank]
	for _, rank := range ranks {
		kind := kindPaging
		if rank.SwappedBytes > 0 {
			kind = kindSwap
		}
		*byCause.at(kind) = append(*byCause.at(kind), rank)
	}
	var findings []Finding
	for i, kind := range byCause.keys {
		finding := Finding{Kind: kind, Ranks: *byCause.values[i]}
		var rate float64
		var swapped uint64
		for _, rank := range finding.Ranks {
			rate = max(rate, rank.FaultRate())
			swapped = max(swapped, rank.SwappedBytes)
		}
		if kind == kindSwap {
			finding.Summary = fmt.Sprintf(
				"%s: up to %d MB are swapped out, and %.0f pages a second come back. Give each rank more memory.",
				subjectWith(finding.Ranks, "swap"), (swapped+1<<20-1)>>20, rate)
		} else {
			finding.Summary = fmt.Sprintf(
				"%s up to %.0f pages a second from mapped files. Memory may be too short to keep them.",
				subjectWith(finding.Ranks, "load"), rate)
		}
		findings = append(findings, finding)
	}
	return findings
}
