package openmpi

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

// check tests a candidate layout against what every Open MPI process must hold.
// It reads only objects that stand still, so the process may be running.
func (o *objects) check(table layout.Table, selected pml) error {
	checks := []func() error{
		func() error { return o.checkSizes(table) },
		o.checkContainers,
		o.checkNullCommunicator,
		func() error { return o.checkWorld(selected) },
		o.checkDatatypes,
		o.checkRequests,
		o.checkPMLRequests,
		o.checkHeaders,
		o.checkLibnbc,
		o.checkHost,
	}
	for _, check := range checks {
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

func (o *objects) checkSizes(table layout.Table) error {
	for _, declared := range declarations() {
		entry, ok := table.Entries[declared.Name]
		if !ok || declared.Kind != layout.Structure {
			continue
		}
		if size := o.sizeOf(declared.Name); size != 0 && size != entry.Size {
			return fmt.Errorf("%s has %d bytes in the library, not %d", declared.Name, size, entry.Size)
		}
	}
	return nil
}

func (o *objects) checkContainers() error {
	f := o.fields
	array := o.expect(o.global(communicatorsSymbol), pointerArrayClass)
	require(array, f.PointerArray.Size, array.Int32(f.PointerArray.Size) > nullCommIndex)
	null := array.Follow(f.PointerArray.Slots).Element(nullCommIndex)
	require(array, f.PointerArray.Slots, null.Address() == o.address(nullCommSymbol))
	if array.Err() != nil {
		return array.Err()
	}

	// This pool changes only when the application holds many matched probes at once.
	pool := o.expect(o.global("ompi_message_free_list"), freeListClass)
	itemClass := pool.Follow(f.FreeList.ItemClass)
	require(pool, f.FreeList.ItemClass, itemClass.Address() == o.address(string(messageClass)))
	require(pool, f.FreeList.ItemSize, pool.Uint64(f.FreeList.ItemSize) == itemClass.Uint64(f.Class.Size))
	items := 0
	for range o.freeList(pool) {
		items++
	}
	require(pool, f.FreeList.Allocated, items > 0)
	return pool.Err()
}

// isNullCommID takes an id of MPI_COMM_NULL. Since 5.0 it is derived from the world's, and is the next such one each
// time that the library starts anew after its last session has closed.
func isNullCommID(id string) bool {
	const derivedStep = 1 << 24
	number, err := strconv.ParseUint(id, 10, 32)
	isDerived := number > 0 && number%derivedStep == 0
	return err == nil && (number == nullCommIndex || isDerived)
}

func (o *objects) checkNullCommunicator() error {
	f := &o.fields.Communicator
	null := o.expect(o.global(nullCommSymbol), communicatorClass)
	require(null, f.Name, o.communicatorName(null) == nullCommName)
	require(null, f.ID, isNullCommID(o.communicatorID(null)))
	require(null, f.Rank, null.Int32(f.Rank) == procNull)
	require(null, f.Flags, null.Uint32(f.Flags)&(flagIntrinsic|flagIntercommunicator) == flagIntrinsic)
	require(null, f.LocalGroup, null.Pointer(f.LocalGroup) == o.address(nullGroupSymbol))
	require(null, f.RemoteGroup, null.Pointer(f.RemoteGroup) == o.address(nullGroupSymbol))
	return null.Err()
}

func (o *objects) checkWorld(selected pml) error {
	f := o.fields
	self, err := o.ownName()
	if err != nil {
		return err
	}
	world := o.global(worldSymbol)
	// Under MPI Sessions the world does not exist.
	if !o.isA(world, communicatorClass) {
		return nil
	}
	group := world.Follow(f.Communicator.LocalGroup)
	rank := int(world.Int32(f.Communicator.Rank))
	require(group, f.Group.Size, o.groupSize(group) > rank)
	require(group, f.Group.Flags, o.isDense(group))
	require(group, f.Proc.Rank, self.rank == uint32(rank) && o.member(group, rank) == self)
	selected.checkWorld(o, world)
	return world.Err()
}

// checkDatatypes reads MPI_DOUBLE_INT and MPI_PACKED. Few programs rename either, and one name is enough.
func (o *objects) checkDatatypes() error {
	const pairSize = 8 + intSize
	size := o.fields.BaseDatatype.Size
	name := o.fields.Datatype.Name
	pair := o.expect(o.global("ompi_mpi_double_int"), datatypeClass)
	packed := pair.Moved(o.address("ompi_mpi_packed"))
	require(pair, size, pair.Uint64(size) == pairSize && packed.Uint64(size) == 1)
	pairIsNamed := pair.Inner(name).Text(maxObjectName) == "MPI_DOUBLE_INT"
	require(pair, name, pairIsNamed || packed.Inner(name).Text(maxObjectName) == "MPI_PACKED")
	return pair.Err()
}

// checkRequests reads the request of a transfer with MPI_PROC_NULL, and MPI_REQUEST_NULL.
func (o *objects) checkRequests() error {
	f := &o.fields.Request
	empty := o.expect(o.global("ompi_request_empty"), requestClass)
	null := empty.Moved(o.address("ompi_request_null"))
	require(empty, f.State, empty.Int32(f.State) == stateActive)
	require(null, f.State, null.Int32(f.State) == stateInactive)
	require(empty, f.Completion, empty.Pointer(f.Completion) == requestCompleted)
	require(null, f.Completion, null.Pointer(f.Completion) == requestCompleted)
	require(empty, f.Source, empty.Int32(f.Source) == procNull)
	require(null, f.Source, null.Int32(f.Source) == wildcard)
	require(empty, f.Tag, empty.Int32(f.Tag) == wildcard)
	return empty.Err()
}

// checkPMLRequests has no predefined object to read. But the convertor's size is what differs between builds of
// one version, and its class records it.
func (o *objects) checkPMLRequests() error {
	f := &o.fields.PMLRequest
	room := f.Buffer.Offset - (f.Datatype.Offset + f.Datatype.Size)
	if size := o.sizeOf("opal_convertor_t"); room != size {
		return fmt.Errorf("%s leaves %d bytes for the convertor before it, which has %d", f.Buffer.Name, room, size)
	}
	inOrder := f.Buffer.Offset < f.Count.Offset && f.Count.Offset < f.Peer.Offset && f.Peer.Offset < f.Tag.Offset
	if !inOrder {
		return fmt.Errorf("the members from %s to %s are out of order", f.Buffer.Name, f.Tag.Name)
	}
	return nil
}

// checkHeaders goes by the length of ob1's eager header, which its code shows. That header ends with the sequence
// number, and a rendezvous header goes on with the message's size.
func (o *objects) checkHeaders() error {
	f := &o.fields.Header
	eager := o.fields.EagerHeaderLength
	if !eager.Present || !f.Sequence.Present || !f.Bytes.Present {
		return nil
	}
	if f.Sequence.Offset+f.Sequence.Size > eager.Value {
		return fmt.Errorf("%s lies outside an eager header of %d bytes", f.Sequence.Name, eager.Value)
	}
	if f.Bytes.Offset != resolve.Align(eager.Value, f.Bytes.Size) {
		return fmt.Errorf("%s does not follow an eager header of %d bytes", f.Bytes.Name, eager.Value)
	}
	return nil
}

// checkLibnbc passes a component that has not been opened, and so has made no objects.
func (o *objects) checkLibnbc() error {
	active := o.fields.NBCComponent.Active
	if _, opened := o.findClass(o.readRawSymbol(libnbcSymbol), freeListClass); !opened || !active.Present {
		return nil
	}
	list := o.global(libnbcSymbol).Inner(active)
	require(list, active, o.isA(list, listClass))
	return list.Err()
}

// checkHost tells the host's name from its neighbours, which are the paths of folders.
func (o *objects) checkHost() error {
	field := o.fields.ProcessInfo.Host
	info := o.global(processInfoSymbol)
	if !field.Present || info.Pointer(field) == 0 {
		return nil
	}
	if host := info.Follow(field).Text(maxHostName); strings.Contains(host, "/") {
		return fmt.Errorf("%s is a path, and no name of a host", field.Name)
	}
	return nil
}
