package openmpi

import (
	"strconv"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// processName identifies a process among connected jobs. Its rank is that in its job's MPI_COMM_WORLD.
type processName struct{ job, rank uint32 }

func (n processName) world() string { return strconv.FormatUint(uint64(n.job), 10) }

// nameOf decodes a member of a group. That is the address of an opal_proc_t or, with bit 0 set, the packed name of
// a peer that has not been needed yet.
func (o *objects) nameOf(proc layout.Cursor) processName {
	if proc.Address()&1 != 0 {
		return unpackName(uint64(proc.Address()))
	}
	o.expect(proc, procClass)
	return processName{job: proc.Uint32(o.fields.Proc.Job), rank: proc.Uint32(o.fields.Proc.Rank)}
}

// unpackName takes, from the top: 32 bits of rank, 16 of the job's family, 15 of the job within its family.
func unpackName(packed uint64) processName {
	family := uint32(packed) & 0xffff0000
	withinFamily := uint32(packed) >> 1 & 0x7fff
	return processName{job: family | withinFamily, rank: uint32(packed >> 32)}
}

func (o *objects) ownName() (processName, error) {
	proc := o.global("ompi_proc_local_proc").Element(0)
	name := o.nameOf(proc)
	return name, proc.Err()
}

func (o *objects) groupSize(group layout.Cursor) int {
	size := o.expect(group, groupClass).Int32(o.fields.Group.Size)
	if size < 0 || size > maxItems {
		group.Fail(o.fields.Group.Size.Name, reader.Inconsistent("it is absurd"))
		return 0
	}
	return int(size)
}

// isDense is false for the compact groups of --enable-sparse-groups, which list no members.
func (o *objects) isDense(group layout.Cursor) bool {
	const flagDense = 0x4
	return group.Uint32(o.fields.Group.Flags)&flagDense != 0
}

func (o *objects) member(group layout.Cursor, rank int) processName {
	return o.nameOf(group.Follow(o.fields.Group.Members).Element(rank))
}

// readGroup gives the world rank of each member. A member of another job than self's is named with that job.
func (o *objects) readGroup(group layout.Cursor, self processName) *mpi.Group {
	size := o.groupSize(group)
	members := group.Follow(o.fields.Group.Members)
	switch {
	case size == 0:
		return &mpi.Group{}
	case !o.isDense(group):
		return &mpi.Group{Runs: []mpi.Run{{Count: size, World: mpi.Unknown}}}
	case o.isWorldGroup(group, self):
		// The world is its own ranks in order, however large it is.
		return &mpi.Group{Runs: []mpi.Run{{Count: size, Stride: min(size-1, 1)}}}
	}
	decoded := &mpi.Group{}
	for i := 0; i < size && group.Err() == nil; i++ {
		name := o.nameOf(members.Element(i))
		switch {
		case name.rank >= maxItems:
			group.Fail(o.fields.Group.Members.Name, reader.Inconsistent("one has an absurd rank"))
		case name.job != self.job:
			decoded.AppendForeign(name.world(), int(name.rank))
		default:
			decoded.Append(mpi.Value(name.rank))
		}
	}
	return decoded
}

func (o *objects) isWorldGroup(group layout.Cursor, self processName) bool {
	if group.Address() != o.global(worldSymbol).Pointer(o.fields.Communicator.LocalGroup) {
		return false
	}
	return int(self.rank) < o.groupSize(group) && o.member(group, int(self.rank)) == self
}
