package mpich

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// HandleSize implements [mpicall.TestReader].
func (*library) HandleSize() int { return dataflow.Int }

// DescribeTest implements [mpicall.TestReader]. Fortran has the same handles as C.
func (r *library) DescribeTest(test mpicall.Test, described *mpi.Test) {
	test.DescribeEnvelope(described, AnySource, AnyTag)
	if !r.readable() {
		return
	}
	if comm := r.communicators().byHandle[Handle(test.Handle)]; test.HasHandle && comm != nil {
		described.Communicator = comm.ID
	}
	if set := r.requests(); test.Requests != nil && set.err == nil && set.implausible == nil {
		described.Awaits = r.testedRequests(test)
	}
}

// testedRequests gives nil if a handle is none of a request.
func (r *library) testedRequests(test mpicall.Test) *mpi.Awaited {
	var list awaitList
	for _, handle := range test.Requests {
		if Handle(handle).Kind() != RequestKind {
			return nil
		}
		if req := r.requests().byHandle[Handle(handle)]; req != nil {
			r.addAwaited(&list, req)
		}
	}
	list.Any = calls.Lookup(test.Name).AnyOf
	return &list.Awaited
}
