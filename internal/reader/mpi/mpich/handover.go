package mpich

import "github.com/rankscope/rankscope/pkg/layout"

// ch4 makes the request of a wildcard receive before it searches the unexpected messages. If it finds one whose data
// has yet to come, it hands the transfer over to the message's request. The receive's own request then only waits
// for that one, and keeps the context, count and datatype of its last use.

// findHandovers links each such receive to the request that does its work.
func (r *library) findHandovers(set *requestSet) {
	for _, message := range set.list {
		extension, isMatched := r.extensionWith(message, matchedFlag)
		if !isMatched {
			continue
		}
		// In MPIDIG_rreq_t, "match_req" follows "peer_req_ptr".
		link := extension.Address().Add(r.layout.Fields.Extension.Sender.Offset + word)
		receive := set.byAddress[r.At(link).Element(0).Address()]
		if receive == nil || receive == message {
			continue
		}
		if _, inProgress := r.extensionWith(receive, inProgressFlag); inProgress {
			receive.handedTo = message
			receive.claimed = true
		}
	}
}

// extensionWith gives the extension of a pending receive through shared memory, if that has a flag set.
func (r *library) extensionWith(req *request, flag uint64) (layout.Cursor, bool) {
	f := r.layout.Fields
	object := r.At(req.address)
	if req.kind != ReceiveRequest || !req.pending || !r.isActiveMessage(object) {
		return object, false
	}
	extension := object.Follow(f.CH4.Extension)
	return extension, extension.Uint64(f.Extension.Flags)&flag != 0
}

// shareHandedOverOperations lets both requests of a handover stand for one operation.
func (s *requestSet) shareHandedOverOperations() {
	for _, req := range s.list {
		if req.handedTo != nil {
			req.op = req.handedTo.op
		}
	}
}
