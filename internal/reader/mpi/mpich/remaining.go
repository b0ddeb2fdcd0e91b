package mpich

import (
	"sync"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// explainRemaining deals with the pending transfers of ch4 that neither shared memory nor the network has shown.
func (r *library) explainRemaining(set *requestSet) {
	receivesAreVisible := sync.OnceValue(r.receivesAreVisible)
	for _, req := range set.list {
		isExplained := req.op != nil || req.leftOut || req.ended
		if isExplained || !req.pending || !req.isTransfer() {
			continue
		}
		if twin := r.twinOf(set, req); twin != nil {
			r.explainTwin(set, req, twin)
			continue
		}
		if op := r.decodeSelf(req); op != nil {
			set.add(req, op)
			continue
		}
		shouldBeQueued := r.shouldBeSelf(req) || req.kind == ReceiveRequest && receivesAreVisible()
		if shouldBeQueued && !req.claimed {
			set.unexplained++
		}
		r.addWithoutEnvelope(set, req)
	}
}

// receivesAreVisible is false where a provider that is not read, or a layout without shared memory, accounts
// for a receive in no queue.
func (r *library) receivesAreVisible() bool {
	hasQueues := len(r.network.matchers) > 0 || r.layout.Fields.CH4.Type.Present
	return hasQueues && r.networkLimit() == nil
}

// explainTwin lets both requests of a wildcard receive stand for one operation.
func (r *library) explainTwin(set *requestSet, req, twin *request) {
	if !r.isActiveMessage(r.At(req.address)) && !r.isActiveMessage(r.At(twin.address)) {
		set.unexplained++
	}
	req.op = twin.op
	if req.op == nil {
		r.addWithoutEnvelope(set, req)
	}
}

func (r *library) shouldBeSelf(req *request) bool {
	return r.layout.Fields.Self.Tag.Present && isSolitary(r.communicatorOf(r.At(req.address)))
}

// addWithoutEnvelope shows a transfer of which only the communicator is known. Most of libfabric's
// providers keep the envelope to themselves, and UCX drops that of a send once it is answered.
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
