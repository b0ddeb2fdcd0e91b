package mpich

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// network is the transport to which ch4 leaves the matching of messages between nodes.
type network struct {
	// loaded says that the process has the library of a transport that can be read.
	loaded bool
	// err says why that library cannot be read.
	err      error
	matchers []transport.Matcher
	// codec unpacks their tag words. It gives false if the layout does not say how.
	codec func(*fields) (transport.Codec, bool)
	// fabric is nil unless the matchers are libfabric's.
	fabric *fabric
}

// mayBeStarting reports whether a process that was running may have been caught while it set the transport up.
func (n network) mayBeStarting() bool { return n.loaded && len(n.matchers) == 0 }

// networkCodec reports whether the network's queues can be read.
func (r *library) networkCodec() (transport.Codec, bool) {
	if len(r.network.matchers) == 0 {
		return nil, false
	}
	return r.network.codec(r.layout.Fields)
}

// readNetwork adds the operations that the transport holds.
func (r *library) readNetwork(set *requestSet) {
	if r.network.fabric != nil {
		r.readFabric(set)
		return
	}
	codec, decodable := r.networkCodec()
	for _, matcher := range r.network.matchers {
		queues, queuesErr := matcher.Entries()
		progress, progressErr := matcher.Progress()
		set.posted += progress.Posted
		set.err = cmp.Or(set.err, queuesErr, progressErr)
		if !decodable {
			continue
		}
		var operations []*operation
		for _, entry := range slices.Concat(queues.Receives, queues.Sends, queues.Unexpected) {
			if op := r.decodeEntry(set, codec, entry); op != nil {
				operations = append(operations, op)
			}
		}
		set.operations = interleave(set.operations, operations)
	}
}

// decodeEntry gives nil for an entry that is not MPI's, or whose communicator is not listed.
func (r *library) decodeEntry(set *requestSet, codec transport.Codec, entry transport.Entry) *operation {
	req := r.requestOfEntry(set, entry)
	if req != nil {
		req.claimed = true
		if twin := r.twinOf(set, req); twin != nil && twin.op != nil {
			req.op = twin.op
			return twin.op
		}
	}
	decoded, ok := codec.Decode(entry)
	if !ok {
		return nil
	}
	e := r.envelopeOfEntry(entry.Kind, decoded)
	if !e.isListed() || r.outlivesCommunicator(e) {
		return nil
	}
	if err := checkPeer(e.comm, e.peer, "the source in its tag word"); err != nil {
		set.distrust(err)
		return nil
	}
	op := newOperation(entry.Kind, e)
	op.Status = entry.Status
	op.Bytes = entry.Bytes
	op.Mode = entry.Mode
	op.Sequence = entry.Sequence
	op.Request = entry.Request
	op.SenderRequest = entry.SenderRequest
	op.networkBuffer = entry.Buffer
	if req != nil {
		op.Request = req.address
		req.op = op
	}
	return op
}

func (r *library) envelopeOfEntry(kind mpi.Kind, decoded transport.Envelope) envelope {
	e := envelope{context: int32(decoded.Context), tag: decoded.Tag}
	if kind == mpi.Send {
		e.comm = r.communicators().sendingWith(e.context, decoded.Sender)
		e.peer = mpi.Unknown
	} else {
		e.comm = r.communicators().receivingWith(e.context)
		e.peer = decoded.Sender
	}
	return e
}

// requestOfEntry finds MPICH's own request for an entry of the transport, or gives nil.
func (r *library) requestOfEntry(set *requestSet, entry transport.Entry) *request {
	if entry.Kind == mpi.Message {
		return nil
	}
	// It is the user's data of a newer UCX call, and the first word of the private part of an older one.
	req := set.byAddress[entry.UserData]
	if req == nil || entry.Kind == mpi.Send {
		private := r.At(entry.Request).Element(0).Address()
		req = cmp.Or(set.byAddress[private], req)
	}
	// Either pointer may be left from an earlier use.
	if req == nil || !req.pending || req.op != nil || req.direction() != entry.Kind {
		return nil
	}
	return req
}

// twinOf gives nil, except for a wildcard receive. That has two requests, which point at each other:
// one is posted to shared memory, and one to the network.
func (r *library) twinOf(set *requestSet, req *request) *request {
	partner := r.layout.Fields.CH4.Partner
	if !partner.Present {
		return nil
	}
	twin := set.byAddress[r.At(req.address).Pointer(partner)]
	if twin == nil || r.At(twin.address).Pointer(partner) != req.address {
		return nil
	}
	return twin
}

// networkLimit says why the queues may lack entries, or gives nil.
func (r *library) networkLimit() error {
	if _, decodable := r.networkCodec(); decodable || r.usesCH3() || r.networkIsUnused() {
		return nil
	}
	if errors.Is(r.network.err, mpi.ErrPartial) {
		return r.network.err
	}
	if r.network.err != nil {
		return fmt.Errorf("%w: %w", mpi.ErrPartial, r.network.err)
	}
	return fmt.Errorf("%w: the queues of the library's network module cannot be found", mpi.ErrPartial)
}

func (r *library) networkIsUnused() bool {
	if r.sample.networkIsUnused == nil {
		r.sample.networkIsUnused = new(r.reachesAllLocally())
	}
	return *r.sample.networkIsUnused
}

// reachesAllLocally reports whether the process is alone, or reaches all others through shared memory.
//
// Evidence: the launcher puts all ranks on this node, no setting divides it, and no communicator leaves the job.
func (r *library) reachesAllLocally() bool {
	if slices.ContainsFunc(r.communicators().listed, reachesOtherJob) {
		return false
	}
	if r.place().size == 1 {
		return true
	}
	counts := r.Environment("MPI_LOCALNRANKS", "PMI_SIZE")
	onOneNode := counts["PMI_SIZE"] != "" && counts["MPI_LOCALNRANKS"] == counts["PMI_SIZE"]
	return r.layout.Fields.CH4.Type.Present && onOneNode && !r.mayDivideNode()
}

func reachesOtherJob(comm *communicator) bool {
	return slices.ContainsFunc(comm.Peers().Runs, func(run mpi.Run) bool { return !run.World.IsNumber() })
}

// mayDivideNode reports whether a setting makes ranks of one node use the network. The library's own variables also
// show what a file or MPI_T has set. In the environment, each setting has several prefixes and spellings.
func (r *library) mayDivideNode() bool {
	const noLocal, oddEven, cliques = "MPIR_CVAR_NOLOCAL", "MPIR_CVAR_ODD_EVEN_CLIQUES", "MPIR_CVAR_NUM_CLIQUES"
	valueOf := func(name string) int32 { return r.At(r.variable(name)).Int32Element(0) }
	if r.variable(noLocal) != 0 {
		return valueOf(noLocal) != 0 || valueOf(oddEven) != 0 || valueOf(cliques) > 1
	}
	for name := range r.Environment("MPIR_", "MPICH_", "MVP_") {
		plain := strings.ReplaceAll(name, "_", "")
		if strings.HasSuffix(plain, "NOLOCAL") || strings.HasSuffix(plain, "CLIQUES") {
			return true
		}
	}
	return false
}
