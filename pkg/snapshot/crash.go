package snapshot

import "github.com/rankscope/rankscope/pkg/target"

// Crash is how a process died of its own fault, or aborted.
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
}

// CrashFrames gives the faulting frame of a process that has crashed, and its callers.
func (s *Snapshot) CrashFrames(p *Process) []Frame {
	if p.Crash == nil {
		return nil
	}
	thread := p.thread(p.Crash.Thread)
	if thread == nil {
		return nil
	}
	frames := s.Stacks[thread.Stack].Frames
	return frames[clamp(p.Crash.Frame, len(frames)):]
}

// CrashSite is the user's innermost place among [Snapshot.CrashFrames], or zero.
func (s *Snapshot) CrashSite(p *Process) Site {
	for _, frame := range s.CrashFrames(p) {
		if frame.IsUsers() {
			return frame.Site
		}
	}
	return Site{}
}
