package polling

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// mostRequests bounds the handles that are read for one test.
const mostRequests = 1 << 16

// arguments are those of a call in machine code.
type arguments struct {
	// value gives argument n, and load reads memory as the call would find it.
	value func(n, width int) (uint64, bool)
	load  func(at target.Address, size int) (uint64, bool)
	// byAddress says that the call is Fortran's.
	byAddress bool
}

// runningTest takes the arguments of the test that a thread is in.
func (f *Finder) runningTest(thread Thread) mpicall.Test {
	call := thread.Call
	args := arguments{
		value: func(n, width int) (uint64, bool) { return call.Argument(&f.flows, thread.Frames, n, width) },
		load:  func(at target.Address, size int) (uint64, bool) { return arch.Load(f.img, at, size) },
	}
	if caller := len(call.Frames); caller < len(thread.Frames) {
		callee, _ := callsite.Callee(f.img, &thread.Frames[caller])
		args.byAddress = calls.IsFortranProcedure(callee.Name, call.Inner)
	}
	if args.byAddress {
		args.value = func(n, width int) (uint64, bool) {
			return f.flows.Passed(thread.Frames, len(call.Frames), n, width)
		}
	}
	return f.readTest(call.Inner, args)
}

func (f *Finder) readTest(name string, args arguments) mpicall.Test {
	facts := calls.Lookup(name)
	handleSize := dataflow.Int
	if !args.byAddress {
		handleSize = f.handleSize()
	}
	handle, _ := args.scalar(facts.Handle.At, handleSize)
	return mpicall.Test{
		Name:      name,
		InFortran: args.byAddress,
		Handle:    handle,
		HasHandle: args.has(facts.Handle.At, handleSize),
		Source:    args.integer(facts.Source),
		Tag:       args.integer(facts.Tag),
		Requests:  args.requests(facts, handleSize),
	}
}

func (f *Finder) handleSize() int {
	if f.library == nil {
		return dataflow.Int
	}
	return f.library.HandleSize()
}

// scalar gives an argument that C passes by value.
func (a arguments) scalar(position calls.Position, size int) (uint64, bool) {
	if !position.Present() {
		return 0, false
	}
	if !a.byAddress {
		return a.value(position.Index(), size)
	}
	at, known := a.value(position.Index(), dataflow.Pointer)
	if !known {
		return 0, false
	}
	return a.load(target.Address(at), size)
}

func (a arguments) has(position calls.Position, size int) bool {
	_, known := a.scalar(position, size)
	return known
}

func (a arguments) integer(position calls.Position) mpi.Value {
	number, known := a.scalar(position, dataflow.Int)
	if !known {
		return mpi.Unknown
	}
	return mpi.Value(int32(number))
}

// requests gives nil if the handles are not known.
func (a arguments) requests(facts calls.Call, handleSize int) []uint64 {
	if facts.RequestByValue {
		handle, known := a.scalar(facts.Requests, handleSize)
		if !known {
			return nil
		}
		return []uint64{handle}
	}
	count := mpi.Value(1)
	if facts.RequestCount.Present() {
		count = a.integer(facts.RequestCount)
	}
	if !facts.Requests.Present() || count < 0 || count > mostRequests {
		return nil
	}
	array, known := a.value(facts.Requests.Index(), dataflow.Pointer)
	handles := make([]uint64, count)
	for i := 0; known && i < len(handles); i++ {
		handles[i], known = a.load(target.Address(array).Add(int64(i*handleSize)), handleSize)
	}
	if !known {
		return nil
	}
	return handles
}
