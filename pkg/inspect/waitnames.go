package inspect

// This file names a wait and its object as the programmer knows them.

import (
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// cxxWait is a class of the C++ library whose waits are compiled into the program, or stand on a condition variable.
type cxxWait struct {
	// class starts the names of its functions, after the namespace.
	class string
	kind  snapshot.WaitKind
	call  string
}

var cxxWaits = []cxxWait{
	{"latch::", snapshot.Latch, ""},
	{"barrier<", snapshot.ThreadBarrier, "std::barrier::wait"},
	{"__tree_barrier<", snapshot.ThreadBarrier, "std::barrier::wait"},
	{"counting_semaphore<", snapshot.Semaphore, "std::counting_semaphore::acquire"},
	{"__atomic_semaphore::", snapshot.Semaphore, "std::counting_semaphore::acquire"},
	{"__atomic_wait_address", snapshot.Atomic, ""},
	{"__atomic_base<", snapshot.Atomic, ""},
	{"__assoc_sub_state::", snapshot.Future, ""},
	{"__assoc_state<", snapshot.Future, ""},
}

func (s *sample) nameWait(wait *snapshot.Wait, trace stack.Trace) {
	if waits.OfThread(wait).Internal || waits.OfThread(wait).OfPython || wait.Kind == snapshot.Joining {
		return
	}
	if wait.Kind == snapshot.Futex || wait.Kind == snapshot.Condition {
		s.recogniseCXXWait(wait, trace)
	}
	wait.Name = strings.TrimPrefix(s.variableName(wait.Object), "guard variable for ")
	if strings.HasPrefix(wait.Name, "std::") {
		// The C++ library has a pool of words for the atomics that are not of a futex's size.
		wait.Name = ""
	}
}

// recogniseCXXWait takes the outermost class that it knows among the C++ library's functions around a sleep.
func (s *sample) recogniseCXXWait(wait *snapshot.Wait, trace stack.Trace) {
	for i := range trace.Frames {
		frame := &trace.Frames[i]
		if frame.Module != nil && isInterpreter(frame.Module) {
			return
		}
		for _, location := range s.inspector.namer.locate(frame.Module, frame.Position(), isApplication(frame)) {
			name, isStandard := strings.CutPrefix(location.Function, "std::")
			isOwn := isApplication(frame) && !isStandard && !strings.Contains(location.File, "/include/c++/")
			if isOwn {
				return
			}
			applyCXXClass(wait, strings.TrimPrefix(name, "__1::"))
		}
	}
}

func applyCXXClass(wait *snapshot.Wait, function string) {
	for _, known := range cxxWaits {
		if strings.HasPrefix(function, known.class) {
			wait.Kind = known.kind
			wait.Call = known.call
		}
	}
}
