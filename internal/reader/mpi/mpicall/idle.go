package mpicall

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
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
func copiesData(img *image.Image, call Call) bool {
	return strings.Contains(SystemFunction(img, call.Frames), "mem")
}

// worksInKernel reports whether a call is in the kernel, other than in the ways in which a library waits for its peers.
func worksInKernel(img *image.Image, trace stack.Trace, call Call) bool {
	if trace.Thread.KernelWait != nil {
		return true
	}
	switch trace.Syscall.Kind {
	case arch.NoSyscall:
		// A buffer that is mapped from a file can block a copy in a page fault.
		asleep := trace.Thread.Activity == target.Sleeping || trace.Thread.Activity == target.InIO
		return asleep && copiesData(img, call)
	case arch.Yield, arch.Sleep, arch.Futex, arch.Restart, arch.Poll, arch.Inquiry:
		return false
	case arch.Receive:
		return readsFile(trace, call.Inner)
	default:
		return !setsUpConnection(img, call)
	}
}

// readsFile tells a read of a file from a transport that polls its socket, and from a wait for the launcher.
func readsFile(trace stack.Trace, call string) bool {
	facts := calls.Lookup(call)
	switch {
	case facts.IsOnFile():
		return true
	case facts.Class == calls.Init, facts.Class == calls.Finalize, facts.Class == calls.Other:
		// MPICH meets the other ranks, also for a session or a spawn, by a blocking read from its launcher.
		return false
	default:
		return trace.Syscall.Slept
	}
}
