package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// identify names the call whose outermost frame is at entry. It trusts the caller's own
// instruction over the frames, which tail calls erase or replace.
func identify(img *image.Image, frames []stack.Frame, entry int) Call {
	call := Call{Entry: entry, Name: outermostName(img, frames[:entry+1])}
	if entry+1 == len(frames) {
		return call
	}
	callee, ok := callsite.Callee(img, &frames[entry+1])
	if !ok {
		return call
	}
	if name, isBinding := callName(img, callee.Name); isBinding {
		call.Name = name
		return call
	}
	// The caller called a function of the application, which has jumped into MPI and so lost its frame.
	if callee.Address == 0 {
		callee, _ = img.Lookup(callee.Name)
	}
	call.chooseTailCall(tailCallsOf(img, callee))
	return call
}

func outermostName(img *image.Image, frames []stack.Frame) string {
	for _, frame := range slices.Backward(frames) {
		if name, isBinding := callName(img, frame.Symbol); isBinding {
			return name
		}
	}
	return ""
}

// tailCallsOf names the MPI call that each jump out of a function enters. That is "" for most other functions.
func tailCallsOf(img *image.Image, function image.Symbol) []string {
	var names []string
	for _, callee := range callsite.TailCallees(img, function) {
		name, _ := callName(img, callee.Name)
		names = append(names, name)
	}
	return names
}

// chooseTailCall takes the call's name from the jumps if they all agree.
func (c *Call) chooseTailCall(names []string) {
	if distinct := slices.Compact(names); len(distinct) == 1 && distinct[0] != "" {
		c.Name = distinct[0]
	}
}

// callName gives the MPI function that a symbol stands for. Fortran programs often
// call their own routines mpi_something, so the library must have the function.
func callName(img *image.Image, symbol string) (name string, isBinding bool) {
	name, isBinding = calls.FromSymbol(symbol)
	if isBinding && !strings.HasPrefix(symbol, "PMPI_") {
		_, isBinding = img.Lookup("P" + name)
	}
	return name, isBinding
}
