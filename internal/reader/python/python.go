// Package python reads CPython 3.9 to 3.14: its frames, so that the place of an mpi4py call is the user's line and not
// the interpreter's; its threads' waits for the GIL and for Python's locks; and how a script has ended.
package python

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "python"

// evaluator is the interpreter's function that runs Python frames.
const evaluator = "_PyEval_EvalFrameDefault"

// Script is a thread's Python frames, innermost first.
type Script struct {
	Frames []elffile.Location
	// QualifiedNames parallel Frames. Since 3.11 they have a method's class, as in "Queue.get".
	QualifiedNames []string
	// Host is the machine frame that runs the innermost of them.
	Host int

	// state is the PyThreadState, and calls parallel Frames.
	state target.Address
	calls []sourceFrame
}

// IsMachinery reports whether a module is the interpreter or mpi4py.
func IsMachinery(module *image.Module) bool {
	return isInterpreter(module) || module != nil && IsBinding(module.Path)
}

func isInterpreter(module *image.Module) bool { return module != nil && module.Exports(evaluator) }

// IsBinding reports whether a file is part of mpi4py.
func IsBinding(path string) bool { return strings.Contains(path, "/mpi4py/") }

// Reader reads the Python frames of one process. It does no work until a thread is seen to run Python.
type Reader struct {
	process     reader.Process
	interpreter interpreter
	bound       resolve.Bound[fields]
	// unchecked serves while bound has no fields. It is nil until it is needed.
	unchecked *interpreter
	// gilSleeps has, by the id of a thread, where it last slept for the GIL.
	gilSleeps map[int]gilSleep
	// exception is nil until that of an ended script has been looked for.
	exception *Exception
	// handlers is the interpreter's table of signal handlers, or 0 until it is needed.
	handlers target.Address
}

// Open returns a reader for any process.
func Open(process reader.Process) *Reader { return &Reader{process: process} }

// Refresh allows another search for the layout, whose checks depend on where the threads stand.
func (r *Reader) Refresh() {
	if r.bound.Fields == nil {
		r.bound = resolve.Bound[fields]{}
	}
}

// Layouts returns the interpreter's layout, or nothing if no thread runs Python.
func (r *Reader) Layouts() ([]resolve.Resolved, error) {
	r.resolveLayout()
	if r.bound.Err != nil {
		err := fmt.Errorf("no layout fits this build of Python (%w). Its machine frames can still be read", r.bound.Err)
		return []resolve.Resolved{r.bound.Resolved}, err
	}
	if r.bound.Fields == nil {
		return nil, nil
	}
	return []resolve.Resolved{r.bound.Resolved}, nil
}

// Refused explains each table of the user's that has failed the checks. It reads nothing.
func (r *Reader) Refused() []error { return r.bound.Resolved.Refused }

// Script returns a thread's Python frames, if it has any that can be read.
func (r *Reader) Script(trace stack.Trace) Script {
	host := evaluatorFrame(trace)
	if host < 0 {
		return Script{}
	}
	r.resolveLayout()
	if r.bound.Fields == nil {
		return Script{}
	}
	state, frames := r.interpreter.with(r.bound.Fields).framesOfThread(trace)
	if len(frames) == 0 {
		return Script{}
	}
	script := Script{Host: host, state: state, calls: frames}
	for _, call := range frames {
		script.Frames = append(script.Frames, call.Location)
		script.QualifiedNames = append(script.QualifiedNames, call.qualifiedName)
	}
	return script
}

// evaluatorFrame gives the innermost machine frame that runs Python, or -1.
func evaluatorFrame(trace stack.Trace) int {
	return slices.IndexFunc(trace.Frames, func(frame stack.Frame) bool {
		return strings.HasPrefix(frame.Symbol, evaluator)
	})
}
