// Package snapshot holds the state of a whole job as plain data, and saves,
// loads and merges it.
//
// A snapshot is safe to attach to a ticket: it has no message payloads, no raw
// memory and no environment beyond the runtimes' own settings. It has the values
// of variables only if they were asked for.
package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Snapshot is one or more passes over the processes of a job. Processes and passes
// may share the lists and objects in which they are equal, so copy one before changing it.
type Snapshot struct {
	// Arch is the job's processor. It is empty if that is not known, or if the job has several kinds.
	Arch target.Arch
	// Stacks and Groups are stored once, and referred to by index.
	Stacks []Stack
	Groups []mpi.Group
	// Passes are in order of time. There is at least one.
	Passes []Pass
	// Watch is nil unless the job was watched for some time before its last pass.
	Watch *Watch
	// Profile is nil unless the job's stacks were sampled for some time.
	Profile *Profile
}

// Pass is one sample of each process. The processes were read one after another,
// and are sorted by rank, host and pid.
type Pass struct {
	Processes []Process
	// Overlaps says that the pass may have begun on one node before the previous one had ended on another.
	Overlaps bool
	Reach    Reach
	// Nodes are the hosts that have InfiniBand or other RDMA ports. Core files have none.
	Nodes []Node
	// Children are the descendants of the processes that threads wait for. Parents come first.
	Children []Child
}

// Reach says where ranks were looked for, and so what can be done about one that is missing.
type Reach string

// The reaches.
const (
	// AnyReach says nothing. The job may have nodes that were not asked.
	AnyReach Reach = ""
	// OnlyNode is one node, on which all of the job's ranks were started.
	OnlyNode Reach = "only-node"
	// NamedNodes are those of a list of hosts, or of an allocation.
	NamedNodes Reach = "named-nodes"
	// NamedProcesses are some that the user has picked from their job.
	NamedProcesses Reach = "named-processes"
)

// Node is one reading of a node's ports.
type Node struct {
	Host  string
	Time  time.Time
	Ports []fabric.Port
}

// Latest returns the processes of the last pass.
func (s *Snapshot) Latest() []Process {
	return s.Passes[len(s.Passes)-1].Processes
}

// Fabric returns the last reading of each node's ports, and a meter for each host that has had all its readings.
func (s *Snapshot) Fabric() (nodes []Node, meters map[string]*fabric.Meter) {
	meters = map[string]*fabric.Meter{}
	indexOfHost := map[string]int{}
	for _, pass := range s.Passes {
		for _, node := range pass.Nodes {
			if meters[node.Host] == nil {
				meters[node.Host] = &fabric.Meter{}
				indexOfHost[node.Host] = len(nodes)
				nodes = append(nodes, node)
			}
			meters[node.Host].Add(node.Time, node.Ports)
			nodes[indexOfHost[node.Host]] = node
		}
	}
	return nodes, meters
}

// Size is the number of ranks in the job, or 0 without MPI. Of several worlds it counts only the first, unless they
// are [Snapshot.United].
func (s *Snapshot) Size() int {
	if s.isUnited() {
		return s.rankIndex().Len()
	}
	if worlds := s.Worlds(); worlds != nil {
		return worlds[0].Size
	}
	size := 0
	processes := s.Latest()
	for i := range processes {
		size = max(size, processes[i].leastWorldSize())
	}
	return size
}

// MissingRanks lists those of the ranks that [Snapshot.Size] counts of which nothing is known.
// Processes that ignore their launcher miss none.
func (s *Snapshot) MissingRanks() []int {
	if united := s.United(); united != s {
		return rankset.OfWorld(0, united.MissingRanks())
	}
	index := s.rankIndex()
	known := make([]bool, index.Len())
	processes := s.Latest()
	for i := range processes {
		p := &processes[i]
		if p.IgnoresLauncher() {
			return nil
		}
		if position, isRank := index.Position(int(p.Rank)); isRank && p.accountsForRank() {
			known[position] = true
		}
	}
	var missing []int
	for position := range known {
		if !known[position] {
			missing = append(missing, index.Rank(position))
		}
	}
	return missing
}
