package mpich

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// A nonblocking or persistent collective, MPI_Comm_idup and MPI_Isendrecv each run as a schedule, in one of two
// engines: rounds.go reads MPIDU_Sched, and gentran.go the other. Neither is in a table of offsets. Their few forms
// are known from MPICH's sources, and one is accepted only if it leads to requests and communicators that exist.

// schedule is the work behind a request of the type MPIR_REQUEST_KIND__COLL.
type schedule struct {
	request *request
	// comm is nil if nothing tells.
	comm *communicator
	// tag is the same on all members.
	tag int32
	// steps are the transfers that it has started, and that are not complete.
	steps []step
	// understood says that nothing but its steps holds it up, and that it starts nothing before one is complete.
	understood bool
	// ready says that it has work to do as soon as a thread drives it.
	ready bool
	// chained says that each step may start more by itself, and not only all together.
	chained bool
	// pointToPoint marks MPI_Isendrecv, whose steps are the application's own.
	pointToPoint bool
}

// step is a transfer as its schedule records it.
type step struct {
	request *request
	comm    *communicator
	peer    int32
}

// stepShape has the offsets at which an engine records a transfer. The request follows the communicator.
type stepShape struct {
	peer int64
	comm int64
}

func int32At(object layout.Cursor, offset int64) int32 {
	return object.Moved(object.Address().Add(offset)).Int32Element(0)
}

func pointerAt(object layout.Cursor, offset int64) layout.Cursor {
	return object.Moved(object.Address().Add(offset)).Element(0)
}

// addStep reports whether a record names a communicator and a request, which may be complete.
func (r *library) addStep(set *requestSet, s *schedule, comm, transfer target.Address, peer int32) bool {
	found := step{request: set.byAddress[transfer], comm: r.communicators().byAddress[comm], peer: peer}
	if found.comm == nil {
		return false
	}
	s.comm = cmp.Or(s.comm, found.comm)
	if found.request == nil {
		handle := r.handleOf(r.At(transfer))
		return handle.Kind() == RequestKind && handle.isBuiltin()
	}
	if found.request.pending {
		s.steps = append(s.steps, found)
	}
	return found.request.isTransfer()
}

func (r *library) addStepAt(set *requestSet, s *schedule, record layout.Cursor, shape stepShape) bool {
	comm := pointerAt(record, shape.comm).Address()
	transfer := pointerAt(record, shape.comm+word).Address()
	return r.addStep(set, s, comm, transfer, int32At(record, shape.peer))
}

// hasPendingCollective reports whether any nonblocking collective, such as MPI_Comm_idup, is under way.
// It needs no communicator, so it can be asked while they are read.
func (r *library) hasPendingCollective() bool {
	if r.sample.hasPendingCollective == nil {
		r.sample.hasPendingCollective = new(r.findPendingCollective())
	}
	return *r.sample.hasPendingCollective
}

func (r *library) findPendingCollective() bool {
	for object := range r.objectsInUse(RequestKind, r.At(0)) {
		if r.isPendingCollective(r.readRequest(object)) {
			return true
		}
	}
	return false
}

func (r *library) isPendingCollective(req *request) bool {
	return req.pending && int64(req.kind) == r.layout.Fields.CollectiveKind.Value
}

// readSchedules gives every pending collective request a schedule, if only one that is not understood.
func (r *library) readSchedules(set *requestSet) {
	set.collectives = filter(set.list, r.isPendingCollective)
	if len(set.collectives) == 0 {
		return
	}
	foundList := r.readRoundsAt(set, r.knownScheduleVariable())
	allFound := true
	for _, req := range set.collectives {
		if req.schedule == nil {
			req.schedule = r.readGentran(set, req)
		}
		allFound = allFound && req.schedule != nil
	}
	if !allFound && !foundList {
		r.searchRounds(set)
	}
	for _, req := range set.collectives {
		if req.schedule == nil {
			req.schedule = &schedule{request: req, comm: r.communicatorOf(r.At(req.address))}
		}
		req.schedule.markSteps()
	}
}

// markSteps tells each step what only its schedule knows. A send keeps no destination, and in shared memory no tag.
func (s *schedule) markSteps() {
	for _, step := range s.steps {
		step.request.isStep = true
		op := step.request.op
		if op == nil {
			continue
		}
		op.Internal = !s.pointToPoint
		op.Chained = s.chained
		isPeer := step.peer >= 0 && int(step.peer) < step.comm.Peers().Size()
		if op.Kind == mpi.Send && op.Peer == mpi.Unknown && isPeer && step.comm.owner == op.comm {
			shown := envelope{comm: step.comm, peer: mpi.Value(step.peer), tag: mpi.Unknown}.forUser()
			op.Peer = shown.Peer
			op.PeerWorld = shown.PeerWorld
			op.Inferred = true
		}
	}
}

// collectiveOf describes a schedule to the caller.
//
// Evidence: it awaits only transfers that the engine's own records name. One that is not understood can still act.
func (r *library) collectiveOf(s *schedule) mpi.Collective {
	var awaits awaitList
	switch {
	case !s.understood:
		awaits.addRemote(s.comm)
	case !s.ready:
		for _, step := range s.steps {
			r.addAwaited(&awaits, step.request)
		}
	}
	return mpi.Collective{Request: s.request.address, Instance: int64(s.tag), Awaits: awaits.Awaited}
}

func (r *library) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return reader.Yield(func() ([]mpi.Collective, error) {
		if r.sample.collectives == nil {
			r.sample.collectives = r.collectivesByCommunicator()
		}
		return r.sample.collectives[comm.Address], nil
	})
}

func (r *library) collectivesByCommunicator() map[target.Address][]mpi.Collective {
	lists := map[target.Address][]mpi.Collective{}
	requests := r.requests().collectives
	isDriven := len(requests) > 0 && r.mayDriveProgress()
	for _, req := range requests {
		s := req.schedule
		// Evidence: with no thread in the library, only a call of the application lets a schedule do its work.
		awaitsCall := s.understood && (s.ready || len(s.steps) == 0) && !isDriven
		if s.pointToPoint || awaitsCall {
			continue
		}
		// It acts in the background, whichever communicator lists it.
		owner := r.communicators().listed[0]
		if s.comm != nil && s.comm.owner != nil {
			owner = s.comm.owner
		}
		lists[owner.Address] = append(lists[owner.Address], r.collectiveOf(s))
	}
	return lists
}

// mayDriveProgress reports whether any thread, the library's own included, may be in the library.
func (r *library) mayDriveProgress() bool {
	traces, err := r.Traces()
	return err != nil || slices.ContainsFunc(traces, func(trace stack.Trace) bool {
		return trace.Err != nil || r.isInLibrary(trace)
	})
}

func (r *library) isInLibrary(trace stack.Trace) bool {
	return slices.ContainsFunc(trace.Frames, func(frame stack.Frame) bool { return frame.Module == r.module })
}
