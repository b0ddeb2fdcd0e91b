package openmpi

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// pmlUCX is the PML that hands all matching to one worker of UCX.
type pmlUCX struct {
	*library
	codec transport.Codec
	// libucp is nil if loadErr says why.
	libucp  *ucx.Library
	loadErr error
	// worker has no address until it is found.
	worker ucx.Worker
	// byID has the communicators of the present sample.
	byID map[string]mpi.Communicator
}

// newPMLUCX loads UCX's layout at once, so that the process need not be stopped meanwhile.
func newPMLUCX(r *library) *pmlUCX {
	libucp, err := ucx.Load(r.Process)
	return &pmlUCX{library: r, codec: newUCXCodec(), libucp: libucp, loadErr: err}
}

func (*pmlUCX) lacksFields() bool { return false }

func (*pmlUCX) checkWorld(*objects, layout.Cursor) {}

// posted is unknown, because UCX has only one count for all communicators.
func (*pmlUCX) posted(mpi.Communicator) mpi.Value { return mpi.Unknown }

func (*pmlUCX) wasFreed(layout.Cursor) bool { return false }

func (p *pmlUCX) transportLayouts() []resolve.Resolved {
	if p.findWorker() != nil {
		return nil
	}
	return []resolve.Resolved{p.worker.Layout()}
}

func (p *pmlUCX) hiddenSends() error {
	if err := p.readCalls().Err; err != nil {
		return fmt.Errorf("%w: UCX keeps a blocking send on its thread's stack, and %w", mpi.ErrPartial, err)
	}
	return nil
}

func (p *pmlUCX) activity() mpi.Value {
	if p.readRequests().err != nil || p.findWorker() != nil {
		return 0
	}
	progress, err := p.worker.Progress()
	if err != nil {
		return 0
	}
	// An activity of 0 would say that nothing is counted.
	return 1 + mpi.Value(progress.Posted)
}

// underway follows a persistent request to the one that it has started, whose address comes right after it.
func (p *pmlUCX) underway(request target.Address) target.Address {
	if !p.isA(p.At(request), ucxPersistentClass) {
		return request
	}
	started := p.At(request.Add(p.fields.Request.Whole.Size)).Element(0).Address()
	return cmp.Or(started, request)
}

var errNoWorker = fmt.Errorf("%w: the worker of PML ucx cannot be found", mpi.ErrUnsupported)

// findWorker searches the PML's module, which has its worker just behind the functions that it starts with.
func (p *pmlUCX) findWorker() error {
	const searchedWords = 40
	switch {
	case p.worker.Address != 0:
		return nil
	case errors.Is(p.loadErr, ucx.ErrNotLoaded):
		return errNoWorker
	case p.loadErr != nil:
		return p.loadErr
	}
	for i := searchedWords; i >= 0; i-- {
		if worker, ok := p.libucp.WorkerAt(p.global("ompi_pml_ucx").Element(i).Address()); ok {
			p.worker = worker
			return nil
		}
	}
	return errNoWorker
}

func (p *pmlUCX) readQueues(set *requestSet) error {
	if err := p.findWorker(); err != nil {
		return err
	}
	p.byID = map[string]mpi.Communicator{}
	for _, comm := range p.communicators().list {
		p.byID[comm.ID] = comm
	}
	entries, readErr := p.worker.Entries()
	set.sendErr = readErr
	set.receiveErr = readErr
	unexpectedErr := readErr
	for _, entry := range entries.All() {
		err := p.addEntry(set, entry)
		switch {
		case err == nil:
		case entry.Kind == mpi.Message:
			unexpectedErr = cmp.Or(unexpectedErr, fmt.Errorf("the message at %v: %w", entry.Request, err))
		case entry.Kind == mpi.Receive && entry.Status == mpi.Pending:
			set.receiveErr = cmp.Or(set.receiveErr, fmt.Errorf("the receive at %v: %w", entry.Request, err))
		default:
			// An entry that is in no queue of UCX's may have been caught before its tag word was written.
		}
	}
	uncounted := fmt.Errorf("%w: UCX does not count messages", mpi.ErrUnsupported)
	for _, q := range set.byCommunicator {
		reader.BySender(q.unexpected)
		q.unexpectedErr = unexpectedErr
		q.channelErr = uncounted
	}
	return nil
}

// addEntry files what UCX holds under its communicator. It passes over an entry of a communicator that does not
// exist: a message can arrive before that is made, and stay after it is freed.
func (p *pmlUCX) addEntry(set *requestSet, entry transport.Entry) error {
	envelope, ok := p.codec.Decode(entry)
	if !ok {
		return reader.Inconsistent(fmt.Sprintf("%#x is no mask of PML ucx", entry.Mask))
	}
	comm, ok := p.byID[strconv.FormatUint(uint64(envelope.Context), 10)]
	if !ok {
		return nil
	}
	isIncoming := entry.Kind != mpi.Send
	if isIncoming && p.outlivesCommunicator(envelope, comm) {
		return nil
	}
	peer := envelope.Sender
	if entry.Kind == mpi.Send {
		// A send's word names its sender, and nothing names its destination.
		if envelope.Sender != mpi.Value(comm.Rank) {
			return nil
		}
		peer = mpi.Unknown
	} else if err := checkPeer(comm, peer); err != nil {
		return err
	}
	operation := entry.Operation
	operation.Envelope = newEnvelope(comm, peer, envelope.Tag)
	operation.Bytes = entry.Bytes
	operation.Internal = isInternal(envelope.Tag)
	if entry.Kind == mpi.Message {
		q := set.byCommunicator[comm.Address]
		q.unexpected = append(q.unexpected, operation)
		return nil
	}
	req := &request{Operation: operation, communicator: comm.Address}
	// The request of a blocking call is on the stack, and has no ompi_request_t.
	if object := p.At(entry.Request); p.isA(object, requestClass) {
		req.completion = object.Pointer(p.fields.Request.Completion)
		req.Chained = object.Pointer(p.fields.Request.Callback) != 0
		req.Unanchored = envelope.Context >= predefinedIDs
	}
	set.add(req)
	return nil
}

// MPI_COMM_WORLD, MPI_COMM_SELF and MPI_COMM_NULL have the first ids, and are never freed.
const predefinedIDs = 3

// outlivesCommunicator recognises a receive or a message that a freed communicator has left in UCX, once a later
// one has the same id. That shows only if the later one is too small to have the sender.
//
// Evidence: leaving it out proves nothing. A wait for it counts among Others, and a send that it would match is
// taken to be under way, since its message is in no unexpected queue.
func (p *pmlUCX) outlivesCommunicator(envelope transport.Envelope, later mpi.Communicator) bool {
	world, hasWorld := p.byID["0"]
	if envelope.Context < predefinedIDs || !hasWorld || !envelope.Sender.IsNumber() {
		return false
	}
	return mpi.Value(later.Peers().Size()) <= envelope.Sender && envelope.Sender < mpi.Value(world.Local.Size())
}
