package inspect

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/proc/usersite"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// sourceFrame is a frame of a snapshot's stack, with what it was made of.
type sourceFrame struct {
	*snapshot.Frame
	kind   usersite.Kind
	module *image.Module
	// machine is nil for a script's frame, and for a function that a tail call has erased.
	machine *stack.Frame
	// qualifiedName is that of a script's function.
	qualifiedName string
	// jumpsTo names the function that such a tail call enters, if that is a library's.
	jumpsTo string
	// lacksLine marks an erased function that has left at a line which is not known.
	lacksLine bool
}

// pairFrames finds what each frame was made of. ends counts the frames up to the last of each machine frame.
func pairFrames(frames []snapshot.Frame, ends []int, trace stack.Trace, script script) []sourceFrame {
	paired := make([]sourceFrame, 0, len(frames)+1)
	for i, end := range ends {
		if i == script.Host {
			paired = appendScriptFrames(paired, frames[len(paired):], script)
		}
		machine := &trace.Frames[i]
		for len(paired) < end {
			frame := &frames[len(paired)]
			kind := kindOfCode(frame, machine.Module)
			if isStartOfProgram(trace, i) {
				kind = usersite.Runtime
			}
			paired = append(paired, sourceFrame{Frame: frame, kind: kind, module: machine.Module, machine: machine})
		}
	}
	return paired
}

func appendScriptFrames(paired []sourceFrame, frames []snapshot.Frame, script script) []sourceFrame {
	for i := range script.Frames {
		kind := usersite.BindingScript
		if frames[i].Application {
			kind = usersite.Script
		}
		paired = append(paired, sourceFrame{Frame: &frames[i], kind: kind, qualifiedName: script.QualifiedNames[i]})
	}
	return paired
}

// isStartOfProgram recognises _start without its name: it is the outermost frame, and has called the C library.
func isStartOfProgram(trace stack.Trace, i int) bool {
	return trace.Err == nil && i > 0 && i == len(trace.Frames)-1 && trace.Frames[i-1].InSystemLibrary()
}

func kindOfCode(frame *snapshot.Frame, module *image.Module) usersite.Kind {
	isBindingOfMPI := strings.HasPrefix(frame.Function, "MPI::") || strings.HasPrefix(frame.Function, "PMPI::")
	switch {
	case module == nil, frame.InMPI, frame.InOpenMP, isBindingOfMPI, isBindingScript(module.Path):
		return usersite.Runtime
	case !frame.Application:
		return usersite.System
	case isInterpreter(module):
		return usersite.Interpreter
	case module.IsExecutable():
		return usersite.Executable
	case usersite.IsExtension(module.Path), usersite.IsCallGate(module.Path):
		return usersite.Binding
	default:
		return usersite.Library
	}
}

// findUserLineBehind puts a function that a tail call has erased, which may be nil, before the frame of its caller.
func (s *sample) findUserLineBehind(erased *sourceFrame, frames []sourceFrame) *snapshot.UserLine {
	if erased == nil {
		return s.findUserLine(frames)
	}
	if erased.module != nil {
		return s.findUserLine(slices.Insert(frames, countOfCallees(frames), *erased))
	}
	line := s.findUserLine(frames)
	if line != nil && line.Call != (snapshot.LibraryCall{}) {
		// Nothing is known of that function, but the region is a library's.
		return line
	}
	return &snapshot.UserLine{Erased: true}
}

// countOfCallees counts the frames of a stack's innermost call: those of MPI or OpenMP, or else the system's.
func countOfCallees(frames []sourceFrame) int {
	for i, frame := range frames {
		if (frame.kind == usersite.Runtime) != (frames[0].kind == usersite.Runtime) {
			return i
		}
	}
	return 0
}

// findUserLine marks the frames of libraries, and gives the user's line. That is nil if the stack has none.
func (s *sample) findUserLine(frames []sourceFrame) *snapshot.UserLine {
	place := s.placeAmong(frames)
	if erased := s.tailCallAt(place, frames); erased != nil {
		frames = slices.Insert(frames, place.Site, *erased)
		place = s.placeAmong(frames)
	}
	if place.Site == usersite.None {
		return nil
	}
	for i, frame := range frames {
		frame.Library = place.InLibrary[i]
	}

	if frames[place.Site].kind == usersite.Interpreter && place.Entry == usersite.None {
		// The script has ended, and the interpreter's own function would tell its user nothing.
		return &snapshot.UserLine{}
	}
	line := &snapshot.UserLine{Site: frames[place.Site].knownSite(), Erased: frames[place.Site].lacksLine}
	line.Site.Function = frames[place.Site].name()
	if place.ScriptEntry != usersite.None {
		entry := frames[place.ScriptEntry]
		line.Call.Script = naming.ScriptCall(cmp.Or(entry.qualifiedName, entry.Function), entry.File)
	}
	switch {
	case place.Entry == usersite.None:
		line.Call.Compiled = s.erasedEntry(frames[:place.Site+1])
	case frames[place.Entry].isOfSignal():
		// The kernel's frame below a signal handler is no call of the line.
	default:
		line.Call.Compiled = s.nameOfEntry(frames[place.Entry+1], frames[place.Entry])
	}
	return line
}

func (s *sample) placeAmong(frames []sourceFrame) usersite.Place {
	facts := make([]usersite.Frame, len(frames))
	for i, frame := range frames {
		facts[i] = frame.facts()
	}
	return usersite.Find(facts, s.executablePath())
}

// tailCallAt finds a function between a line and the library, which has lost its frame by ending with the call.
// It gives nil if there is none.
func (s *sample) tailCallAt(place usersite.Place, frames []sourceFrame) *sourceFrame {
	if place.Entry == usersite.None {
		return nil
	}
	caller, entry := frames[place.Site].machine, frames[place.Entry].machine
	if caller == nil || entry == nil || caller == entry {
		return nil
	}
	callee, found := callsite.Callee(s.image, caller)
	if !found || callee.Address == entry.Function || !s.hasLines(callee.Address) {
		return nil
	}
	return s.followErased(callee.Address, s.jumpsToFrame(entry))
}

func (s *sample) executablePath() string {
	modules := s.image.Modules()
	if len(modules) == 0 {
		return ""
	}
	return modules[0].Path
}

func (f sourceFrame) facts() usersite.Frame {
	facts := usersite.Frame{Location: elffile.Location(f.Site), Kind: f.kind}
	if f.module == nil {
		return facts
	}
	facts.Module = f.module.Path
	file, err := f.module.File()
	if err == nil {
		_, facts.CodeSize = file.Text()
	}
	return facts
}

func (f sourceFrame) isOfSignal() bool { return f.machine != nil && f.machine.Signal }

// name gives the module and the offset of a function that has no name.
func (f sourceFrame) name() string {
	return cmp.Or(f.Function, fmt.Sprintf("%s+%#x", path.Base(f.Module), f.Offset))
}

// nameOfEntry prefers the name in the caller's instruction. The frame may be that of an alias, or of a function to
// which the entry has passed the call on.
func (s *sample) nameOfEntry(caller, entry sourceFrame) string {
	name := cmp.Or(caller.jumpsTo, entry.name())
	if caller.machine != nil && caller.machine != entry.machine {
		callee, found := callsite.Callee(s.image, caller.machine)
		if found && !s.hasLines(callee.Address) {
			name = callee.Name
		}
	}
	return naming.Call(name, caller.File)
}

// erasedEntry names a library's function that has passed the call of the last frame on to MPI by tail calls.
func (s *sample) erasedEntry(frames []sourceFrame) string {
	last := len(frames) - 1
	caller := frames[last]
	if last == 0 || caller.machine == nil || !frames[last-1].InMPI {
		return ""
	}
	callee, found := callsite.Callee(s.image, caller.machine)
	// A profiler's wrapper has the name of the call that it wraps.
	isNamedLikeMPI := strings.HasPrefix(strings.TrimPrefix(strings.ToUpper(callee.Name), "P"), "MPI")
	if !found || callee.Address != 0 || isNamedLikeMPI {
		return ""
	}
	definition, _ := s.image.Lookup(callee.Name)
	if !isApplicationModule(definition.Module) {
		return ""
	}
	return naming.Call(callee.Name, caller.File)
}

// hasLines takes the address 0 of an imported function too.
func (s *sample) hasLines(code target.Address) bool {
	return code != 0 && s.inspector.namer.locate(s.image.ModuleAt(code), code, true)[0].File != ""
}
