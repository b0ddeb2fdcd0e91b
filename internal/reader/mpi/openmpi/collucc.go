package openmpi

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// uccCollectivesBegun gives one more than the count in the team that libucc keeps for a communicator, or 0.
func (r *library) uccCollectivesBegun(module target.Address, comm mpi.Communicator) mpi.Value {
	f := &r.fields.UCCModule
	offset := r.uccCounterOffset()
	if offset == 0 || !f.Team.Present || r.At(module).Pointer(f.Communicator) != comm.Address {
		return 0
	}
	team := r.readRaw(r.At(module).Pointer(f.Team), offset+intSize)
	// A team has its member's rank and its size side by side.
	_, isTeam := team.find(intSize, 2*intSize, func(at int64) bool {
		return int(team.int32(at)) == comm.Rank && int(team.int32(at+intSize)) == comm.Local.Size()
	})
	if !isTeam {
		return 0
	}
	return 1 + mpi.Value(uint32(team.int32(offset)))
}

// measureUCCCounter finds seq_num in a ucc_team_t, or gives 0. It is the only member that ucc_collective_init loads,
// raises by 1 and stores back, and that the making of a team sets too.
func (r *library) measureUCCCounter() int64 {
	const largestTeam = 1 << 12
	begin, _ := r.Lookup("ucc_collective_init")
	create, _ := r.Lookup("ucc_team_create_post")
	used := slices.Collect(r.Analyser().FieldsUsed(begin.Code()))
	initialized := slices.Collect(r.Analyser().FieldsUsed(create.Code()))
	var counters []int64
	for i := 0; i+2 < len(used); i++ {
		offset := used[i]
		isRaised := used[i+1] == 1 && used[i+2] == offset
		if isRaised && offset > word && offset < largestTeam && slices.Contains(initialized, offset) {
			counters = append(counters, offset)
		}
	}
	if len(slices.Compact(counters)) != 1 {
		return 0
	}
	return counters[0]
}
