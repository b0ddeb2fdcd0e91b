// Package spin finds the threads that wait by reading variables again and again.
//
// It goes by what a thread would do, and not by the shape of its loop. So it does not matter how the code was
// optimised, through which helpers and pointers it reaches its flags, or where in the loop the thread is caught.
package spin

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/target"
)

// Spin is a loop that only another thread, process or signal handler can end.
type Spin struct {
	// Variables are those that it tests, in address order. There is at least one.
	Variables []target.Address
	// Turn tells it from a later wait in the same loop.
	Turn uint64
	// CFA is that of the frame whose function has the loop.
	CFA target.Address
}

// taskyield is libomp's. It counts its calls, so it never leaves memory as it was.
const taskyield = "__kmpc_omp_taskyield"

// Find takes a thread that is in no other wait.
//
// Evidence: run from its registers on the memory as it is, the thread comes back to the same instruction with the same
// registers and stack, and has changed no other memory. It tests a variable on the way, and does little else.
func Find(img *image.Image, trace stack.Trace) (Spin, bool) {
	isAwake := trace.Syscall.Kind == arch.NoSyscall || trace.Syscall.Kind == arch.Yield
	own := ownFrames(trace.Frames)
	if !isAwake || len(own) == 0 || trace.Thread.Registers == nil {
		return Spin{}, false
	}
	circuit, found := img.Analyser().Rehearse(rehearsalOf(img, trace, own))
	loop := slices.IndexFunc(own, func(frame stack.Frame) bool { return frame.CFA > circuit.SP })
	if !found || loop < 0 {
		return Spin{}, false
	}
	// The stack protector compares this global before a function returns. It is no variable that the thread awaits.
	guard, _ := img.Lookup("__stack_chk_guard")
	circuit.Tested = slices.DeleteFunc(circuit.Tested, func(at target.Address) bool { return at == guard.Address })
	variables := withoutLocals(circuit, own[loop].CFA)
	// A longer round is work, even if it always has the same result. An atomic of C++ takes a third of this at -O0.
	const longestTest = 200
	onlyTests := circuit.GivesWay || circuit.Length <= longestTest*len(variables)
	return Spin{Variables: variables, Turn: circuit.Digest, CFA: own[loop].CFA}, len(variables) > 0 && onlyTests
}

// ownFrames gives the innermost run of the application's frames.
func ownFrames(frames []stack.Frame) []stack.Frame {
	isOwn := func(frame stack.Frame) bool { return roleOfFrame(&frame) == arch.Own }
	first := slices.IndexFunc(frames, isOwn)
	if first < 0 {
		return nil
	}
	end := first
	for end < len(frames) && isOwn(frames[end]) {
		end++
	}
	return frames[first:end]
}

func roleOfFrame(frame *stack.Frame) arch.CodeRole {
	switch module := frame.Module; {
	case module == nil, mpicall.IsSupport(module):
		return arch.Foreign
	case module.NameHasPrefix(linuxabi.VDSO):
		// The clock moves on by itself.
		return arch.Foreign
	case frame.InSystemLibrary(), openmp.InRuntime(frame):
		return arch.Serving
	default:
		return arch.Own
	}
}

func rehearsalOf(img *image.Image, trace stack.Trace, own []stack.Frame) arch.Rehearsal {
	yielding, _ := img.Lookup(taskyield)
	start := trace.Frames[0]
	isInTaskyield := func(frame stack.Frame) bool { return frame.Symbol == taskyield && frame.SP < own[0].SP }
	if slices.ContainsFunc(trace.Frames, isInTaskyield) {
		start = afterReturn(own[0], img.ABI().Convention())
	}
	start.Registers.Set(img.ABI().Convention().StackPointer, uint64(start.SP))
	return arch.Rehearsal{
		PC:            start.PC,
		Registers:     start.Registers,
		ThreadPointer: trace.Thread.Registers.ThreadPointer,
		StackEnd:      own[len(own)-1].CFA,
		RoleOf: func(code target.Address) arch.CodeRole {
			if code == yielding.Address {
				return arch.Yielding
			}
			return roleOfFrame(frameAt(img, code))
		},
	}
}

// frameAt names the code only where that tells the application from the libraries.
func frameAt(img *image.Image, code target.Address) *stack.Frame {
	frame := &stack.Frame{Module: img.ModuleAt(code)}
	if frame.Module != nil && frame.Module.IsStaticProgram() || openmp.LinksRuntime(frame.Module) {
		function, _ := img.SymbolAt(code)
		frame.Symbol = function.Name
	}
	return frame
}

// afterReturn gives a frame the registers that its call leaves.
func afterReturn(caller stack.Frame, convention *arch.Convention) stack.Frame {
	for register := range convention.RegisterCount {
		if !convention.CalleeSaved.Has(register) {
			caller.Registers.Set(register, 0)
		}
	}
	return caller
}

// withoutLocals leaves out the variables of the loop's own function, such as the value that it awaits, unless the loop
// tests no others. Those may have been shared too.
func withoutLocals(circuit arch.Circuit, cfa target.Address) []target.Address {
	// A function that calls none keeps its variables below the stack pointer.
	const redZone = 128
	shared := slices.DeleteFunc(slices.Clone(circuit.Tested), func(variable target.Address) bool {
		return variable >= circuit.SP-redZone && variable < cfa
	})
	if len(shared) == 0 {
		return circuit.Tested
	}
	return shared
}
