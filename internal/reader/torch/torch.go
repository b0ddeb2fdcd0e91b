// Package torch finds the call of torch.distributed that a thread is in, and the threads of PyTorch's back ends.
// It goes by the names of public functions and of C++ classes, and needs no layout of PyTorch's own.
package torch

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/proc/usersite"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// fileOfCalls has all public functions of torch.distributed.
const fileOfCalls = "/torch/distributed/distributed_c10d.py"

// Call is a wait for other ranks. If AllRanks is false and Peers is nil, it is not known for which.
type Call struct {
	Name     string
	AllRanks bool
	// Peers are the members of a smaller group, or the one peer of a send or a receive.
	Peers *mpi.Group
}

// Reader reads one process. The zero value is ready.
type Reader struct {
	// module is the dictionary of fileOfCalls, or 0 until it is found.
	module target.Address
}

// IsInUse reports whether a thread runs code of torch.distributed.
func IsInUse(trace stack.Trace, script python.Script) bool {
	return hasFrameIn(trace, inC10D, inGloo) || publicFrame(script) >= 0
}

// Call gives nil for a thread that is in none. The program is nil in a process without Python.
func (r *Reader) Call(trace stack.Trace, script python.Script, program *python.Program) *Call {
	if frame := publicFrame(script); frame >= 0 {
		r.module = script.Globals(frame)
		call := &Call{Name: script.Frames[frame].Function}
		if program != nil {
			r.addArguments(call, program, script, frame)
		}
		return call
	}
	name := compiledCall(trace)
	if name == "" {
		return nil
	}
	return r.callOnUnnamedGroup(name, script, program)
}

// WaitForFuture gives nil unless a thread sleeps in a method of PyTorch's Python bindings themselves, as it does for a
// future. That is a call of torch.distributed only while the back end is in a collective.
func (r *Reader) WaitForFuture(trace stack.Trace, script python.Script, program *python.Program) *Call {
	caller := slices.IndexFunc(trace.Frames, func(frame stack.Frame) bool { return !frame.InSystemLibrary() })
	if caller < 0 || !isInModule(&trace.Frames[caller], "libtorch_python") {
		return nil
	}
	return r.callOnUnnamedGroup(calls.TorchFutureWait, script, program)
}

// publicFrame gives the outermost public function of torch.distributed that the innermost frames of libraries have, or
// -1. Decorators and private helpers differ between releases, and one public function may call another.
func publicFrame(script python.Script) int {
	found := -1
	for i, frame := range script.Frames {
		switch {
		case strings.HasSuffix(frame.File, fileOfCalls) && mayWait(frame.Function):
			found = i
		case !strings.Contains(frame.File, "/torch/") && !usersite.IsInstalledScript(frame.File):
			return found
		}
	}
	return found
}

func mayWait(function string) bool {
	return calls.OfTorch(function) != calls.TorchUnknown || function == "batch_isend_irecv"
}

// compiledCall names a wait that has no frame in fileOfCalls, or gives "".
func compiledCall(trace stack.Trace) string {
	for _, frame := range trace.Frames {
		symbol := frame.Symbol
		switch {
		case !strings.HasPrefix(symbol, inC10D):
		case strings.Contains(symbol, "7Reducer17finalize_backward"):
			return calls.TorchBackward
		case strings.Contains(symbol, "8SendWork4wait"):
			return "isend"
		case strings.Contains(symbol, "8RecvWork4wait"):
			return "irecv"
		case strings.Contains(symbol, "Work4waitE"), strings.Contains(symbol, "WorkNCCL4waitE"):
			return calls.TorchWorkWait
		}
	}
	return ""
}

// IsDecorator reports whether a file only wraps the public functions, as c10d_logger.py does since PyTorch 2.
func IsDecorator(file string) bool {
	return strings.Contains(file, "/torch/distributed/") && strings.HasSuffix(file, "logger.py") ||
		strings.HasSuffix(file, fileOfCalls)
}
