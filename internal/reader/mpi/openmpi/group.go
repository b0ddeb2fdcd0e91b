package openmpi

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// processName identifies a process among connected jobs.
type processName struct{ job, rank uint32 }

func (r *library) procName(proc layout.Cursor) processName {
	// An entry with bit 0 set is the name itself, packed for a peer that has not
	// been needed yet: rank, job family, then the job within its family.
	if packed := uint64(proc.Address()); packed&1 != 0 {
		return processName{job: uint32(packed)&0xffff0000 | uint32(packed)>>1&0x7fff, rank: uint32(packed >> 32)}
	}
	r.expect(proc, "opal_proc_t_class")
	return processName{proc.Uint32(r.fields.Proc.Job), proc.Uint32(r.fields.Proc.Rank)}
}

func (r *library) ownName() (processName, error) {
	self := r.global("ompi_proc_local_proc").Element(0)
	return r.procName(self), self.Err()
}

const groupIsDense = 0x4

func (r *library) groupSize(group layout.Cursor) int {
	size := r.expect(group, "ompi_group_t_class").Int32(r.fields.Group.Size)
	if size < 0 || size > maxItems {
		group.Fail(r.fields.Group.Size.Name, reader.Inconsistent("it is absurd"))
		return 0
	}
	return int(size)
}

// dense is false for the compact groups of --enable-sparse-groups, which list no members.
func (r *library) dense(group layout.Cursor) bool {
	return group.Uint32(r.fields.Group.Flags)&groupIsDense != 0
}

func (r *library) readGroup(group layout.Cursor, self processName) *mpi.Group {
	size, members := r.groupSize(group), group.Follow(r.fields.Group.Members)
	if size == 0 {
		return &mpi.Group{}
	}
	if !r.dense(group) {
		return &mpi.Group{Runs: []mpi.Run{{Count: size, World: mpi.Unknown}}}
	}
	// The world is its own ranks in order, however large it is.
	if r.isWorldGroup(group, self) {
		return &mpi.Group{Runs: []mpi.Run{{Count: size, Stride: min(size-1, 1)}}}
	}
	decoded := &mpi.Group{}
	for i := 0; i < size && group.Err() == nil; i++ {
		if name := r.procName(members.Element(i)); name.job != self.job {
			decoded.Append(mpi.Unknown)
		} else if name.rank < maxItems {
			decoded.Append(mpi.Value(name.rank))
		} else {
			group.Fail(r.fields.Group.Members.Name, reader.Inconsistent("one has an absurd rank"))
		}
	}
	return decoded
}

func (r *library) isWorldGroup(group layout.Cursor, self processName) bool {
	return group.Address() == r.global("ompi_mpi_comm_world").Pointer(r.fields.Communicator.LocalGroup) && int(self.rank) < r.groupSize(group) &&
		r.procName(group.Follow(r.fields.Group.Members).Element(int(self.rank))) == self
}
