// Package usersite finds the user's own line in a stack, and the call of a library that this line has made.
//
// No fact says who wrote a function, so each frame gets a standing from its debug information and from where its
// files lie. The user's line is the innermost frame of the best standing. Nothing here is evidence for a verdict.
//
//	usersite.go   the frames, and the choice among them
//	standing.go   how likely a frame is the user's
//	paths.go      what a path says of an installation
package usersite

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
)

// Kind says what holds a frame's code.
type Kind int

// The kinds of frames. The first two are never the user's.
const (
	// Runtime is MPI with all that runs inside its call, OpenMP, or the code that starts a program.
	Runtime Kind = iota
	// System is the C library, or the standard library of a compiled language.
	System
	Interpreter
	// Binding is a compiled module of an interpreter, or what it calls C functions through.
	Binding
	Library
	Executable
	Script
	// BindingScript is a script that is part of an interpreter's binding to MPI.
	BindingScript
)

func (k Kind) isScript() bool { return k == Script || k == BindingScript }

// Frame is one function of a stack.
type Frame struct {
	elffile.Location
	Kind Kind
	// Module is the path of the file that holds the machine code, and CodeSize the size of all code in it.
	Module   string
	CodeSize uint64
}

// None stands for the index of a frame that does not exist.
const None = -1

// Place is where a stack leaves the user's code. Its numbers are indices of frames, or None.
type Place struct {
	// Site is the user's line.
	Site int
	// Entry is the compiled function that the line has called, directly or through a binding.
	Entry int
	// ScriptEntry is the function of a script's library that the line has called.
	ScriptEntry int
	// InLibrary marks the frames that stand below the user's.
	InLibrary []bool
}

// Find takes frames from the innermost out. executable is the path of the process's program.
func Find(frames []Frame, executable string) Place {
	place := Place{Site: None, Entry: None, ScriptEntry: None, InLibrary: make([]bool, len(frames))}
	standings := standingsOf(frames, executable)
	best := slices.Max(append([]standing{nobodys}, standings...))
	if best == nobodys {
		return place
	}
	for i, s := range standings {
		place.InLibrary[i] = s != nobodys && s < best
	}
	place.Site = slices.Index(standings, best)

	called := frames[:place.Site]
	last := len(called) - 1
	switch kind := frames[place.Site].Kind; {
	case last < 0:
		// The thread runs the line itself.
	case kind.isScript() || kind == Interpreter:
		place.Entry = entryBehindBinding(called)
		if called[last].Kind.isScript() {
			place.ScriptEntry = last
		}
	case called[last].Kind != Runtime:
		place.Entry = last
	}
	return place
}

// entryBehindBinding finds the outermost function that is neither an interpreter's nor made to serve one.
func entryBehindBinding(called []Frame) int {
	entry := None
	for i, frame := range slices.Backward(called) {
		switch {
		case frame.Kind == Library:
			return i
		case entry == None && frame.Kind == Binding && isLinkedIntoBinding(frame):
			// This is the entry unless a shared library follows.
			entry = i
		}
	}
	return entry
}

func isLinkedIntoBinding(frame Frame) bool {
	return frame.Function != "" && !isGenerated(frame) && !servesInterpreter(frame)
}

// servesInterpreter recognises a compiled module that is no package's.
func servesInterpreter(frame Frame) bool {
	return isOfStandardLibrary(frame.Module) || IsCallGate(frame.Module)
}

// isGenerated recognises the functions that Cython, SWIG, f2py and their like put between a script and a library.
func isGenerated(frame Frame) bool {
	if strings.HasSuffix(frame.File, ".pyx") {
		return false
	}
	prefixes := []string{"__pyx_", "__Pyx_", "_wrap_", "_cffi_", "f2py", "pybind11::", "nanobind::", "boost::python::"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) })
}
