package openmpi

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Bits of c_flags and c_assertions.
const (
	flagIntercommunicator = 0x1
	flagIntrinsic         = 0x4
	assertAllowOvertaking = 0x8
)

// communicatorTable is the decoded table. It outlives a sample while its checksum holds.
type communicatorTable struct {
	list      []mpi.Communicator
	byAddress map[target.Address]mpi.Communicator
	checksum  uint64
	err       error
}

// Communicators implements [mpi.Library].
func (r *library) Communicators() iter.Seq2[mpi.Communicator, error] {
	return reader.Yield(func() ([]mpi.Communicator, error) {
		table := r.communicators()
		for i := range table.list {
			table.list[i].Posted = r.pml.posted(table.list[i])
			table.list[i].Offloaded = r.offloaded(table.list[i])
		}
		return table.list, table.err
	})
}

// CommunicatorsChanged implements [mpi.Library].
func (r *library) CommunicatorsChanged() (bool, error) {
	if !r.readable() {
		hadSome := r.table != nil && len(r.table.list) > 0
		return hadSome, r.layout.Err
	}
	checksum, err := r.checksum()
	return err != nil || !r.tableHolds(checksum), err
}

func (r *library) tableHolds(checksum uint64) bool {
	return r.table != nil && r.table.err == nil && r.table.checksum == checksum
}

// communicators returns the table, and decodes it again only if it has changed.
func (r *library) communicators() *communicatorTable {
	if r.tableChecked {
		return r.table
	}
	r.tableChecked = true
	if !r.readable() {
		r.table = &communicatorTable{err: r.layout.Err}
		return r.table
	}
	checksum, err := r.checksum()
	if err != nil || !r.tableHolds(checksum) {
		r.table = r.readCommunicators()
		r.table.checksum = checksum
	}
	return r.table
}

func (o *objects) readCommunicators() *communicatorTable {
	self, err := o.ownName()
	if err != nil {
		return &communicatorTable{err: err}
	}
	table := &communicatorTable{byAddress: map[target.Address]mpi.Communicator{}}
	groups := groupCache{objects: o, self: self, byAddress: map[target.Address]*mpi.Group{}}
	array := o.global(communicatorsSymbol)
	for comm := range o.liveCommunicators(array) {
		decoded := o.decodeCommunicator(comm, groups)
		if comm.Err() != nil {
			table.err = cmp.Or(table.err, comm.Err())
			continue
		}
		table.list = append(table.list, decoded)
		table.byAddress[decoded.Address] = decoded
	}
	table.err = cmp.Or(table.err, array.Err())
	return table
}

// liveCommunicators leaves out the null communicator, which may fill several slots, and those whose creation has
// not given them groups yet. Each has a walk of its own, so that one bad object does not lose the rest.
func (o *objects) liveCommunicators(array layout.Cursor) iter.Seq[layout.Cursor] {
	null := o.address(nullCommSymbol)
	return func(yield func(layout.Cursor) bool) {
		for slot := range o.pointerArray(array) {
			comm := o.expect(o.At(slot.Address()), communicatorClass)
			unfinished := comm.Pointer(o.fields.Communicator.LocalGroup) == 0 && comm.Err() == nil
			if comm.Address() == null || unfinished {
				continue
			}
			if !yield(comm) {
				return
			}
		}
	}
}

func (o *objects) decodeCommunicator(comm layout.Cursor, groups groupCache) mpi.Communicator {
	f := &o.fields.Communicator
	decoded := mpi.Communicator{
		Address: comm.Address(),
		ID:      o.communicatorID(comm),
		Name:    o.communicatorName(comm),
		Rank:    int(comm.Int32(f.Rank)),
		Local:   groups.read(comm.Follow(f.LocalGroup)),
	}
	if comm.Uint32(f.Flags)&flagIntercommunicator != 0 {
		decoded.Remote = groups.read(comm.Follow(f.RemoteGroup))
	}
	return decoded
}

// groupCache decodes a group once for all the communicators that share it.
type groupCache struct {
	objects   *objects
	self      processName
	byAddress map[target.Address]*mpi.Group
}

// read gives nil for a group that is damaged.
func (c groupCache) read(group layout.Cursor) *mpi.Group {
	if known := c.byAddress[group.Address()]; known != nil {
		return known
	}
	decoded := c.objects.readGroup(group, c.self)
	if group.Err() != nil {
		return nil
	}
	c.byAddress[group.Address()] = decoded
	return decoded
}

func (o *objects) communicatorName(comm layout.Cursor) string {
	field := o.fields.Communicator.Name
	if isArray := field.Size >= maxObjectName; isArray {
		return comm.Inner(field).Text(maxObjectName)
	}
	name := comm.Inner(field).Element(0)
	if name.Address() == 0 {
		return ""
	}
	return name.Text(maxObjectName)
}

// communicatorID is a number in 4.1. Since 5.0 it is two of 64 bits, a base and a number under that base.
func (o *objects) communicatorID(comm layout.Cursor) string {
	field := o.fields.Communicator.ID
	var raw [2 * word]byte
	stored := raw[:]
	if field.Size <= word {
		stored = raw[word:][:field.Size]
	}
	if err := o.ReadMemory(stored, comm.Inner(field).Address()); err != nil {
		comm.Fail(field.Name, err)
	}
	base := binary.LittleEndian.Uint64(raw[:word])
	number := binary.LittleEndian.Uint64(raw[word:])
	if base == 0 {
		return strconv.FormatUint(number, 10)
	}
	return fmt.Sprintf("%d.%d", base, number)
}
