// Package view turns snapshots, verdicts and traces into what the output formats show: groups of like ranks, rows,
// trees and sums. It writes nothing itself. Its sibling packages text, json, dot and html do that.
package view

import (
	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Options are the choices that all views share.
type Options struct {
	// Ranks, if not nil, limits the processes that are listed.
	Ranks rankset.Set
	// All turns off folding, cutting and hiding.
	All bool
	// Internal also shows the MPI library's own requests.
	Internal bool
	// Logical continues the stack of an OpenMP worker into the thread that opened its region.
	Logical bool
	// Locals shows the variables that a snapshot has.
	Locals bool
	Colour bool
}

// Lists reports whether a view shows a process.
func (o Options) Lists(process *snapshot.Process) bool {
	if process.State == snapshot.Unreadable {
		return false
	}
	if o.Ranks == nil {
		return true
	}
	_, rank := snapshot.SplitRank(process.Rank)
	return rank.IsNumber() && o.Ranks.Contains(int(rank))
}

// Listed returns the processes of the last pass that a view shows.
func (o Options) Listed(s *snapshot.Snapshot) []*snapshot.Process {
	processes := s.Latest()
	listed := make([]*snapshot.Process, 0, len(processes))
	for i := range processes {
		if o.Lists(&processes[i]) {
			listed = append(listed, &processes[i])
		}
	}
	return listed
}
