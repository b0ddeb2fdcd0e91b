package snapshot

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/target"
)

// Crash is a fatal signal that a thread has brought on itself, by a fault or by abort.
type Crash struct {
	// Signal is like "SIGSEGV".
	Signal string
	// Thread is the id of one of the process's threads.
	Thread int
	// Frame counts the frames of that thread's stack that a signal handler has added.
	Frame int
	// Fault says that the processor raised the signal, over this Address.
	Fault   bool
	Address target.Address
	// Overflow says that the thread has run out of stack.
	Overflow bool
	// Protected says that the program has mapped the address and protected it, so it may mean to handle the fault.
	Protected bool
}

// CaughtCrash gives the crash of the first thread that stays in a handler for it. It is nil once the process is dead.
func (p *Process) CaughtCrash() *Crash {
	if p.Crash != nil {
		return nil
	}
	for i := range p.Threads {
		if crash := p.Threads[i].Caught; crash != nil && !crash.Protected {
			return crash
		}
	}
	return nil
}

// AnyCrash gives the crash of a process, whether it has died of it or stays in a handler. It may give nil.
func (p *Process) AnyCrash() *Crash {
	return cmp.Or(p.Crash, p.CaughtCrash())
}

// CrashFrames gives the faulting frame of a process that has crashed, and its callers.
func (s *Snapshot) CrashFrames(p *Process) []Frame {
	crash := p.AnyCrash()
	if crash == nil {
		return nil
	}
	thread := p.thread(crash.Thread)
	if thread == nil {
		return nil
	}
	frames := s.Stacks[thread.Stack].Frames
	return frames[clamp(crash.Frame, len(frames)):]
}

// CrashSite is the user's innermost place among [Snapshot.CrashFrames], or zero. One with a line is preferred.
func (s *Snapshot) CrashSite(p *Process) Site {
	var withoutLine Site
	for _, frame := range s.CrashFrames(p) {
		switch {
		case !frame.IsUsers():
		case frame.File != "":
			return frame.Site
		default:
			withoutLine = cmp.Or(withoutLine, frame.Site)
		}
	}
	return withoutLine
}
