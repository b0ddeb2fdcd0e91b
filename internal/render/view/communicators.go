package view

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// CommunicatorRows lists each communicator once, with the cells: name, id, members.
// The MPI_COMM_SELF of all ranks share the last row.
func CommunicatorRows(s *snapshot.Snapshot, o Options) []Row {
	const self = "MPI_COMM_SELF"
	var rows []Row
	var selves Members
	seen := map[snapshot.Key]bool{}
	for _, process := range o.Listed(s) {
		communicators := process.Communicators()
		for i := range communicators {
			comm := &communicators[i]
			if comm.Name == self {
				selves.add(process)
				continue
			}
			if key := comm.Key(); !seen[key] {
				seen[key] = true
				rows = append(rows, communicatorRow(s, comm))
			}
		}
	}
	if len(selves) > 0 {
		rows = append(rows, PlainRow(self, Dash, "each of "+selves.String()))
	}
	return rows
}

func communicatorRow(s *snapshot.Snapshot, comm *snapshot.Communicator) Row {
	members := peersText(WorldRanks(&s.Groups[comm.Local]))
	if comm.Remote != snapshot.NoGroup {
		members += " with " + peersText(WorldRanks(&s.Groups[comm.Remote]))
	}
	return PlainRow(communicatorLabel(comm), comm.ID, members)
}

// WorldRanks lists the members of a group, in the group's order. It never gives nil.
func WorldRanks(group *mpi.Group) []mpi.Value {
	ranks := make([]mpi.Value, 0, group.Size())
	for _, rank := range group.Members() {
		ranks = append(ranks, rank)
	}
	return ranks
}

func communicatorLabel(comm *snapshot.Communicator) string {
	if comm.Name == "" {
		return "#" + comm.ID
	}
	return comm.Name
}
