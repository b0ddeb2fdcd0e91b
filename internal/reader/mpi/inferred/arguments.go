package inferred

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// arguments are those of one call. A position that the call does not have gives false.
type arguments interface {
	integer(calls.Position) (int32, bool)
	handle(calls.Position) (uint64, bool)
	inFortran() bool
}

// runningArguments are those of the call that a thread is in.
type runningArguments struct {
	*Finder
	call   *mpicall.Call
	frames []stack.Frame
	// isDirect says that the caller's frame has made this very call, and no tail call came between.
	isDirect  bool
	byAddress bool
	// reread says that some argument has come from a variable.
	reread bool
}

func (f *Finder) argumentsOf(call *mpicall.Call, frames []stack.Frame) *runningArguments {
	args := &runningArguments{Finder: f, call: call, frames: frames}
	if caller := args.caller(); caller != nil {
		callee, _ := callsite.Callee(f.img, caller)
		args.byAddress = calls.IsFortranProcedure(callee.Name, call.Inner)
		args.isDirect = args.byAddress || calls.IsCFunction(callee.Name, call.Inner)
	}
	return args
}

// caller gives nil if the stack ends inside MPI.
func (a *runningArguments) caller() *stack.Frame {
	if len(a.call.Frames) == len(a.frames) {
		return nil
	}
	return &a.frames[len(a.call.Frames)]
}

func (a *runningArguments) inFortran() bool { return a.byAddress }

func (a *runningArguments) integer(position calls.Position) (int32, bool) {
	number, known := a.scalar(position, dataflow.Int)
	return int32(number), known
}

func (a *runningArguments) handle(position calls.Position) (uint64, bool) {
	return a.scalar(position, a.handleSize(a.byAddress))
}

func (f *Finder) handleSize(inFortran bool) int {
	if inFortran {
		return dataflow.Int
	}
	return f.abi.handleSize
}

// scalar gives an argument that C passes by value.
func (a *runningArguments) scalar(position calls.Position, size int) (uint64, bool) {
	if !a.byAddress {
		return a.passed(position, size)
	}
	address, known := a.passed(position, dataflow.Pointer)
	if !known {
		return 0, false
	}
	a.reread = true
	return arch.Load(a.img, target.Address(address), size)
}

// passed prefers the copy that an open library has kept to a variable of the caller's.
func (a *runningArguments) passed(position calls.Position, size int) (uint64, bool) {
	if !position.Present() {
		return 0, false
	}
	var found dataflow.Recovered
	if a.isDirect {
		found = a.flows.Recover(a.frames, len(a.call.Frames), position.Index(), size)
	}
	if found.Known && (!found.Reread || a.byAddress) {
		return found.Value, true
	}
	if !a.byAddress {
		if value, isKept := a.call.Kept(&a.flows, a.frames, position.Index(), size); isKept {
			return value, true
		}
	}
	a.reread = a.reread || found.Known
	return found.Value, found.Known
}

func (f *Finder) at(address target.Address) layout.Cursor { return layout.At(f.img, address) }
