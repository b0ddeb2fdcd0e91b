package openmpi

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/fnv"
	"iter"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	flagIntercommunicator = 0x1
	assertAllowOvertaking = 0x8
	maxObjectName         = 64
)

// communicatorTable is the decoded table. It outlives a stop while its fingerprint holds.
type communicatorTable struct {
	list        []mpi.Communicator
	byAddress   map[target.Address]mpi.Communicator
	fingerprint uint64
	err         error
}

// liveCommunicators leaves out the null communicator, which may fill several
// slots, and those whose creation has not given them groups yet.
func (r *library) liveCommunicators(table layout.Cursor) iter.Seq[layout.Cursor] {
	null := r.address("ompi_mpi_comm_null")
	return func(yield func(layout.Cursor) bool) {
		for slot := range r.pointerArray(table) {
			// Each has a walk of its own, so that one bad object does not lose the rest.
			comm := r.expect(r.at(slot.Address()), "ompi_communicator_t_class")
			unfinished := comm.Pointer(r.fields.Communicator.LocalGroup) == 0 && comm.Err() == nil
			if comm.Address() != null && !unfinished && !yield(comm) {
				return
			}
		}
	}
}

func (r *library) communicatorName(comm layout.Cursor) string {
	name := comm.Inner(r.fields.Communicator.Name)
	if r.fields.Communicator.Name.Size < maxObjectName {
		if name = name.Element(0); name.Address() == 0 {
			return ""
		}
	}
	return name.Text(maxObjectName)
}

func (r *library) communicatorID(comm layout.Cursor) string {
	field := r.fields.Communicator.ID
	var raw [16]byte
	id := raw[len(raw)-int(min(field.Size, 16)):]
	if field.Size < 8 {
		id = raw[8:][:field.Size]
	}
	if err := r.ReadMemory(id, comm.Inner(field).Address()); err != nil {
		comm.Fail(field.Name, err)
	}
	base, sub := binary.LittleEndian.Uint64(raw[:]), binary.LittleEndian.Uint64(raw[8:])
	if base == 0 {
		return strconv.FormatUint(sub, 10)
	}
	return fmt.Sprintf("%d.%d", base, sub)
}

// fingerprint covers the raw member arrays, because a communicator that is freed
// and made anew can get the same slot, id and addresses with other members.
func (r *library) fingerprint() (uint64, error) {
	sum, table, f := fnv.New64a(), r.global("ompi_mpi_communicators"), r.fields
	// The world's members never change.
	hashed := map[target.Address]bool{r.global("ompi_mpi_comm_world").Pointer(f.Communicator.LocalGroup): true}
	for comm := range r.liveCommunicators(table) {
		local, remote := comm.Follow(f.Communicator.LocalGroup), comm.Follow(f.Communicator.RemoteGroup)
		_, _ = fmt.Fprintln(sum, comm.Address(), r.communicatorID(comm), r.communicatorName(comm), local.Address(), remote.Address())
		for _, group := range []layout.Cursor{local, remote} {
			if !hashed[group.Address()] {
				hashed[group.Address()] = true
				r.hashMembers(sum, group)
			}
		}
		if comm.Err() != nil {
			return 0, comm.Err()
		}
	}
	return sum.Sum64(), table.Err()
}

func (r *library) hashMembers(sum hash.Hash, group layout.Cursor) {
	size, members := int64(r.groupSize(group))*8, group.Pointer(r.fields.Group.Members)
	if !r.dense(group) {
		return
	}
	var block [4096]byte
	for done := int64(0); done < size && group.Err() == nil; done += int64(len(block)) {
		part := block[:min(size-done, int64(len(block)))]
		if err := r.ReadMemory(part, members.Add(done)); err != nil {
			group.Fail(r.fields.Group.Members.Name, err)
		}
		_, _ = sum.Write(part)
	}
}

func (r *library) CommunicatorsChanged() (bool, error) {
	if r.fields == nil || !r.active() {
		return r.table != nil && len(r.table.list) > 0, r.layoutErr
	}
	fingerprint, err := r.fingerprint()
	return err != nil || r.table == nil || r.table.err != nil || r.table.fingerprint != fingerprint, err
}

func (r *library) communicators() *communicatorTable {
	if r.tableChecked {
		return r.table
	}
	r.tableChecked = true
	if r.fields == nil || !r.active() {
		r.table = &communicatorTable{err: r.layoutErr}
	} else if fingerprint, err := r.fingerprint(); err != nil || r.table == nil || r.table.err != nil || r.table.fingerprint != fingerprint {
		r.table = r.readCommunicators()
		r.table.fingerprint = fingerprint
	}
	return r.table
}

func (r *library) readCommunicators() *communicatorTable {
	f, table := r.fields, r.global("ompi_mpi_communicators")
	self, err := r.ownName()
	result := &communicatorTable{byAddress: map[target.Address]mpi.Communicator{}, err: err}
	if err != nil {
		return result
	}
	groups := map[target.Address]*mpi.Group{}
	shared := func(group layout.Cursor) *mpi.Group {
		if groups[group.Address()] == nil {
			if decoded := r.readGroup(group, self); group.Err() == nil {
				groups[group.Address()] = decoded
			}
		}
		return groups[group.Address()]
	}
	for comm := range r.liveCommunicators(table) {
		decoded := mpi.Communicator{
			Address: comm.Address(), ID: r.communicatorID(comm), Name: r.communicatorName(comm),
			Rank: int(comm.Int32(f.Communicator.Rank)), Local: shared(comm.Follow(f.Communicator.LocalGroup)),
		}
		if comm.Uint32(f.Communicator.Flags)&flagIntercommunicator != 0 {
			decoded.Remote = shared(comm.Follow(f.Communicator.RemoteGroup))
		}
		if comm.Err() != nil {
			result.err = cmp.Or(result.err, comm.Err())
			continue
		}
		result.list, result.byAddress[decoded.Address] = append(result.list, decoded), decoded
	}
	result.err = cmp.Or(result.err, table.Err())
	return result
}

func (r *library) Communicators() iter.Seq2[mpi.Communicator, error] {
	return reader.Yield(func() ([]mpi.Communicator, error) {
		table := r.communicators()
		for i := range table.list {
			table.list[i].Posted = r.posted(table.list[i])
		}
		return table.list, table.err
	})
}
