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
	summary := DescribeCrash(s, first)
	if len(ranks) > 1 {
		summary += " So did " + rankset.Named("rank", ranks[1:]) + "."
	}
	return Finding{
		Kind:    Crashed,
		Summary: summary,
		Advice: "Look there first: the other ranks only wait for the one that crashed. " +
			"`rankscope stacks` has the whole stack.",
	}
}

// DescribeCrash gives a sentence on the signal and the faulting frame of a process that has crashed.
func DescribeCrash(s *snapshot.Snapshot, p *snapshot.Process) string {
	crash := p.Crash
	text := fmt.Sprintf("Pid %d crashed with %s", p.PID, crash.Signal)
	if p.Rank.IsNumber() {
		text = fmt.Sprintf("Rank %v crashed with %s", p.Rank, crash.Signal)
	}
	if crash.Fault && (crash.Signal == "SIGSEGV" || crash.Signal == "SIGBUS") {
		text += " on the address " + crash.Address.String()
	}

	// A library's frame is named only for a fault. The frames in which a program raises a signal say nothing.
	frames := s.CrashFrames(p)
	site := s.CrashSite(p)
	if crash.Fault && len(frames) > 0 && !frames[0].IsUsers() {
		text += describeFaultingFrame(frames[0])
		if site != (snapshot.Site{}) {
			text += ", called"
		}
	}
	return text + describeSite(site) + "."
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
