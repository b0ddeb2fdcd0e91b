package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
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

// tailCall is a jump out of a function.
type tailCall struct {
	site target.Address
	// name is the MPI call that the jump enters. It is empty for most other functions.
	name string
}

func tailCallsOf(img *image.Image, function image.Symbol) []tailCall {
	var jumps []tailCall
	for jump := range callsite.TailCalls(img, function) {
		name, _ := callName(img, jump.Callee.Name)
		jumps = append(jumps, tailCall{site: jump.Site, name: name})
	}
	return jumps
}

// chooseTailCall takes the call's name from the jumps if they all agree, and its site if only one jump has that name.
func (c *Call) chooseTailCall(jumps []tailCall) {
	if len(jumps) == 0 {
		return
	}
	first := jumps[0].name
	disagree := slices.ContainsFunc(jumps, func(jump tailCall) bool { return jump.name != first })
	if first != "" && !disagree {
		c.Name = first
	}
	candidates := slices.DeleteFunc(jumps, func(jump tailCall) bool { return jump.name != c.Name })
	if c.Name != "" && len(candidates) == 1 {
		c.TailCall = candidates[0].site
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
