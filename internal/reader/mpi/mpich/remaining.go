package mpich

import (
	"sync"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// explainRemaining deals with the pending transfers of ch4 that neither shared memory nor the network has shown.
func (r *library) explainRemaining(set *requestSet) {
	// An unknown peer is expected of OFI, and of a build that has no queues in shared memory.
	receivesAreVisible := sync.OnceValue(func() bool {
		hasQueues := len(r.network.matchers) > 0 || r.layout.Fields.CH4.Type.Present
		return hasQueues && r.networkLimit() == nil
	})
	for _, req := range set.list {
		if req.op != nil || !req.pending || !req.isTransfer() {
			continue
		}
		twin := r.twinOf(set, req)
		if twin != nil && twin.op != nil {
			req.op = twin.op
			continue
		}
		if op := r.decodeSelf(req); op != nil {
			set.add(req, op)
			continue
		}
		isInNoQueue := !req.claimed && twin == nil
		if isInNoQueue && (r.shouldBeSelf(req) || req.kind == ReceiveRequest && receivesAreVisible()) {
			set.unexplained++
		}
		r.addWithoutEnvelope(set, req)
	}
}

func (r *library) shouldBeSelf(req *request) bool {
	return r.layout.Fields.Self.Tag.Present && isSolitary(r.communicatorOf(r.At(req.address)))
}

// addWithoutEnvelope shows a transfer of which only the communicator is known. OFI keeps the
// envelope inside its provider, and UCX drops that of a send once it is answered.
func (r *library) addWithoutEnvelope(set *requestSet, req *request) {
	if req.kind == ReceiveRequest && len(r.network.matchers) > 0 {
		return
	}
	e := envelope{comm: r.communicatorOf(r.At(req.address)), peer: mpi.Unknown, tag: mpi.Unknown}
	switch {
	case e.isListed():
		set.add(req, newOperation(req.direction(), e))
	case req.kind == SendRequest:
		set.unplacedSends++
	}
}
