package mpich

import (
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// firstScheduleTag is below the tags of nonblocking collectives, and above those of blocking ones.
const firstScheduleTag = 256

// schedule is a nonblocking collective that is under way.
type schedule struct {
	mpi.Collective
	comm *communicator
}

// hasPendingCollective reports whether any nonblocking collective, such as MPI_Comm_idup, is under way.
// It needs no communicator, so it can be asked while they are read.
func (r *library) hasPendingCollective() bool {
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

// scheduleOf gives nil unless a request is such a collective, and some step of it is visible.
// Nothing links the steps to the request, so they are known by their communicator and their tag.
func (r *library) scheduleOf(req *request) *schedule {
	if !r.isPendingCollective(req) {
		return nil
	}
	comm := r.communicatorOf(r.At(req.address))
	found := &schedule{Collective: mpi.Collective{Request: req.address}}
	tags := map[int32]bool{}
	for _, op := range r.requests().operations {
		isStep := op.Internal && op.Kind != mpi.Message && op.stepTag >= firstScheduleTag
		if !isStep || comm != nil && op.comm != comm.owner {
			continue
		}
		found.Awaits.Requests = append(found.Awaits.Requests, op.Request)
		found.Instance = int64(op.stepTag)
		found.comm = op.comm
		tags[op.stepTag] = true
	}
	if len(tags) == 0 {
		return nil
	}
	// With several collectives under way, any of these steps may be this one's.
	found.Awaits.Any = len(tags) > 1
	return found
}

func (r *library) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return reader.Yield(func() ([]mpi.Collective, error) {
		var list []mpi.Collective
		for _, req := range r.requests().list {
			if found := r.scheduleOf(req); found != nil && found.comm.Address == comm.Address {
				list = append(list, found.Collective)
			}
		}
		return list, nil
	})
}
