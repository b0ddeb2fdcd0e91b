package mpich

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Side selects one group of a communicator.
type Side uint8

// The groups that a communicator can have.
const (
	// Intra is the only group of an intracommunicator.
	Intra Side = iota
	// InterLocal and InterRemote are those of an intercommunicator.
	InterLocal
	InterRemote
)

// readMembers sets a communicator's groups. It gives an error if they cannot be those of a finished communicator.
func (r *library) readMembers(comm *communicator, isInter bool) error {
	object := r.At(comm.Address)
	if isInter {
		comm.Local = r.readGroup(object, InterLocal)
		comm.Remote = r.readGroup(object, InterRemote)
	} else {
		comm.Local = r.readGroup(object, Intra)
	}
	if object.Err() != nil {
		return object.Err()
	}
	place := r.place()
	if comm.Local.WorldRank(mpi.Value(comm.Rank)) != place.rank {
		return reader.Inconsistent("they lack the process itself")
	}
	if last := place.size - 1; comm.Address == r.roots.world && comm.Local.WorldRank(last) != last {
		return reader.Inconsistent("they are not the ranks of the job")
	}
	return cmp.Or(checkGroup(comm.Local, place.size), checkGroup(comm.Remote, place.size))
}

func checkGroup(group *mpi.Group, worldSize mpi.Value) error {
	if group == nil {
		return nil
	}
	for _, run := range group.Runs {
		if !run.World.IsNumber() {
			continue
		}
		if run.Count > 1 && run.Stride == 0 {
			return reader.Inconsistent("they have a process twice")
		}
		last := run.World + mpi.Value((run.Count-1)*run.Stride)
		if max(run.World, last) >= worldSize {
			return reader.Inconsistent("they have a rank that the job lacks")
		}
	}
	return nil
}

// memberList gives the world rank of each member, in whichever form the build keeps them.
type memberList struct {
	worldRank func(i int) mpi.Value
	// foreign, if not nil, names a member that has no world rank. The world is empty if it cannot.
	foreign func(i int) (world string, rank int)
	// regular says that the ranks are evenly spaced.
	regular bool
}

func (m memberList) appendTo(group *mpi.Group, i int) {
	own := m.worldRank(i)
	if own.IsNumber() || m.foreign == nil {
		group.Append(own)
		return
	}
	world, rank := m.foreign(i)
	if world == "" || rank < 0 || rank >= maxItems {
		group.Append(mpi.Unknown)
		return
	}
	group.AppendForeign(world, rank)
}

func (r *library) readGroup(object layout.Cursor, side Side) *mpi.Group {
	f := r.layout.Fields.Communicator
	sizeMember := f.LocalSize
	if side == InterRemote {
		sizeMember = f.RemoteSize
	}
	size := int(object.Int32(sizeMember))
	group := &mpi.Group{}
	if size < 0 || size > maxItems {
		object.Fail("the size", reader.Inconsistent("it is absurd"))
		return group
	}
	var members memberList
	switch {
	case f.Group.Present:
		members = r.groupMembers(object, side, size)
	case f.Map.Present:
		members = r.mapMembers(object, side)
	default:
		members = r.connectionMembers(object, side)
	}
	for i := 0; i < size && object.Err() == nil; i++ {
		if members.regular && i == 2 && extendRun(group, size, members.worldRank(size-1)) {
			break
		}
		members.appendTo(group, i)
	}
	return group
}

// extendRun makes a whole regular group, however large, of its first two members. Its last member is the check.
func extendRun(group *mpi.Group, size int, last mpi.Value) bool {
	if len(group.Runs) != 1 || len(group.Foreign) > 0 {
		return false
	}
	run := &group.Runs[0]
	canCheck := last.IsNumber() || run.Stride == 0
	if !canCheck || last != run.World+mpi.Value((size-1)*run.Stride) {
		return false
	}
	run.Count = size
	return true
}

// rankInJob gives Unknown for a process of another job.
func rankInJob(ownJob bool, rank int64) mpi.Value {
	if !ownJob || rank < 0 || rank >= maxItems {
		return mpi.Unknown
	}
	return mpi.Value(rank)
}

// groupMembers reads an MPIR_Group of 5.0. The upper half of a process id numbers the job, and is 0 for the own.
func (r *library) groupMembers(comm layout.Cursor, side Side, size int) memberList {
	f := r.layout.Fields
	member := f.Communicator.Group
	if side == InterRemote {
		member = f.Communicator.RemoteGroup
	}
	group := comm.Follow(member)
	if int(group.Int32(f.Group.Size)) != size {
		group.Fail(f.Group.Size.Name, reader.Inconsistent("it differs from the communicator's"))
	}
	return r.mappedMembers(group)
}

func (r *library) mappedMembers(group layout.Cursor) memberList {
	f := r.layout.Fields
	offset := group.Int64(f.Group.Offset)
	isListed := group.Bool(f.Group.Listed)
	// The address of the list is in a union with the offset.
	ids := group.Moved(target.Address(offset))
	idOf := func(i int) int64 { return int64(ids.Element(i).Address()) }
	if !isListed {
		stride := group.Int64(f.Group.Stride)
		idOf = func(i int) int64 { return offset + int64(i)*stride }
	}
	return memberList{
		worldRank: func(i int) mpi.Value { return rankInJob(true, idOf(i)) },
		foreign:   func(i int) (string, int) { return r.foreignProcess(idOf(i)) },
		regular:   !isListed,
	}
}

// mapForm is half of an MPIDI_rank_map_mode. Each form but the last has two modes: the odd one is for a map
// within the process's own job.
type mapForm int32

const (
	directMap mapForm = iota
	offsetMap
	strideMap
	strideBlockMap
	lookupMap
	manyJobsMap

	// noMapMode is MPIDI_RANK_MAP_NONE.
	noMapMode = 2*int32(manyJobsMap) + 1
)

// rankMap is an MPIDI_rank_map_t of ch4 before 5.0.
type rankMap struct {
	form   mapForm
	ownJob bool
	offset int
	stride int
	block  int
	// table is the array of a form that has one.
	table layout.Cursor
}

func (r *library) mapMembers(comm layout.Cursor, side Side) memberList {
	f := r.layout.Fields
	// The map describes the peers, so only an intercommunicator has its own side apart.
	member := f.Communicator.Map
	if side == InterLocal {
		member = f.Communicator.LocalMap
	}
	object := comm.Inner(member)
	mode := object.Int32(f.Map.Mode)
	m := rankMap{
		form:   mapForm(mode / 2),
		ownJob: mode%2 == 1 || object.Int32(f.Map.Job) == 0,
		offset: int(object.Int32(f.Map.Offset)),
		stride: int(object.Int32(f.Map.Stride)),
		block:  int(object.Int32(f.Map.Block)),
		table:  object.Follow(f.Map.Table),
	}
	hasEmptyBlocks := m.form == strideBlockMap && m.block < 1
	if mode < 0 || mode >= noMapMode || hasEmptyBlocks {
		object.Fail(f.Map.Mode.Name, reader.Inconsistent("it is no form of map"))
	}
	return memberList{worldRank: m.worldRank, regular: m.form <= strideMap}
}

func (m rankMap) worldRank(i int) mpi.Value {
	switch m.form {
	case directMap:
		return rankInJob(m.ownJob, int64(i))
	case offsetMap:
		return rankInJob(m.ownJob, int64(m.offset+i))
	case strideMap:
		return rankInJob(m.ownJob, int64(m.offset+i*m.stride))
	case strideBlockMap:
		return rankInJob(m.ownJob, int64(m.offset+i/m.block*m.stride+i%m.block))
	case lookupMap:
		return rankInJob(m.ownJob, int64(m.table.Int32Element(i)))
	default:
		// Each entry is a job and a rank in it.
		job := m.table.Int32Element(2 * i)
		return rankInJob(job == 0, int64(m.table.Int32Element(2*i+1)))
	}
}

// connectionMembers reads ch3's table of virtual connections.
func (r *library) connectionMembers(comm layout.Cursor, side Side) memberList {
	f := r.layout.Fields
	// The table describes the peers, so only an intercommunicator has its own side apart.
	member := f.Communicator.Table
	if side == InterLocal {
		member = f.Communicator.LocalTable
	}
	connections := comm.Follow(member).Inner(f.Table.Connections)
	ownJob := r.ownProcessGroup()
	worldRank := func(i int) mpi.Value {
		connection := connections.Element(i)
		return rankInJob(connection.Pointer(f.Connection.Job) == ownJob, int64(connection.Int32(f.Connection.Rank)))
	}
	foreign := func(i int) (string, int) {
		connection := connections.Element(i)
		return r.nameOfProcessGroup(connection.Pointer(f.Connection.Job)), int(connection.Int32(f.Connection.Rank))
	}
	return memberList{worldRank: worldRank, foreign: foreign, regular: comm.Address() == r.roots.world}
}
