// Package polling finds the loop in which a thread tests for something again and again, and what it tests for.
//
// A loop that sleeps is almost never caught inside MPI, and no library counts its tests. So the evidence is the code
// around the place where the thread stands, which gives the same answer wherever in the loop that is:
//
//   - routine.go says what the steps of a function do, and search.go looks for the loop among a thread's frames.
//   - native.go makes routines of machine code, and emulate.go works out the arguments of their tests.
//   - arguments.go reads those, or the arguments of a test that is running if no loop is found.
//   - script.go makes routines of Python, script_values.go evaluates it, and script_callees.go knows mpi4py.
package polling

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Finder looks at the threads of one process. It keeps what it has learned of the code.
type Finder struct {
	img *image.Image
	// library is nil for an MPI whose handles cannot be read.
	library mpicall.TestReader
	code    nativeCode
	flows   dataflow.Analysis
	// program is nil until a thread runs Python.
	program *python.Program
}

// NewFinder takes a library that may be nil.
func NewFinder(img *image.Image, library mpicall.TestReader) *Finder {
	return &Finder{img: img, library: library, code: nativeCode{img: img}, flows: dataflow.Analysis{Image: img}}
}

// Thread is one that stands still.
type Thread struct {
	stack.Trace
	// Call is nil outside MPI.
	Call *mpicall.Call
	// Interpreter is nil unless the thread runs Python.
	Interpreter *python.Reader
}

// Find gives nil for a thread that is neither in a test nor in a loop of them.
func (f *Finder) Find(thread Thread) *mpi.Poll {
	// A callback or a wrapper may have a loop of its own.
	inMPI := thread.Call != nil && len(thread.Call.Frames) > 0
	inTest := inMPI && isTest(thread.Call.Inner)
	pause := pauseOf(f.img, thread.Syscall)
	if !inTest && (inMPI || pause == longPause) {
		return nil
	}
	isIdle := inTest || pause != noPause
	found := findLoop(isIdle, f.nativePlaces(thread, isIdle), f.scriptPlaces(thread))
	if found == nil && inTest {
		found = &loop{tests: []mpicall.Test{f.runningTest(thread)}}
	}
	if found == nil {
		return nil
	}
	return &mpi.Poll{Tests: f.resolve(found.tests), Work: found.work, Sleeps: !inTest && pause == shortSleep}
}

func (f *Finder) resolve(tests []mpicall.Test) []mpi.Test {
	var resolved []mpi.Test
	for i, test := range tests {
		// A compiler may have made several copies of one call.
		if slices.ContainsFunc(tests[:i], test.Equal) {
			continue
		}
		described := mpi.Test{Call: test.Name, Source: mpi.Unknown, Tag: mpi.Unknown}
		if f.library != nil {
			f.library.DescribeTest(test, &described)
		}
		resolved = append(resolved, described)
	}
	// Their order in the code differs between the copies that a compiler may make of a loop.
	slices.SortStableFunc(resolved, func(a, b mpi.Test) int { return cmp.Compare(a.Call, b.Call) })
	return resolved
}
