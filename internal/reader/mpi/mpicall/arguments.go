package mpicall

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Argument recovers argument n of a thread's inner call, as its C function has it.
// The frames are the whole stack.
func (c *Call) Argument(flows *stack.Flows, frames []stack.Frame, n, width int) (uint64, bool) {
	isC := func(symbol string) bool { return calls.IsCFunction(symbol, c.Inner) }
	for i := range min(len(c.Frames)+1, len(frames)) {
		if isC(frames[i].Symbol) {
			if value, ok := flows.Received(frames, i, n, width); ok {
				return value, true
			}
		} else if callee, _ := stack.Callee(flows.Image, &frames[i]); isC(callee.Name) {
			return flows.Passed(frames, i, n, width)
		}
	}
	return 0, false
}

// Integer also finds an argument that Fortran has passed by its address.
func (c *Call) Integer(flows *stack.Flows, frames []stack.Frame, n int) (int32, bool) {
	if value, ok := c.Argument(flows, frames, n, stack.Int); ok || len(c.Frames) >= len(frames) {
		return int32(value), ok
	}
	callee, _ := stack.Callee(flows.Image, &frames[len(c.Frames)])
	if !calls.IsFortranProcedure(callee.Name, c.Inner) {
		return 0, false
	}
	var raw [4]byte
	address, ok := flows.Passed(frames, len(c.Frames), n, stack.Pointer)
	ok = ok && flows.Image.ReadMemory(raw[:], target.Address(address)) == nil
	return int32(binary.LittleEndian.Uint32(raw[:])), ok
}
