package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// Idles reports whether a call is giving way to others: it yields, sleeps, or runs the library's progress function.
func Idles(trace stack.Trace, call Call, progressFunction string) bool {
	if len(call.Frames) == 0 {
		return false
	}
	if yieldsOrSleeps(trace.Syscall.Kind) {
		return true
	}
	return slices.ContainsFunc(call.Frames, func(frame stack.Frame) bool {
		return frame.Symbol == progressFunction || frame.Symbol == "sched_yield"
	})
}

func yieldsOrSleeps(syscall arch.SyscallKind) bool {
	switch syscall {
	case arch.Yield, arch.Sleep, arch.Futex, arch.Restart:
		return true
	default:
		return false
	}
}

// copiesData reports whether a call is in memcpy, memmove or their like.
func copiesData(call Call) bool {
	return strings.Contains(call.Frames[0].Symbol, "mem")
}
