package openmpi

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// HandleSize implements [mpicall.TestReader].
func (*library) HandleSize() int { return word }

// DescribeTest implements [mpicall.TestReader].
func (r *library) DescribeTest(test mpicall.Test, described *mpi.Test) {
	test.DescribeEnvelope(described, wildcard, wildcard)
	if !r.readable() || r.readRequests().err != nil {
		return
	}
	if test.HasHandle {
		described.Communicator = r.communicators().byAddress[r.testedCommunicator(test)].ID
	}
	if test.Requests != nil {
		described.Awaits = r.testedRequests(test)
	}
}

func (r *library) testedCommunicator(test mpicall.Test) target.Address {
	if calls.Lookup(test.Name).Handle.Kind == calls.Communicator {
		return r.objectOf(test, test.Handle, "ompi_comm_f_to_c_table").Address()
	}
	object := r.objectOf(test, test.Handle, "ompi_mpi_windows")
	if !r.isA(object, windowClass) {
		return 0
	}
	comm, _ := r.windowCommunicator(object.Pointer(r.fields.Window.Module))
	return comm
}

// testedRequests gives nil if a handle is none of a request.
func (r *library) testedRequests(test mpicall.Test) *mpi.Awaited {
	awaited := &mpi.Awaited{Any: calls.Lookup(test.Name).AnyOf}
	for _, handle := range test.Requests {
		object := r.objectOf(test, handle, "ompi_request_f_to_c_table")
		// PML ucx gives its requests no class.
		isRequest := r.isListed(object.Address()) || r.isA(object, requestClass)
		if !isRequest {
			return nil
		}
		r.await(awaited, object.Address())
	}
	return awaited
}

// objectOf follows a handle. One of Fortran's is an index into a table.
func (r *library) objectOf(test mpicall.Test, handle uint64, table string) layout.Cursor {
	if !test.InFortran {
		return r.At(target.Address(handle))
	}
	f := &r.fields.PointerArray
	array := r.global(table)
	if handle >= uint64(max(array.Int32(f.Size), 0)) {
		return r.At(0)
	}
	return r.At(array.Follow(f.Slots).Element(int(handle)).Address())
}
