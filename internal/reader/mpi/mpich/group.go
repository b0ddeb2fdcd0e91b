package mpich

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// This file reads an MPIR_Group by itself, as the epochs of a window name it.

// The offsets in an MPIR_Group. Before 5.0 it points at an array whose entries start with a process id.
const (
	groupSizeOffset    = 8
	groupRankOffset    = 12
	groupEntriesOffset = 24
)

// optionalGroup gives nil for a null pointer. It fails the cursor for anything else that is no group
// of a window's members.
func (r *library) optionalGroup(object layout.Cursor, of *window) *mpi.Group {
	if object.Address() == 0 {
		return nil
	}
	size := int(int32At(object, groupSizeOffset))
	if r.handleOf(object).Kind() != groupKind || size < 0 || size > of.comm.Local.Size() {
		object.Fail("a group", reader.Inconsistent("it is none"))
		return nil
	}
	members := r.membersOfGroup(object)
	group := &mpi.Group{}
	for i := 0; i < size && object.Err() == nil; i++ {
		members.appendTo(group, i)
	}

	place := r.place()
	ownRank := mpi.Value(int32At(object, groupRankOffset))
	placesProcess := ownRank >= 0 && group.WorldRank(ownRank) == place.rank
	if placesProcess != group.Contains(place.rank) || checkGroup(group, place.size) != nil {
		object.Fail("a group", reader.Inconsistent("its members make no sense"))
	}
	return group
}

// membersOfGroup takes a process id that is no world rank for one of another job. Its upper bits number that job.
func (r *library) membersOfGroup(object layout.Cursor) memberList {
	if r.layout.Fields.Communicator.Group.Present {
		return r.mappedMembers(object)
	}
	entries := pointerAt(object, groupEntriesOffset)
	return memberList{worldRank: func(i int) mpi.Value {
		// An entry is an id and an index. Both grew from 4 bytes to 8 with MPI 4.
		if r.hasMPI4Requests() {
			return rankInJob(true, int64(entries.Element(2*i).Address()))
		}
		return rankInJob(true, int64(entries.Int32Element(2*i)))
	}}
}
