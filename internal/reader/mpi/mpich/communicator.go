package mpich

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// The low bits of a context id mark collective traffic, and the hidden
// communicators of a node, of the nodes' leaders and of an intercommunicator's own side.
const (
	collectiveBit = 1
	hiddenBits    = 0xe
	maxName       = 128
)

// communicator is the user's, or a hidden one.
type communicator struct {
	mpi.Communicator
	handle                      uint32
	sendContext, receiveContext int32
	// owner is the user's communicator that this one is or serves.
	owner *communicator
}

type communicatorTable struct {
	users     []*communicator
	byAddress map[target.Address]*communicator
	byHandle  map[uint32]*communicator
	// byContext is by the id that messages to this process carry.
	byContext map[int32]*communicator
	err       error
}

func (r *library) communicators() *communicatorTable {
	if r.table != nil {
		return r.table
	}
	t := &communicatorTable{byAddress: map[target.Address]*communicator{}, byHandle: map[uint32]*communicator{}, byContext: map[int32]*communicator{}, err: r.layoutErr}
	if r.table = t; r.fields == nil || !r.active() {
		return t
	}
	var all []*communicator
	add := func(object layout.Cursor) {
		if comm := r.readCommunicator(object); object.Err() != nil {
			t.err = cmp.Or(t.err, object.Err())
		} else if comm != nil {
			all, t.byAddress[comm.Address], t.byHandle[comm.handle], t.byContext[comm.receiveContext] = append(all, comm), comm, comm, comm
		}
	}
	add(r.at(r.world))
	add(r.at(r.world.Add(r.fields.Communicator.Whole.Size)))
	walk := r.at(0)
	for object := range r.live(communicatorKind, walk) {
		add(object)
	}
	for _, comm := range all {
		if comm.owner = t.byContext[comm.receiveContext&^hiddenBits]; comm.owner == comm {
			t.users = append(t.users, comm)
		}
	}
	t.err = cmp.Or(t.err, walk.Err())
	return t
}

// readCommunicator gives nil for one whose making has not come to its context or its members.
func (r *library) readCommunicator(object layout.Cursor) *communicator {
	f := r.fields.Communicator
	comm := &communicator{handle: object.Uint32(r.fields.Object.Handle), sendContext: r.number(object, f.SendContext), receiveContext: r.number(object, f.ReceiveContext)}
	comm.Address, comm.Name, comm.Rank, comm.Posted = object.Address(), object.Inner(f.Name).Text(maxName), int(object.Int32(f.Rank)), mpi.Unknown
	inter, trial := object.Int32(f.Kind) == 1, r.at(object.Address())
	if comm.Local = r.members(trial, r.fields, inter, false); inter {
		comm.Remote = r.members(trial, r.fields, inter, true)
	}
	own := r.at(r.world).Int32(f.Rank)
	made := trial.Err() == nil && comm.Local.WorldRank(mpi.Value(comm.Rank)) == mpi.Value(own) && (comm.receiveContext != 0 || comm.Address == r.world)
	if !made && comm.handle>>30 == builtinHandle {
		object.Fail("the members", cmp.Or(trial.Err(), reader.Inconsistent("they lack the process itself")))
	}
	// The sides of an intercommunicator each choose the id that they receive with.
	if comm.ID = strconv.Itoa(int(comm.receiveContext)); comm.sendContext != comm.receiveContext {
		comm.ID = fmt.Sprintf("%d.%d", min(comm.sendContext, comm.receiveContext), max(comm.sendContext, comm.receiveContext))
	}
	if !made {
		return nil
	}
	return comm
}

// members decodes one side of a communicator, in whichever form the build has.
func (r *library) members(object layout.Cursor, f *fields, inter, remote bool) *mpi.Group {
	c, group := f.Communicator, &mpi.Group{}
	size, listed, mapped, connected := object.Int32(c.LocalSize), c.Group, c.Map, c.Table
	if remote {
		size, listed = object.Int32(c.RemoteSize), c.RemoteGroup
	}
	if size < 0 || size > maxItems {
		object.Fail("the size", reader.Inconsistent("it is absurd"))
		return group
	}
	// The map and the table describe the peers, so only an intercommunicator has its own side apart.
	if inter && !remote {
		mapped, connected = c.LocalMap, c.LocalTable
	}
	var worldRank func(i int) mpi.Value
	var regular bool
	switch {
	case c.Group.Present:
		worldRank, regular = listedGroup(object.Follow(listed), f, size)
	case c.Map.Present:
		worldRank, regular = rankMap(object.Inner(mapped), f)
	default:
		table := object.Follow(connected).Inner(f.Table.Connections)
		job := r.at(r.world).Follow(c.Table).Inner(f.Table.Connections).Element(0).Pointer(f.Connection.Job)
		regular = object.Address() == r.world
		worldRank = func(i int) mpi.Value {
			return inJob(table.Element(i).Pointer(f.Connection.Job) == job, int64(table.Element(i).Int32(f.Connection.Rank)))
		}
	}
	for i := 0; i < int(size) && object.Err() == nil; i++ {
		// Two members give all of a regular group, however large it is, and the last is the check.
		if last := int(size) - 1; regular && i == 2 && len(group.Runs) == 1 && (worldRank(last).IsNumber() || group.Runs[0].Stride == 0) &&
			worldRank(last) == group.Runs[0].World+mpi.Value(last*group.Runs[0].Stride) {
			group.Runs[0].Count = int(size)
			break
		}
		group.Append(worldRank(i))
	}
	return group
}

func inJob(same bool, rank int64) mpi.Value {
	if !same || rank < 0 || rank >= maxItems {
		return mpi.Unknown
	}
	return mpi.Value(rank)
}

func int32At(array layout.Cursor, i int) int32 {
	return array.Int32(layout.Field[int32]{Entry: layout.Entry{Offset: 4 * int64(i)}, Present: true})
}

// listedGroup reads an MPIR_Group. The upper half of an id numbers the job.
func listedGroup(group layout.Cursor, f *fields, size int32) (worldRank func(int) mpi.Value, regular bool) {
	if group.Int32(f.Group.Size) != size {
		group.Fail(f.Group.Size.Name, reader.Inconsistent("it differs from the communicator's"))
	}
	listed, offset, stride := group.Bool(f.Group.Listed), group.Int64(f.Group.Offset), group.Int64(f.Group.Stride)
	return func(i int) mpi.Value {
		if listed {
			return inJob(true, int64(group.Moved(target.Address(offset)).Element(i).Address()))
		}
		return inJob(true, offset+int64(i)*stride)
	}, !listed
}

// rankMap reads an MPIDI_rank_map_t. Each mode but the last comes twice, the second time for the process's own job.
func rankMap(m layout.Cursor, f *fields) (worldRank func(int) mpi.Value, regular bool) {
	const direct, shifted, strided, blocked, listed, manyJobs = 0, 1, 2, 3, 4, 5
	mode, offset, stride, block := m.Int32(f.Map.Mode), int(m.Int32(f.Map.Offset)), int(m.Int32(f.Map.Stride)), int(m.Int32(f.Map.Block))
	own := mode%2 == 1 || m.Int32(f.Map.Job) == 0
	if mode < 0 || mode > 2*manyJobs || mode/2 == blocked && block < 1 {
		m.Fail(f.Map.Mode.Name, reader.Inconsistent("it is no form of map"))
	}
	return func(i int) mpi.Value {
		switch mode / 2 {
		case direct:
			return inJob(own, int64(i))
		case shifted:
			return inJob(own, int64(offset+i))
		case strided:
			return inJob(own, int64(offset+i*stride))
		case blocked:
			return inJob(own, int64(offset+i/block*stride+i%block))
		case listed:
			return inJob(own, int64(int32At(m.Follow(f.Map.Table), i)))
		}
		return inJob(int32At(m.Follow(f.Map.Table), 2*i) == 0, int64(int32At(m.Follow(f.Map.Table), 2*i+1)))
	}, mode/2 <= strided
}

func (t *communicatorTable) fingerprint() uint64 {
	sum := fnv.New64a()
	for _, comm := range t.users {
		_, _ = fmt.Fprintln(sum, comm.Address, comm.ID, comm.Name, comm.Local, comm.Remote)
	}
	return sum.Sum64()
}

func (r *library) CommunicatorsChanged() (bool, error) {
	table := r.communicators()
	return table.err != nil || table.fingerprint() != r.listed, table.err
}

func (r *library) Communicators() iter.Seq2[mpi.Communicator, error] {
	return reader.Yield(func() (list []mpi.Communicator, err error) {
		table := r.communicators()
		for _, comm := range table.users {
			list = append(list, comm.Communicator)
		}
		r.listed = table.fingerprint()
		return list, table.err
	})
}

// Window knows no window: their epochs are not read.
func (*library) Window(mpi.Communicator) *mpi.Window { return nil }
