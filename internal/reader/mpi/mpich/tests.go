package mpich

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// HandleSize implements [mpicall.TestReader].
func (r *library) HandleSize() int { return r.release.abi.handleSize() }

// DescribeTest implements [mpicall.TestReader].
func (r *library) DescribeTest(test mpicall.Test, described *mpi.Test) {
	abi := r.release.abi
	test.DescribeEnvelope(described, mpi.Value(abi.anySource()), mpi.Value(abi.anyTag()))
	// Fortran has the same handles as C only in MPICH's own interface.
	if !r.readable() || test.InFortran && abi != ownABI {
		return
	}
	if comm := r.communicators().byHandle[r.ownHandle(test.Handle)]; test.HasHandle && comm != nil {
		described.Communicator = comm.ID
	}
	if win := r.windows().withHandle(r.ownHandle(test.Handle)); test.HasHandle && win != nil {
		described.Communicator = win.comm.ID
	}
	if set := r.requests(); test.Requests != nil && set.err == nil && set.implausible == nil {
		described.Awaits = r.testedRequests(test)
	}
}

// testedRequests gives nil if a handle is none of a request.
func (r *library) testedRequests(test mpicall.Test) *mpi.Awaited {
	var list awaitList
	for _, value := range test.Requests {
		handle := r.ownHandle(value)
		if handle.Kind() != RequestKind {
			return nil
		}
		if req := r.requests().byHandle[handle]; req != nil {
			r.addAwaited(&list, req)
		}
	}
	list.Any = calls.Lookup(test.Name).AnyOf
	return &list.Awaited
}
