package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Idles reports whether a call is giving way to others: it yields, sleeps, or runs the library's progress function.
func Idles(trace stack.Trace, call Call, progressFunction string) bool {
	if len(call.Frames) == 0 {
		return false
	}
	if yieldsOrSleeps(trace.Thread.Registers) {
		return true
	}
	return slices.ContainsFunc(call.Frames, func(frame stack.Frame) bool {
		return frame.Symbol == progressFunction || frame.Symbol == "sched_yield"
	})
}

func yieldsOrSleeps(registers *target.Registers) bool {
	const yield, nanosleep, futex, resumedSleep, clockNanosleep = 24, 35, 202, 219, 230
	return registers.InSyscall &&
		slices.Contains([]int{yield, nanosleep, futex, resumedSleep, clockNanosleep}, registers.Syscall)
}

// copiesData reports whether a call is in memcpy, memmove or their like.
func copiesData(call Call) bool {
	return strings.Contains(call.Frames[0].Symbol, "mem")
}
