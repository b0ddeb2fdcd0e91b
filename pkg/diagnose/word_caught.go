package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	evidenceOfCaughtCrash = "A thread has crashed, and stays in its handler for the signal."
	adviceOnCaughtCrash   = "Look there first. A handler for the signal keeps the process alive, " +
		"so the launcher does not end the job."
	adviceOnOverflow = " Raise `ulimit -s`, or OMP_STACKSIZE for OpenMP's threads, unless the recursion has no end."
	adviceOnGuard    = "The program has protected that memory, so it may handle the fault on purpose and go on."
)

// describeHandler continues "its ...". It takes the thread as it was judged.
func describeHandler(s *snapshot.Snapshot, t *Thread) string {
	switch {
	case t.Call != nil && t.Call.Inner != "":
		return "handler is in " + t.Call.Inner
	case t.State != Free && t.Doing != "":
		return "handler waits for " + t.Doing
	}
	name := handlerName(s.Stacks[t.Stack].Frames, t.Caught)
	return strings.TrimSpace("handler "+name) + " has not returned"
}

// handlerName gives the function that the kernel has called, if it has a name.
func handlerName(frames []snapshot.Frame, crash *snapshot.Crash) string {
	// The kernel's own frame lies between the handler and the fault.
	index := crash.Frame - 2
	if index < 0 || index >= len(frames) || !frames[index].Application {
		return ""
	}
	return frames[index].Function
}

func adviceOnCaught(crash *snapshot.Crash) string {
	switch {
	case crash.Protected:
		return adviceOnGuard
	case crash.Overflow:
		return adviceOnCaughtCrash + adviceOnOverflow
	default:
		return adviceOnCaughtCrash
	}
}

// describeGuard is for a fault that may be meant.
func describeGuard(s *snapshot.Snapshot, p *snapshot.Process, crash *snapshot.Crash) string {
	return nameInCrash(p) + " is in a handler for " + crash.Signal + describeFault(s, asIfDead(p, crash)) + "."
}

// causeOfAbort goes by the function of the system that the program has called, or has had called for it.
func causeOfAbort(frames []snapshot.Frame) string {
	cause := ""
	for _, frame := range frames {
		if frame.Application {
			break
		}
		cause = cmp.Or(causeOfAbortIn(frame.Function), cause)
	}
	return cause
}

func causeOfAbortIn(function string) string {
	switch plainSystemName(function) {
	case "assert_fail":
		return "an assertion has failed"
	case "cxa_throw", "cxa_rethrow":
		return "nothing has caught a C++ exception"
	case "malloc", "calloc", "realloc", "free", "cfree", "memalign", "posix_memalign":
		return "the C library has found its heap corrupt"
	case "stack_chk_fail", "chk_fail":
		return "a buffer has overflowed"
	default:
		return ""
	}
}

// siteOfCrash gives the module and the offset in a program without names.
func siteOfCrash(s *snapshot.Snapshot, p *snapshot.Process) snapshot.Site {
	frames := s.CrashFrames(p)
	site := s.CrashSite(p)
	if own := slices.IndexFunc(frames, snapshot.Frame.IsUsers); own >= 0 && site == (snapshot.Site{}) {
		site.Function = fmt.Sprintf("%s+%#x", path.Base(frames[own].Module), frames[own].Offset)
	}
	return site
}
