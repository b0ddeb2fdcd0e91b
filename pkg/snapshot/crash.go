package snapshot

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// Crash is how a process died of its own fault, or aborted.
type Crash struct {
	// Signal is like "SIGSEGV".
	Signal string
	// Thread is one of the process's. Frame counts the frames of its stack that a signal handler has added.
	Thread, Frame int
	// Fault says that the processor raised the signal, over this Address.
	Fault   bool
	Address target.Address
}

// CrashFrames gives the faulting frame of a process that has crashed, and its callers.
func (s *Snapshot) CrashFrames(p *Process) []Frame {
	i := slices.IndexFunc(p.Threads, func(t Thread) bool { return p.Crash != nil && t.ID == p.Crash.Thread })
	if i < 0 {
		return nil
	}
	frames := s.Stacks[p.Threads[i].Stack].Frames
	return frames[min(max(p.Crash.Frame, 0), len(frames)):]
}

// CrashSite is the application's innermost place among [Snapshot.CrashFrames], or zero.
func (s *Snapshot) CrashSite(p *Process) Site {
	frames := s.CrashFrames(p)
	if i := slices.IndexFunc(frames, func(f Frame) bool { return f.Application }); i >= 0 {
		return frames[i].Site
	}
	return Site{}
}

func codeCrash(c *coder, v, m *Crash) {
	text(c, &v.Signal, m.Signal)
	number(c, &v.Thread, m.Thread)
	number(c, &v.Frame, m.Frame)
	flag(c, &v.Fault, m.Fault)
	number(c, &v.Address, m.Address)
}
