package diagnose

import (
	"fmt"
	"path"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	doingCrashed    = "crashed"
	evidenceOfCrash = "The job has crashed, and nothing that was read waits."
)

// crashFinding describes the first process that crashed. ranks are all that did, in order.
func crashFinding(s *snapshot.Snapshot, first *snapshot.Process, ranks []int) Finding {
	return Finding{
		Kind:    Crashed,
		Summary: DescribeCrash(s, first) + soDidOthers(ranks),
		Advice: "Look there first: the other ranks only wait for the one that crashed. " +
			"`rankscope stacks` has the whole stack.",
	}
}

func soDidOthers(ranks []int) string {
	if len(ranks) < 2 {
		return ""
	}
	return " So did " + rankset.Named("rank", ranks[1:]) + "."
}

// DescribeCrash gives a sentence on the signal and the faulting frame of a process that has crashed.
func DescribeCrash(s *snapshot.Snapshot, p *snapshot.Process) string {
	crash := p.AnyCrash()
	text := nameInCrash(p) + " crashed with " + crash.Signal + describeFault(s, p)
	cause := ""
	switch {
	case crash.Overflow:
		cause = "its stack has overflowed"
	case crash.Signal == "SIGABRT":
		cause = causeOfAbort(s.CrashFrames(p))
	}
	if cause != "" {
		text += ": " + cause
	}
	return text + "."
}

func nameInCrash(p *snapshot.Process) string {
	if p.Rank.IsNumber() {
		return "Rank " + rankset.Number(int(p.Rank))
	}
	return fmt.Sprintf("Pid %d", p.PID)
}

// describeFault gives the address and the place, after a space.
func describeFault(s *snapshot.Snapshot, p *snapshot.Process) string {
	crash := p.AnyCrash()
	text := ""
	if crash.Fault && (crash.Signal == "SIGSEGV" || crash.Signal == "SIGBUS") {
		text += " on the address " + crash.Address.String()
	}

	// A library's frame is named only for a fault. The frames in which a program raises a signal say nothing.
	frames := s.CrashFrames(p)
	site := s.CrashSite(p)
	isAtSite := len(frames) == 0 || frames[0].Site == site && site != (snapshot.Site{})
	if crash.Fault && !isAtSite {
		text += describeFaultingFrame(frames[0])
		if site != (snapshot.Site{}) {
			text += ", called"
		}
	}
	return text + describeSite(site)
}

func describeFaultingFrame(frame snapshot.Frame) string {
	text := describeSite(frame.Site)
	switch {
	case frame.Module == "":
		return text + " outside all loaded files"
	case frame.Function == "":
		return text + fmt.Sprintf(" in %s+%#x", path.Base(frame.Module), frame.Offset)
	default:
		return text
	}
}

// describeSite gives " in main at main.c:41", or as much of it as is known.
func describeSite(site snapshot.Site) string {
	text := ""
	if site.Function != "" {
		text = " in " + site.Function
	}
	if site.File != "" {
		text += " at " + fileAndLine(site.File, site.Line)
	}
	return text
}
