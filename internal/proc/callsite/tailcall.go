package callsite

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// TailCall is a jump by which a function leaves for another one, which takes over its frame.
type TailCall struct {
	// Site is the address of the jump.
	Site   target.Address
	Callee image.Symbol
}

// TailCalls ranges over a function's tail calls whose callees can be named.
func TailCalls(img *image.Image, function image.Symbol) iter.Seq[TailCall] {
	const maxBytes = 64 << 10
	code := arch.Code{Start: function.Address, Size: min(function.Size, maxBytes)}
	return func(yield func(TailCall) bool) {
		for branch := range img.Analyser().Branches(code) {
			if branch.Kind == arch.Call {
				continue
			}
			callee, ok := Destination(img, branch)
			leaves := ok && callee.Address != function.Address
			if leaves && !yield(TailCall{Site: branch.Address, Callee: callee}) {
				return
			}
		}
	}
}

// FollowTailCall finds how a function that has lost its frame was left: by its one tail
// call whose callee fits. It gives false if none fits, or several. If fits is nil, any does.
func FollowTailCall(img *image.Image, function image.Symbol, fits func(callee image.Symbol) bool) (TailCall, bool) {
	var only TailCall
	found := false
	for call := range TailCalls(img, function) {
		if fits != nil && !fits(call.Callee) {
			continue
		}
		if found {
			return TailCall{}, false
		}
		only = call
		found = true
	}
	return only, found
}
