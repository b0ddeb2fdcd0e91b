package mpicall

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// Argument recovers argument n of a thread's inner call, as its C function has it. The frames are
// the whole stack. An n of -1, which stands for an argument that the call does not have, gives false.
func (c *Call) Argument(analysis *dataflow.Analysis, frames []stack.Frame, n, width int) (uint64, bool) {
	if n < 0 {
		return 0, false
	}
	// The frame after the call's own is that of its caller.
	for i := range min(len(c.Frames)+1, len(frames)) {
		if calls.IsCFunction(frames[i].Symbol, c.Inner) {
			if value, ok := analysis.Received(frames, i, n, width); ok {
				return value, true
			}
			continue
		}
		callee, _ := callsite.Callee(analysis.Image, &frames[i])
		if calls.IsCFunction(callee.Name, c.Inner) {
			return analysis.Passed(frames, i, n, width)
		}
	}
	return 0, false
}

// Kept is [Call.Argument] from the library's own copy alone, which the program cannot have changed.
func (c *Call) Kept(analysis *dataflow.Analysis, frames []stack.Frame, n, width int) (uint64, bool) {
	for i := range c.Frames {
		if !calls.IsCFunction(frames[i].Symbol, c.Inner) {
			continue
		}
		if value, ok := analysis.Kept(&frames[i], n, width); ok {
			return value, true
		}
	}
	return 0, false
}

// Integer is [Call.Argument] for an int. It also finds one that Fortran has passed by its address.
func (c *Call) Integer(analysis *dataflow.Analysis, frames []stack.Frame, n int) (int32, bool) {
	if value, ok := c.Argument(analysis, frames, n, dataflow.Int); ok {
		return int32(value), true
	}
	caller := len(c.Frames)
	if n < 0 || caller >= len(frames) {
		return 0, false
	}
	callee, _ := callsite.Callee(analysis.Image, &frames[caller])
	if !calls.IsFortranProcedure(callee.Name, c.Inner) {
		return 0, false
	}
	address, ok := analysis.Passed(frames, caller, n, dataflow.Pointer)
	if !ok {
		return 0, false
	}
	variable := layout.At(analysis.Image, target.Address(address))
	value := variable.Int32Element(0)
	return value, variable.Err() == nil
}
