package inspect

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// frameNamer turns machine frames into source frames, once for each code address.
type frameNamer struct {
	lines    Lines
	mu       sync.Mutex
	known    map[codeAddress][]elffile.Location
	headings map[codeAddress]elffile.Location
}

type codeAddress struct {
	file   *elffile.File
	offset target.Address
}

func isApplication(frame *stack.Frame) bool {
	return frame.Module != nil && !frame.InSystemLibrary() && !mpicall.IsSupport(frame.Module) && !openmp.IsRuntime(frame.Module)
}

func (n *frameNamer) locate(module *image.Module, position target.Address, application bool) []elffile.Location {
	if module == nil {
		return []elffile.Location{{}}
	}
	file, _ := module.File()
	key := codeAddress{file, position - module.Start}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.known == nil {
		n.known = map[codeAddress][]elffile.Location{}
	}
	if n.known[key] == nil {
		n.known[key] = stack.Locate(module, position, n.lines == AllLines || n.lines == ApplicationLines && application)
	}
	return n.known[key]
}

// heading names the function that starts at an address, with its first line.
func (n *frameNamer) heading(module *image.Module, start target.Address) elffile.Location {
	locations := n.locate(module, start, true)
	heading := locations[len(locations)-1]
	if heading.File == "" {
		return heading
	}
	file, _ := module.File()
	key := codeAddress{file, start - module.Start}
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.headings[key]; !known {
		if n.headings == nil {
			n.headings = map[codeAddress]elffile.Location{}
		}
		heading.File, heading.Line = file.Heading(module.FileAddress(start))
		n.headings[key] = heading
	}
	return n.headings[key]
}

// describe names a thread's frames, and notes in the process where their modules lie.
// If tailCall is not 0, it is the jump by which the thread entered OpenMP.
func (n *frameNamer) describe(img *image.Image, trace stack.Trace, state threadState, tailCall target.Address, process *snapshot.Process) snapshot.Stack {
	described := snapshot.Stack{}
	if trace.Err != nil {
		described.Incomplete = trace.Err.Error()
	}
	call, inMPI := state.call, state.inMPI
	if tailCall = cmp.Or(call.TailCall, tailCall); tailCall != 0 {
		described.Site = snapshot.Site(n.locate(img.ModuleAt(tailCall), tailCall, true)[0])
	}
	for i := range trace.Frames {
		machine := &trace.Frames[i]
		frame := snapshot.Frame{Offset: uint64(machine.PC), Application: isApplication(machine), InMPI: inMPI && i <= call.Entry}
		frame.InOpenMP = inOpenMP(trace.Frames[i:])
		if machine.Module != nil {
			frame.Module = machine.Module.Path
			frame.Offset = uint64(machine.PC - moduleStart(process, machine.Module))
		}
		// Inside the call, only a callback's frames are the application's.
		if inMPI && i <= call.Entry && (i < len(call.Frames) || i == call.Entry) {
			frame.Application = false
		}
		if len(state.script.Frames) > 0 {
			if i == state.script.Host {
				addScript(&described, frame, state.script.Frames)
			}
			// The interpreter and its binding to MPI are not the user's code.
			frame.Application = frame.Application && i < state.script.Host && !python.IsMachinery(machine.Module)
		}
		locations := n.locate(machine.Module, machine.Position(), isApplication(machine) && !python.IsMachinery(machine.Module))
		for j, location := range locations {
			frame.Site, frame.Inlined = snapshot.Site(location), j < len(locations)-1
			described.Frames = append(described.Frames, frame)
			last := &described.Frames[len(described.Frames)-1]
			last.Application = last.Application && !isBoilerplate(last.Site)
			if described.Site == (snapshot.Site{}) && last.Application && (!inMPI || i > call.Entry) {
				described.Site = last.Site
			}
		}
	}
	return described
}

// addScript puts an interpreter's frames above the machine frame that runs them.
func addScript(described *snapshot.Stack, host snapshot.Frame, frames []elffile.Location) {
	for _, location := range frames {
		host.Site, host.Inlined, host.Application = snapshot.Site(location), true, !python.IsBinding(location.File)
		if described.Frames = append(described.Frames, host); host.Application && described.Site == (snapshot.Site{}) {
			described.Site = host.Site
		}
	}
}

func inOpenMP(frames []stack.Frame) bool {
	i := slices.IndexFunc(frames, func(f stack.Frame) bool { return !f.InSystemLibrary() || f.Signal })
	return i >= 0 && openmp.IsRuntime(frames[i].Module)
}

// isBoilerplate recognises code in the application's own file that its author did not write.
func isBoilerplate(site snapshot.Site) bool {
	prefixes := []string{"MPI::", "PMPI::", "boost::mpi::", "std::", "__gnu_cxx::", "__gthread_"}
	return site.Function == "_start" || strings.Contains(site.File, "/include/c++/") || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(site.Function, prefix) })
}

func moduleStart(process *snapshot.Process, module *image.Module) target.Address {
	for _, known := range process.Modules {
		if known.Path == module.Path {
			return known.Start
		}
	}
	process.Modules = append(process.Modules, snapshot.Module{Path: module.Path, Start: module.Start})
	return module.Start
}
