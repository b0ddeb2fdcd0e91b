package torch

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
)

// These start the mangled names of a namespace or a class.
const (
	inC10D     = "_ZN4c10d"
	inGloo     = "_ZN4gloo"
	inGlooPool = "_ZN4c10d16ProcessGroupGloo7runLoop"
	inNCCL     = "_ZN4c10d16ProcessGroupNCCL"
	inAutograd = "_ZN5torch8autograd"
	inATen     = "_ZN2at"
)

// IsBackendThread reports a thread that PyTorch has started to move data, or to serve its store. The thread of the
// store has no name, so any counts that runs only PyTorch's libraries, and computes no tensors there.
func IsBackendThread(trace stack.Trace) bool {
	isForeign := func(frame stack.Frame) bool {
		return !frame.InSystemLibrary() && !isInModule(&frame, "libtorch", "libc10", "libgloo", "libnccl", "libuv")
	}
	isOwn := func(frame stack.Frame) bool { return !frame.InSystemLibrary() }
	if trace.Err != nil || slices.ContainsFunc(trace.Frames, isForeign) || !slices.ContainsFunc(trace.Frames, isOwn) {
		return false
	}
	return RunsCollectives(trace) || !hasFrameIn(trace, inAutograd, inATen)
}

// RunsCollectives reports a thread of gloo's pool, which sleeps unless a collective starts or takes a step.
func RunsCollectives(trace stack.Trace) bool { return hasFrameIn(trace, inGlooPool) }

// IsInCollective reports a thread of that pool that is not idle.
func IsInCollective(trace stack.Trace) bool {
	return RunsCollectives(trace) && hasFrameIn(trace, inGloo)
}

// Backend names the one that a thread belongs to, or gives "".
func Backend(trace stack.Trace) string {
	switch {
	case hasFrameIn(trace, inNCCL):
		return "NCCL"
	case hasFrameIn(trace, inGloo, inGlooPool):
		return "gloo"
	default:
		return ""
	}
}

func hasFrameIn(trace stack.Trace, scopes ...string) bool {
	for i := range trace.Frames {
		for _, scope := range scopes {
			if strings.HasPrefix(trace.Frames[i].Symbol, scope) {
				return true
			}
		}
	}
	return false
}

func isInModule(frame *stack.Frame, prefixes ...string) bool {
	return frame.Module != nil && frame.Module.NameHasPrefix(prefixes...)
}
