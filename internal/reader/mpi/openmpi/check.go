package openmpi

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/rankscope/rankscope/pkg/layout"
)

// check tests a candidate layout against what every Open MPI process must hold.
// It reads only objects that stand still, so the process may be running.
func (r *library) check(table layout.Table) error {
	for _, declared := range declarations() {
		entry, ok := table.Entries[declared.Name]
		if !ok || declared.Kind != layout.Structure {
			continue
		}
		if size := classSizeOf(r.Image, declared.Name); size != 0 && size != entry.Size {
			return fmt.Errorf("%s has %d bytes in the library, not %d", declared.Name, size, entry.Size)
		}
	}
	for _, check := range []func() error{r.checkContainers, r.checkCommunicators, r.checkDatatypes, r.checkRequests} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// require fails an object's walk unless a field has its known value.
func require[T layout.FieldType](object layout.Cursor, field layout.Field[T], holds bool) {
	if !holds {
		object.Fail(field.Name, errors.New("it lacks its known value"))
	}
}

func (r *library) checkContainers() error {
	f := r.fields
	array := r.expect(r.global("ompi_mpi_communicators"), "opal_pointer_array_t_class")
	require(array, f.PointerArray.Size, array.Int32(f.PointerArray.Size) > nullCommunicatorIndex)
	require(array, f.PointerArray.Slots, array.Follow(f.PointerArray.Slots).Element(nullCommunicatorIndex).Address() == r.address("ompi_mpi_comm_null"))

	pool := r.expect(array.Moved(r.address("ompi_message_free_list")), "opal_free_list_t_class")
	class := pool.Follow(f.FreeList.ItemClass)
	require(pool, f.FreeList.ItemClass, class.Address() == r.address("ompi_message_t_class"))
	require(pool, f.FreeList.ItemSize, pool.Uint64(f.FreeList.ItemSize) == class.Uint64(f.Class.Size))
	// This pool changes only when the application holds many matched probes at once.
	items := 0
	for range r.freeList(pool) {
		items++
	}
	require(pool, f.FreeList.Allocated, items > 0)
	return array.Err()
}

func (r *library) checkCommunicators() error {
	f := r.fields
	null := r.expect(r.global("ompi_mpi_comm_null"), "ompi_communicator_t_class")
	require(null, f.Communicator.Name, r.communicatorName(null) == "MPI_COMM_NULL")
	// Since 5.0 its id is the first one derived from the world's.
	require(null, f.Communicator.ID, r.communicatorID(null) == "2" || r.communicatorID(null) == strconv.Itoa(1<<24))
	require(null, f.Communicator.Rank, null.Int32(f.Communicator.Rank) == procNull)
	const flagIntrinsic = 0x4
	require(null, f.Communicator.Flags, null.Uint32(f.Communicator.Flags)&(flagIntrinsic|flagIntercommunicator) == flagIntrinsic)
	for _, group := range []layout.Field[layout.Pointer]{f.Communicator.LocalGroup, f.Communicator.RemoteGroup} {
		require(null, group, null.Pointer(group) == r.address("ompi_mpi_group_null"))
	}
	self, err := r.ownName()
	// Under MPI Sessions the world does not exist.
	if world := null.Moved(r.address("ompi_mpi_comm_world")); err == nil && r.isA(world, "ompi_communicator_t_class") {
		group, rank := world.Follow(f.Communicator.LocalGroup), world.Int32(f.Communicator.Rank)
		require(group, f.Group.Size, r.groupSize(group) > int(rank))
		require(group, f.Group.Flags, r.dense(group))
		require(group, f.Proc.Rank, self.rank == uint32(rank) && r.procName(group.Follow(f.Group.Members).Element(int(rank))) == self)
		if r.usesOB1() {
			matcher := r.expect(world.Follow(f.Communicator.PML), "mca_pml_ob1_comm_t_class")
			require(matcher, f.OB1Communicator.PeerCount, matcher.Uint64(f.OB1Communicator.PeerCount) == uint64(r.groupSize(group)))
		}
	}
	return errors.Join(err, null.Err())
}

func (r *library) checkDatatypes() error {
	f := r.fields
	// MPI_PACKED and MPI_DOUBLE_INT: few programs rename these.
	pair := r.expect(r.global("ompi_mpi_double_int"), "opal_datatype_t_class")
	packed := pair.Moved(r.address("ompi_mpi_packed"))
	require(pair, f.BaseDatatype.Size, pair.Uint64(f.BaseDatatype.Size) == 12 && packed.Uint64(f.BaseDatatype.Size) == 1)
	require(pair, f.Datatype.Name, pair.Inner(f.Datatype.Name).Text(maxObjectName) == "MPI_DOUBLE_INT" ||
		packed.Inner(f.Datatype.Name).Text(maxObjectName) == "MPI_PACKED")
	return pair.Err()
}

func (r *library) checkRequests() error {
	f := r.fields
	empty := r.expect(r.global("ompi_request_empty"), "ompi_request_t_class")
	null := empty.Moved(r.address("ompi_request_null"))
	require(empty, f.Request.State, empty.Int32(f.Request.State) == stateActive && null.Int32(f.Request.State) == stateInactive)
	require(empty, f.Request.Completion, empty.Pointer(f.Request.Completion) == requestCompleted && null.Pointer(f.Request.Completion) == requestCompleted)
	require(empty, f.Request.Source, empty.Int32(f.Request.Source) == procNull && null.Int32(f.Request.Source) == wildcard)
	require(empty, f.Request.Tag, empty.Int32(f.Request.Tag) == wildcard)
	// The convertor's size is what differs between builds of one version, and it
	// lies between these two fields.
	convertor := f.PMLRequest.Buffer.Offset - f.PMLRequest.Datatype.Offset - word
	require(empty, f.PMLRequest.Buffer, convertor == classSizeOf(r.Image, "opal_convertor_t"))
	for _, next := range [][2]layout.Entry{
		{f.PMLRequest.Buffer.Entry, f.PMLRequest.Count.Entry}, {f.PMLRequest.Count.Entry, f.PMLRequest.Peer.Entry},
		{f.PMLRequest.Peer.Entry, f.PMLRequest.Tag.Entry},
	} {
		require(empty, f.PMLRequest.Tag, next[0].Offset < next[1].Offset)
	}
	return empty.Err()
}
