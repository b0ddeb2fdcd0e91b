package openmpi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// A tag word has the signed tag, then the sender's rank, then the communicator's index.
const (
	ucxIndexBits = 20
	ucxRankBits  = 20
)

func (r *library) usesUCX() bool {
	name, _ := r.selectedPML()
	return name == "ucx"
}

// findWorker looks just behind the functions with which the component's module starts.
func (r *library) findWorker() error {
	if r.ucx == nil {
		r.ucx = ucx.Open(r.Process)
	}
	if r.ucx != nil && r.ucx.Err != nil {
		return r.ucx.Err
	}
	const searched = 40
	for i := searched; r.ucx != nil && r.worker.Address == 0 && i >= 0; i-- {
		r.worker, _ = r.ucx.WorkerAt(r.global("ompi_pml_ucx").Element(i).Address())
	}
	if r.worker.Address == 0 {
		return fmt.Errorf("%w: the worker of PML ucx cannot be found", mpi.ErrUnsupported)
	}
	return nil
}

func (r *library) readUCX(set *requestSet) {
	if set.err = r.findWorker(); set.err != nil {
		return
	}
	queues := r.ucx.Read(r.worker)
	set.posted = queues.Posted
	for _, q := range set.byCommunicator {
		q.receiveErr, q.unexpectedErr, q.channelErr = queues.Err, queues.Err, fmt.Errorf("%w: UCX does not count messages", mpi.ErrUnsupported)
	}
	for _, entry := range slices.Concat(queues.Sends, queues.Receives, queues.Unexpected) {
		r.addEntry(set, entry)
	}
	for _, q := range set.byCommunicator {
		reader.BySender(q.unexpected)
	}
}

// addEntry files what UCX holds under its communicator, and returns nil for a message.
func (r *library) addEntry(set *requestSet, entry ucx.Entry) *request {
	const rankMask = (1<<ucxRankBits - 1) << ucxIndexBits
	if set.byID == nil {
		set.byID = map[string]mpi.Communicator{}
		for _, comm := range r.communicators().list {
			set.byID[comm.ID] = comm
		}
	}
	comm, ok := set.byID[strconv.FormatUint(entry.Word&(1<<ucxIndexBits-1), 10)]
	peer, tag := mpi.Value(entry.Word&rankMask>>ucxIndexBits), mpi.Value(int64(entry.Word)>>(ucxIndexBits+ucxRankBits))
	if !ok || entry.Kind == mpi.Send && peer != mpi.Value(comm.Rank) {
		return nil
	}
	// A send's word names its sender.
	if entry.Kind == mpi.Send {
		peer = mpi.Unknown
	} else if entry.Mask&rankMask == 0 {
		peer = mpi.Any
	}
	if entry.Mask>>(ucxIndexBits+ucxRankBits)&1 == 0 {
		tag = mpi.Any
	}
	req, q := &request{Operation: entry.Operation, communicator: comm.Address}, set.byCommunicator[comm.Address]
	req.Peer, req.PeerWorld, req.Tag, req.Internal = peer, comm.Peers().WorldRank(peer), tag, isInternal(tag)
	switch entry.Kind {
	case mpi.Message:
		q.unexpected = append(q.unexpected, req.Operation)
		return nil
	case mpi.Send:
		q.sends = append(q.sends, req)
	default:
		q.receives = append(q.receives, req)
	}
	// The request of a blocking call is on its stack, and has no part of Open MPI's.
	if own := r.at(req.Request); r.isA(own, "ompi_request_t_class") {
		req.completion = own.Pointer(r.fields.Request.Completion)
	}
	set.byAddress[req.Request] = req
	return req
}

// waitInUCX finds the request of a blocking call of the component's own, which spins on UCX's flag.
func (r *library) waitInUCX(call *mpi.Call, found mpicall.Call, frames []stack.Frame) bool {
	i := slices.IndexFunc(found.Frames, func(f stack.Frame) bool {
		name, ok := strings.CutPrefix(f.Symbol, "mca_pml_ucx_")
		return ok && (strings.HasPrefix(name, "send") || strings.HasPrefix(name, "recv") || strings.HasSuffix(name, "probe")) && !strings.Contains(name, "completion")
	})
	if i < 0 {
		return false
	}
	set, frame := r.readRequests(), &frames[i]
	await := func(req *request) bool {
		if req != nil {
			call.Awaits.Requests = []target.Address{req.Request}
		}
		return req != nil
	}
	if strings.HasSuffix(frame.Symbol, "probe") {
		return await(r.probeOf(found, frames, frame.CFA))
	}
	for address, req := range set.byAddress {
		if address > frame.SP && address <= frame.CFA {
			return await(req)
		}
	}
	if strings.Contains(frame.Symbol, "send") {
		for register := range amd64.RegisterCount {
			if value, _ := frame.Registers.Get(register); register.CalleeSaved() && set.byAddress[target.Address(value)] != nil {
				return await(set.byAddress[target.Address(value)])
			}
		}
		for address := frame.SP; address < frame.CFA; address += word {
			if entry, ok := r.ucx.SendAt(address, r.worker); ok && entry.Request <= frame.CFA {
				return await(r.addEntry(set, entry))
			}
		}
	}
	return false
}

// probeOf makes up the entry that a probe does not have, from its arguments.
func (r *library) probeOf(found mpicall.Call, frames []stack.Frame, id target.Address) *request {
	signature, _ := mpicall.TransferSignature(found.Inner)
	address, _ := found.Argument(&r.flows, frames, signature.At, stack.Pointer)
	comm, ok := r.communicators().byAddress[target.Address(address)]
	if !ok {
		return nil
	}
	probe := &request{communicator: comm.Address, Operation: mpi.Operation{
		Kind: mpi.Probe, Status: mpi.Pending, Count: mpi.Unknown, Sequence: mpi.Unknown, Request: id, Inferred: true,
	}}
	argument := func(n int, limit int) mpi.Value {
		if value, ok := found.Integer(&r.flows, frames, n); ok && value >= wildcard && int(value) < limit {
			return wildcardOr(value)
		}
		return mpi.Unknown
	}
	const largestTag = 1 << 23
	peer, q := argument(0, comm.Peers().Size()), r.requests.byCommunicator[comm.Address]
	probe.Envelope = mpi.Envelope{Peer: peer, PeerWorld: comm.Peers().WorldRank(peer), Tag: argument(1, largestTag), Bytes: mpi.Unknown}
	r.requests.byAddress[id], q.receives = probe, append(q.receives, probe)
	return probe
}

// started follows a persistent request of the component to the one that is under way, which comes right after it.
func (r *library) started(address target.Address) target.Address {
	if req := r.at(address); r.usesUCX() && r.isA(req, "mca_pml_ucx_persistent_request_t_class") {
		return cmp.Or(req.Moved(address.Add(r.fields.Request.Whole.Size)).Element(0).Address(), address)
	}
	return address
}
