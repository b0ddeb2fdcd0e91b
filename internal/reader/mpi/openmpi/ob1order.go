package openmpi

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// A pool is in no order, so requests are sorted by their sequence numbers. Those wrap around, so each is taken as
// an age against its counter's present value. A request that is not started comes last.
const inactiveAge = -1

// sortSends orders sends by their peer, and then by their start.
func sortSends(sends []*request, channels []mpi.Channel) {
	sent := map[mpi.Value]uint16{}
	for _, channel := range channels {
		sent[mpi.Value(channel.Peer)] = channel.Sent
	}
	age := func(send *request) int64 {
		if send.Status == mpi.Inactive {
			return inactiveAge
		}
		return int64(sent[send.Peer] - uint16(send.Sequence))
	}
	slices.SortStableFunc(sends, func(a, b *request) int {
		return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(age(b), age(a)))
	})
}

// sortReceives orders receives by their start. Posted is their communicator's counter.
func sortReceives(receives []*request, posted mpi.Value) {
	age := func(receive *request) int64 {
		if receive.Status == mpi.Inactive {
			return inactiveAge
		}
		return int64(uint32(posted) - uint32(receive.Sequence))
	}
	slices.SortStableFunc(receives, func(a, b *request) int { return cmp.Compare(age(b), age(a)) })
}
