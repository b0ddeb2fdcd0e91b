package diagnose

// This file gives the advice that depends on how the job was read.

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

func (w *writer) adviceOnMissingRanks(missing []int) string {
	latest := w.snapshot.Latest()
	isCore := func(p snapshot.Process) bool { return p.State == snapshot.Frozen }
	switch {
	case unreadableCount(latest) >= len(missing):
		return "The warnings say why."
	case slices.ContainsFunc(latest, isCore):
		return "Give the cores of all ranks together, from every node."
	}
	switch w.reach() {
	case snapshot.OnlyNode:
		return "All ranks were started on this node. Look in the job's output for one that has ended, " +
			"or ask again if the job is still starting."
	case snapshot.NamedNodes:
		return "The nodes that answered do not have all ranks. Look for a warning about a node that failed, " +
			"for a node that was left out, or in the job's output for a rank that has ended."
	case snapshot.NamedProcesses:
		return "Only some ranks were asked for. Leave out --only or --ranks, or give all parts of the job together."
	default:
		return "Every node must be read: use --slurm or --hosts, " +
			"or run `rankscope capture` on each and pass the snapshots together."
	}
}

func unreadableCount(processes []snapshot.Process) int {
	count := 0
	for i := range processes {
		if processes[i].State == snapshot.Unreadable {
			count++
		}
	}
	return count
}

// adviceOnOneMoment is for parts of a job that may have been read at different times.
func (j *job) adviceOnOneMoment() string {
	if j.reach() == snapshot.AnyReach {
		return "Use --slurm or --hosts, or capture all nodes at once"
	}
	return "Read the whole job with one `rankscope why`"
}

func (j *job) reach() snapshot.Reach {
	return j.snapshot.Passes[len(j.snapshot.Passes)-1].Reach
}
