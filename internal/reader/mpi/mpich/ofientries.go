package mpich

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// fabricReader turns the entries of one endpoint into operations.
type fabricReader struct {
	*library
	*fabric
	set *requestSet
	// isFirst marks the endpoint whose addresses the job's table has.
	isFirst bool
	// operations are in the order of the endpoint's queues.
	operations []*operation
	// bySendContext is nil until a send needs it.
	bySendContext map[int32][]*communicator
	// foreign has the addresses of other worlds. It is nil until it is needed.
	foreign map[mpi.Value]addressee
}

// readFabric adds the operations that libfabric holds.
func (r *library) readFabric(set *requestSet) {
	// Every wildcard receive is posted there too, but it shows nothing that shared memory does not.
	if r.networkIsUnused() {
		return
	}
	for i, matcher := range r.network.matchers {
		queues, queuesErr := matcher.Entries()
		progress, progressErr := matcher.Progress()
		set.posted += progress.Posted
		set.distrust(cmp.Or(queuesErr, progressErr))
		set.heldBack = cmp.Or(set.heldBack, queues.HeldBack)
		set.hiddenSends = cmp.Or(set.hiddenSends, queues.HiddenSends)
		f := fabricReader{library: r, fabric: r.network.fabric, set: set, isFirst: i == 0}
		f.addAll(queues)
		set.operations = interleave(set.operations, f.operations)
	}
}

func (f *fabricReader) addAll(queues transport.Queues) {
	for _, entry := range slices.Concat(queues.Receives, queues.Sends, queues.Unexpected) {
		if f.tagWord.IsForeign(entry) {
			continue
		}
		decoded, isValid := f.tagWord.Decode(entry)
		switch {
		case !isValid:
			f.set.distrust(implausible("the mask of its tag word"))
		case entry.Kind == mpi.Message:
			f.addMessage(entry, decoded)
		case entry.Kind == mpi.Send:
			f.addSend(entry, decoded)
		case decoded.Acknowledgement:
			f.addUnanswered(entry, decoded)
		default:
			f.addReceive(entry, decoded)
		}
	}
	for context := range queues.Ended {
		if req := f.requestWith(context); req != nil {
			req.claimed = true
			req.ended = true
		}
	}
}

// requestWith finds the request that holds a context, or gives nil.
func (f *fabricReader) requestWith(context target.Address) *request {
	if f.contextOffset != 0 {
		return f.set.byAddress[context.Add(-f.contextOffset)]
	}
	for offset := int64(word); offset < f.roots.sizes[RequestKind]; offset += word {
		if req := f.set.byAddress[context.Add(-offset)]; req != nil {
			f.contextOffset = offset
			return req
		}
	}
	return nil
}

// incoming gives an envelope that is not listed for an entry whose communicator is not.
func (f *fabricReader) incoming(entry transport.Entry, decoded transport.Envelope) envelope {
	e := f.envelopeOfEntry(entry.Kind, decoded)
	if !e.isListed() || f.outlivesCommunicator(e) {
		return envelope{}
	}
	if e.peer == mpi.Unknown && entry.Address.IsNumber() {
		e.peer = f.addresseeAt(entry.Address).peerIn(e.comm)
	}
	if err := checkPeer(e.comm, e.peer, "the source in its tag word"); err != nil {
		f.set.distrust(err)
		return envelope{}
	}
	if e.peer == mpi.Unknown && entry.Status == mpi.Pending {
		f.set.distrust(fmt.Errorf("%w: the rank that has one of libfabric's addresses cannot be found", mpi.ErrPartial))
	}
	return e
}

// knownPeerWith is peerWith for a world rank that may not be known, as those of another job are not.
func (c *communicator) knownPeerWith(world mpi.Value) mpi.Value {
	switch {
	case !world.IsNumber():
		return mpi.Unknown
	case c.Peers().WorldRank(world) == world:
		return world
	default:
		return c.peerWith(world)
	}
}

func (f *fabricReader) addMessage(entry transport.Entry, decoded transport.Envelope) {
	op := newOperation(mpi.Message, f.incoming(entry, decoded))
	if op == nil || decoded.Acknowledgement {
		return
	}
	op.Request = entry.Request
	op.SenderRequest = entry.SenderRequest
	op.Bytes = f.sizeOfMessage(entry)
	if decoded.Synchronous {
		op.Mode = mpi.Synchronous
	}
	f.operations = append(f.operations, op)
}

// sizeOfMessage is unknown in MPICH's own protocols for what is too large for the provider. They send only a start.
func (f *fabricReader) sizeOfMessage(entry transport.Entry) mpi.Value {
	if entry.Word&f.tagWord.Protocols&^f.tagWord.Synchronous != 0 {
		return mpi.Unknown
	}
	return entry.Bytes
}

func (f *fabricReader) addReceive(entry transport.Entry, decoded transport.Envelope) {
	req := f.requestWith(entry.UserData)
	if req == nil || !req.pending || req.kind != ReceiveRequest || req.claimed {
		// What has left its queue may be a message that a probe has taken, with the context of an earlier receive.
		if entry.Status == mpi.Pending {
			f.set.distrust(implausible("the context that it gave to libfabric"))
		}
		return
	}
	req.claimed = true
	if twin := f.twinOf(f.set, req); twin != nil && twin.op != nil {
		req.op = twin.op
		req.op.Status = max(req.op.Status, entry.Status)
		f.operations = append(f.operations, req.op)
		return
	}
	e := f.incoming(entry, decoded)
	op := newOperation(mpi.Receive, e)
	if op == nil {
		return
	}
	if comm := f.communicatorOf(f.At(req.address)); comm != nil {
		f.set.distrust(checkContext(comm, mpi.Receive, e.context, "the context in its tag word"))
	}
	op.Status = entry.Status
	op.Bytes = entry.Bytes
	op.Sequence = entry.Sequence
	op.networkBuffer = entry.Buffer
	f.readKeptData(op, entry)
	if op.Status == mpi.Matched && op.PeerWorld.IsNumber() {
		op.Actual = &mpi.Envelope{Peer: op.Peer, PeerWorld: op.PeerWorld, Tag: op.Tag, Bytes: mpi.Unknown}
	}
	f.attach(req, op)
}

// readKeptData reads the buffer, count and datatype that a receive keeps behind its context since 4.3. They count
// only if they are those that libfabric has. It may have been given less room, where MPICH has a rendezvous of its own.
func (f *fabricReader) readKeptData(op *operation, entry transport.Entry) {
	const bufferOffset = 11 * word
	at := func(words int64) layout.Entry { return layout.Entry{Offset: bufferOffset + words*word} }
	members := dataMembers{
		buffer:   layout.Field[layout.Pointer]{Entry: at(0), Present: true},
		count:    layout.Field[int64]{Entry: at(1), Present: true},
		datatype: layout.Field[uint32]{Entry: at(2), Present: true},
	}
	context := f.At(entry.UserData)
	if entry.Buffer == 0 || context.Pointer(members.buffer) != entry.Buffer || members.check(context) != nil {
		return
	}
	kept := op.Operation
	f.readData(&kept, context, members)
	if kept.Bytes.IsNumber() && kept.Bytes >= entry.Bytes {
		op.Operation = kept
	}
}

func (f *fabricReader) attach(req *request, op *operation) {
	op.Request = req.address
	req.op = op
	req.claimed = true
	f.operations = append(f.operations, op)
}
