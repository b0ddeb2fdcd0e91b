package callsite

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// TailCallees has, for each tail call of a function, the callee that takes over its frame. It leaves out those that
// cannot be named.
func TailCallees(img *image.Image, function image.Symbol) []image.Symbol {
	const maxBytes = 64 << 10
	code := arch.Code{Start: function.Address, Size: min(function.Size, maxBytes)}
	var callees []image.Symbol
	for branch := range img.Analyser().Branches(code) {
		if branch.Kind == arch.Call {
			continue
		}
		callee, ok := Destination(img, branch)
		if ok && callee.Address != function.Address {
			callees = append(callees, callee)
		}
	}
	return callees
}
