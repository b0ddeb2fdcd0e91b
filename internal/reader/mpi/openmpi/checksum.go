package openmpi

import (
	"fmt"
	"hash"
	"hash/fnv"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// checksum changes when the communicators do. It covers the raw arrays of members, because a communicator that
// is freed and made anew can get the same slot, id and addresses with other members.
func (o *objects) checksum() (uint64, error) {
	f := &o.fields.Communicator
	sum := fnv.New64a()
	// The world's members never change.
	hashed := map[target.Address]bool{o.global(worldSymbol).Pointer(f.LocalGroup): true}
	array := o.global(communicatorsSymbol)
	for comm := range o.liveCommunicators(array) {
		local := comm.Follow(f.LocalGroup)
		remote := comm.Follow(f.RemoteGroup)
		_, _ = fmt.Fprintln(sum, comm.Address(), o.communicatorID(comm), o.communicatorName(comm),
			local.Address(), remote.Address())
		for _, group := range []layout.Cursor{local, remote} {
			if !hashed[group.Address()] {
				hashed[group.Address()] = true
				o.hashMembers(sum, group)
			}
		}
		if comm.Err() != nil {
			return 0, comm.Err()
		}
	}
	return sum.Sum64(), array.Err()
}

func (o *objects) hashMembers(sum hash.Hash, group layout.Cursor) {
	const blockSize = 4096
	size := int64(o.groupSize(group)) * word
	members := group.Pointer(o.fields.Group.Members)
	if !o.isDense(group) {
		return
	}
	var buffer [blockSize]byte
	for done := int64(0); done < size && group.Err() == nil; done += blockSize {
		block := buffer[:min(size-done, blockSize)]
		if err := o.ReadMemory(block, members.Add(done)); err != nil {
			group.Fail(o.fields.Group.Members.Name, err)
		}
		_, _ = sum.Write(block)
	}
}
