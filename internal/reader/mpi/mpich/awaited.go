package mpich

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitList collects what a call or a schedule waits for. Its zero value is ready.
type awaitList struct {
	mpi.Awaited
	// listed has the addresses of Requests. The twins of a wildcard receive have one between them.
	listed map[target.Address]bool
	// mayNeedAnyRank says that the peers of some remote request are not known.
	mayNeedAnyRank bool
	// runsApplication says that waiting for one of the requests calls a function of the application.
	runsApplication bool
}

func (l *awaitList) count() int { return len(l.Requests) + l.Others }

func (l *awaitList) add(request target.Address) {
	if l.listed == nil {
		l.listed = map[target.Address]bool{}
	}
	if !l.listed[request] {
		l.listed[request] = true
		l.Requests = append(l.Requests, request)
	}
}

// addRemote counts a request that needs other ranks in a way that cannot be seen. Its communicator may be nil.
func (l *awaitList) addRemote(comm *communicator) {
	l.Others++
	l.Remote++
	// The members of a larger one would fill the snapshot of every rank, and narrow the blame little.
	const mostPeers = 64
	if comm == nil || comm.Peers().Size() > mostPeers {
		l.mayNeedAnyRank = true
	}
	if l.mayNeedAnyRank {
		l.Peers = nil
		return
	}
	for _, member := range comm.Peers().Members() {
		if place, isListed := slices.BinarySearch(l.Peers, member); !isListed {
			l.Peers = slices.Insert(l.Peers, place, member)
		}
	}
}

// addAwaited adds a request, or those that do its work, unless it is complete.
//
// Evidence: its completion counter is not 0. Whatever no queue describes is counted among the others, which can act.
func (r *library) addAwaited(list *awaitList, req *request) {
	req = r.workerOf(req)
	switch {
	case !req.pending:
		return
	case req.op != nil:
		list.add(req.op.Request)
	case req.schedule != nil:
		r.addSchedule(list, req.schedule)
	case r.isGeneralized(req):
		r.addGeneralized(list, req)
	default:
		list.addRemote(r.communicatorOf(r.At(req.address)))
	}
}

// workerOf gives the request whose counter a started persistent one has borrowed. Any other does its own work.
func (r *library) workerOf(req *request) *request {
	if !req.pending || !r.isStartable(req) {
		return req
	}
	f := r.layout.Fields
	object := r.At(req.address)
	worker := r.requests().byAddress[object.Pointer(f.Request.Started)]
	if worker == nil || object.Pointer(f.Request.Counter) != ownCounter(f, worker.address) {
		return req
	}
	return worker
}

func (r *library) addSchedule(list *awaitList, s *schedule) {
	switch {
	case !s.pointToPoint:
		list.add(s.request.address)
	case s.ready || len(s.steps) == 0:
		list.Others++
	default:
		for _, step := range s.steps {
			r.addAwaited(list, step.request)
		}
	}
}

// addGeneralized looks at the function, if any, that a wait calls to advance the request.
func (r *library) addGeneralized(list *awaitList, req *request) {
	// In struct MPIR_Grequest_fns, "poll_fn" follows the three functions of the standard.
	const pollIndex = 3
	functions := r.At(req.address).Follow(r.layout.Fields.Request.Started)
	poll := functions.Element(pollIndex).Address()
	switch {
	case poll == 0 && functions.Err() == nil:
		list.Others++
	case r.ModuleAt(poll) == r.module:
		// This is ROMIO, whose collective I/O exchanges data with the other ranks.
		list.addRemote(nil)
	default:
		list.Others++
		list.runsApplication = true
	}
}

// endsWaitForAny reports whether a request is complete, and not merely a persistent one that is inactive.
func (r *library) endsWaitForAny(req *request) bool {
	union := r.layout.Fields.Request.Started
	switch {
	case req.pending:
		return false
	case !union.Present:
		return true
	case r.isStartable(req):
		return r.At(req.address).Pointer(union) != 0
	case r.isPartitioned(req):
		// u.part.active_flag follows the number of partitions.
		return r.At(req.address.Add(union.Offset)).Int32Element(1) != 0
	default:
		return true
	}
}
