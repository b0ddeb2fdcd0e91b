package inspect

import (
	"cmp"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// describeStack turns a thread's machine frames into source frames, and finds the application's own place among them.
func (s *sample) describeStack(trace stack.Trace, state *threadState) snapshot.Stack {
	namer := &s.inspector.namer
	var described snapshot.Stack
	if trace.Err != nil {
		described.Incomplete = trace.Err.Error()
	}
	erased := s.erasedCaller(trace, state)
	if erased != nil {
		described.Site = erased.knownSite()
	}

	// ends has for each machine frame the number of source frames up to its last.
	ends := make([]int, len(trace.Frames))
	for i := range trace.Frames {
		machine := &trace.Frames[i]
		frame := snapshot.Frame{
			Offset:      uint64(machine.PC),
			Application: isApplication(machine) && !state.isFrameOfMPI(i) && !state.isFrameOfInterpreter(i, machine),
			InMPI:       state.isWithinCall(i),
			InOpenMP:    inOpenMP(trace.Frames[i:]),
		}
		if machine.Module != nil {
			frame.Module = machine.Module.Path
			frame.Offset = uint64(machine.PC - s.noteModule(machine.Module))
		}
		if i == state.script.Host {
			addScriptFrames(&described, frame, state.script.Frames)
		}
		isUsersCode := isApplication(machine) && !isInterpreter(machine.Module)
		addSourceFrames(&described, frame, namer.locate(machine.Module, machine.Position(), isUsersCode))
		ends[i] = len(described.Frames)
	}

	frames := pairFrames(described.Frames, ends, trace, state.script)
	line := s.findUserLineBehind(erased, fromSpinOutwards(frames, state.spin))
	if line != nil && *line != (snapshot.UserLine{Site: described.Site}) {
		described.User = line
	}
	nameDistributedCall(&described, state.distributed)
	return described
}

// isWithinCall reports whether frame i is the entry of the thread's MPI call, or lies inside it.
func (t *threadState) isWithinCall(i int) bool {
	return t.inMPI && i <= t.call.Entry
}

// isFrameOfMPI holds even if the library is linked into the program. Only a callback's frames are not MPI's.
func (t *threadState) isFrameOfMPI(i int) bool {
	return t.isWithinCall(i) && (i < len(t.call.Frames) || i == t.call.Entry)
}

// isFrameOfInterpreter reports whether frame i runs the thread's script, or is the script's binding to MPI.
func (t *threadState) isFrameOfInterpreter(i int, frame *stack.Frame) bool {
	return len(t.script.Frames) > 0 && (i >= t.script.Host || isInterpreter(frame.Module))
}

// addSourceFrames adds the functions that share one machine frame.
func addSourceFrames(described *snapshot.Stack, machine snapshot.Frame, locations []elffile.Location) {
	for i, location := range locations {
		frame := machine
		frame.Site = snapshot.Site(location)
		frame.Inlined = i < len(locations)-1
		frame.Application = machine.Application && !isBoilerplate(frame.Site)
		described.Frames = append(described.Frames, frame)
		if frame.Application && !frame.InMPI {
			described.Site = cmp.Or(described.Site, frame.Site)
		}
	}
}

// addScriptFrames adds an interpreter's frames, as if they were inlined in the machine frame that runs them.
func addScriptFrames(described *snapshot.Stack, machine snapshot.Frame, locations []elffile.Location) {
	for _, location := range locations {
		frame := machine
		frame.Site = snapshot.Site(location)
		frame.Inlined = true
		frame.Application = !isBindingScript(location.File)
		described.Frames = append(described.Frames, frame)
		if frame.Application {
			described.Site = cmp.Or(described.Site, frame.Site)
		}
	}
}

// isApplication goes by the frame's module, and by its name where a library is linked into that.
func isApplication(frame *stack.Frame) bool {
	if frame.Module == nil || frame.InSystemLibrary() {
		return false
	}
	return !mpicall.IsSupport(frame.Module) && !openmp.InRuntime(frame)
}

// inOpenMP reports whether the first frame is an OpenMP runtime's, or that of a system library which one has called.
func inOpenMP(frames []stack.Frame) bool {
	for i := range frames {
		if frame := &frames[i]; !frame.InSystemLibrary() || frame.Signal {
			return openmp.InRuntime(frame)
		}
	}
	return false
}

// isBoilerplate recognises code in the application's own file that its author did not write.
func isBoilerplate(site snapshot.Site) bool {
	if site.Function == "_start" || strings.Contains(site.File, "/include/c++/") {
		return true
	}
	prefixes := []string{
		"MPI::", "PMPI::", "boost::mpi::", "std::", "__gnu_cxx::", "__gthread_",
		// The compiler's helpers for atomic operations, and the pieces that clang cuts out to save room.
		"__aarch64_", "OUTLINED_FUNCTION_",
	}
	for _, prefix := range prefixes {
		if strings.HasPrefix(site.Function, prefix) {
			return true
		}
	}
	return false
}

// noteModule lists a module in the result, and returns the start that its frames' offsets count from.
func (s *sample) noteModule(module *image.Module) target.Address {
	for _, known := range s.result.Modules {
		if known.Path == module.Path {
			return known.Start
		}
	}
	s.result.Modules = append(s.result.Modules, snapshot.Module{Path: module.Path, Start: module.Start})
	return module.Start
}
