package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// MissingNote names the ranks of which nothing is known. It is empty if there are none.
func MissingNote(s *snapshot.Snapshot) string {
	missing := s.United().MissingRanks()
	if len(missing) == 0 {
		return ""
	}
	return "Missing: " + rankset.Named("rank", missing) + "."
}

// Warnings gives each problem once, with the ranks that have it. Those beyond the limit are only counted.
func Warnings(s *snapshot.Snapshot, limit int) []string {
	var ranksByProblem orderedMap[string, []int]
	processes := s.United().Latest()
	for i := range processes {
		process := &processes[i]
		for _, problem := range process.Problems {
			ranks := ranksByProblem.at(problem)
			if process.Rank.IsNumber() {
				*ranks = append(*ranks, int(process.Rank))
			}
		}
	}
	var warnings []string
	for i, problem := range ranksByProblem.keys {
		if i == limit {
			return append(warnings, fmt.Sprintf("there are %d more warnings", len(ranksByProblem.keys)-limit))
		}
		if ranks := *ranksByProblem.values[i]; len(ranks) > 0 {
			problem = rankset.Named("rank", rankset.Sorted(ranks)) + ": " + problem
		}
		warnings = append(warnings, problem)
	}
	return warnings
}

// CommunicatorOutcome says whether a process's communicators are all known.
func CommunicatorOutcome(process *snapshot.Process) snapshot.Outcome {
	if process.MPI != nil {
		return process.MPI.Outcome
	}
	return outcomeWithout("MPI library", process)
}

// OpenMPOutcome says whether a process's OpenMP threads are all known.
func OpenMPOutcome(process *snapshot.Process) snapshot.Outcome {
	if process.OpenMP != nil {
		return process.OpenMP.Outcome
	}
	return outcomeWithout("OpenMP runtime", process)
}

// outcomeWithout says why a snapshot has nothing of a runtime.
func outcomeWithout(runtime string, process *snapshot.Process) snapshot.Outcome {
	if process.State == snapshot.Exited {
		return snapshot.Outcome{State: snapshot.NotReadable, Reason: "the process has exited"}
	}
	return snapshot.Outcome{State: snapshot.Unsupported, Reason: "no " + runtime + " was found in the process"}
}

// addressInReason matches what makes the same problem read differently on each rank.
var addressInReason = regexp.MustCompile(`( of the object)? at 0x[0-9a-f]+`)

// QueueProblems gives each reason why a process's queues are not complete, once and without addresses.
func QueueProblems(process *snapshot.Process) []string {
	problems := appendProblem(nil, CommunicatorOutcome(process))
	communicators := process.Communicators()
	for i := range communicators {
		for _, queue := range queuesOf(&communicators[i]) {
			problems = appendProblem(problems, *queue.Outcome)
		}
	}
	return problems
}

func appendProblem(problems []string, outcome snapshot.Outcome) []string {
	if outcome.State == snapshot.Complete {
		return problems
	}
	prefix := string(outcome.State) + ": "
	problem := addressInReason.ReplaceAllString(prefix+strings.TrimPrefix(outcome.Reason, prefix), "")
	if slices.Contains(problems, problem) {
		return problems
	}
	return append(problems, problem)
}
