package mpich

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// The low bits of a context id.
const (
	// collectiveBit marks the traffic of collectives.
	collectiveBit = 1
	// hiddenBits mark the hidden communicators: of a node, of the nodes' leaders,
	// and of an intercommunicator's own side.
	hiddenBits = 0xe
)

// Values of comm_kind.
const (
	intracommunicatorKind = 0
	intercommunicatorKind = 1
)

// maxName is MPI_MAX_OBJECT_NAME.
const maxName = 128

// communicator is the user's, or a hidden one that the library has made to serve one of the user's.
type communicator struct {
	mpi.Communicator
	handle         Handle
	sendContext    int32
	receiveContext int32
	// owner is the user's communicator that this one is or serves. It is nil while that is being made.
	owner *communicator
	// peersByWorld translates world ranks into those of the peers. It is nil until it is needed.
	peersByWorld map[mpi.Value]mpi.Value
}

type communicatorTable struct {
	// listed are the user's.
	listed    []*communicator
	byAddress map[target.Address]*communicator
	byHandle  map[Handle]*communicator
	// byReceiveContext is by the id that messages to this process carry.
	byReceiveContext map[int32]*communicator
	bySender         map[sender]*communicator
	err              error
}

// sender is what a message from this process carries: the receiver's context, and this process's rank.
type sender struct {
	context int32
	rank    mpi.Value
}

func (t *communicatorTable) add(comm *communicator) {
	t.byAddress[comm.Address] = comm
	t.byHandle[comm.handle] = comm
	t.byReceiveContext[comm.receiveContext] = comm
	// Two intercommunicators may send with one id, but only one communicator receives with it.
	key := sender{context: comm.sendContext, rank: mpi.Value(comm.Rank)}
	if t.bySender[key] == nil || comm.receiveContext == comm.sendContext {
		t.bySender[key] = comm
	}
}

// receivingWith finds the communicator of a receive or a message, or gives nil.
func (t *communicatorTable) receivingWith(context int32) *communicator {
	return t.byReceiveContext[context&^collectiveBit]
}

// sendingWith finds the communicator of a send by the receiver's context and the sender's own rank, or gives nil.
func (t *communicatorTable) sendingWith(context int32, rank mpi.Value) *communicator {
	return t.bySender[sender{context: context &^ collectiveBit, rank: rank}]
}

func (t *communicatorTable) fingerprint() uint64 {
	sum := fnv.New64a()
	for _, comm := range t.listed {
		_, _ = fmt.Fprintln(sum, comm.Address, comm.ID, comm.Name, comm.Local, comm.Remote)
	}
	return sum.Sum64()
}

func (r *library) communicators() *communicatorTable {
	if r.sample.communicators == nil {
		r.sample.communicators = r.readCommunicators()
	}
	return r.sample.communicators
}

func (r *library) readCommunicators() *communicatorTable {
	table := &communicatorTable{
		byAddress:        map[target.Address]*communicator{},
		byHandle:         map[Handle]*communicator{},
		byReceiveContext: map[int32]*communicator{},
		bySender:         map[sender]*communicator{},
	}
	if !r.readable() {
		table.err = r.whyUnreadable()
		return table
	}
	walk := r.At(0)
	var objects []layout.Cursor
	for _, address := range r.predefinedCommunicators() {
		objects = append(objects, r.At(address))
	}
	objects = slices.AppendSeq(objects, r.objectsInUse(CommunicatorKind, walk))
	var all []*communicator
	for _, object := range objects {
		comm, err := r.readCommunicator(object)
		table.err = cmp.Or(table.err, err)
		if comm != nil {
			table.add(comm)
			all = append(all, comm)
		}
	}
	for _, comm := range all {
		comm.owner = table.byReceiveContext[comm.receiveContext&^hiddenBits]
		if comm.owner == comm {
			table.listed = append(table.listed, comm)
		}
	}
	table.err = cmp.Or(table.err, walk.Err())
	return table
}

// readCommunicator gives neither a communicator nor an error for one that is still being made.
func (r *library) readCommunicator(object layout.Cursor) (*communicator, error) {
	f := r.layout.Fields.Communicator
	comm := &communicator{
		Communicator: mpi.Communicator{
			Address: object.Address(),
			Name:    optionalName(object, f.Name),
			Rank:    int(object.Int32(f.Rank)),
			Posted:  mpi.Unknown,
		},
		handle:         r.handleOf(object),
		sendContext:    unsigned(object, f.SendContext),
		receiveContext: unsigned(object, f.ReceiveContext),
	}
	comm.ID = communicatorID(comm.sendContext, comm.receiveContext)
	isInter := object.Int32(f.Kind) == intercommunicatorKind
	if object.Err() != nil {
		return nil, object.Err()
	}
	if comm.receiveContext == 0 && comm.Address != r.roots.world {
		return nil, nil
	}
	err := r.readMembers(comm, isInter)
	switch {
	case err == nil:
		return comm, nil
	case comm.handle.isBuiltin():
		object.Fail("the members", err)
		return nil, object.Err()
	case r.mayBeUnfinished(comm):
		return nil, nil
	default:
		return nil, fmt.Errorf("%w: the members of a communicator make no sense. It was caught being freed, "+
			"or the layout does not fit this build", mpi.ErrPartial)
	}
}

// communicatorID is the same on both sides of an intercommunicator, which each choose the id that they receive with.
func communicatorID(sendContext, receiveContext int32) string {
	if sendContext == receiveContext {
		return strconv.Itoa(int(receiveContext))
	}
	return fmt.Sprintf("%d.%d", min(sendContext, receiveContext), max(sendContext, receiveContext))
}

// mayBeUnfinished reports whether the library has an excuse for a communicator without members.
func (r *library) mayBeUnfinished(comm *communicator) bool {
	// Until it has its id, the result of MPI_Comm_idup has a placeholder with these bits set.
	if comm.receiveContext&hiddenBits != 0 {
		return true
	}
	// Only a finished one can be named.
	if comm.Name != "" {
		return false
	}
	// The copy of an intercommunicator has its id long before its members, while the program makes any other call.
	if r.hasPendingCollective() {
		return true
	}
	traces, err := r.Traces()
	return err != nil || slices.ContainsFunc(traces, r.mayMakeCommunicator)
}

func (r *library) mayMakeCommunicator(trace stack.Trace) bool {
	call, inMPI := mpicall.Find(r.Image, trace)
	if !inMPI {
		return trace.Err != nil
	}
	class := calls.Lookup(call.Name).Class
	return class != calls.Transfer && class != calls.Probe
}

func (r *library) CommunicatorsChanged() (bool, error) {
	table := r.communicators()
	return table.err != nil || table.fingerprint() != r.lastListed, table.err
}

func (r *library) Communicators() iter.Seq2[mpi.Communicator, error] {
	return reader.Yield(func() ([]mpi.Communicator, error) {
		table := r.communicators()
		var list []mpi.Communicator
		for _, comm := range table.listed {
			list = append(list, comm.Communicator)
		}
		r.lastListed = table.fingerprint()
		return list, table.err
	})
}
