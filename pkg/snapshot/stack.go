package snapshot

import "slices"

// Stack is a thread's frames, innermost first.
type Stack struct {
	Frames []Frame
	// Site is the application's own place: where it made its MPI call, or else
	// its innermost frame. It is zero if there is none.
	Site Site
	// Incomplete says why outer frames are missing.
	Incomplete string
}

// Site is a place in the source. Any field may be zero.
type Site struct {
	Function string
	File     string
	Line     int
}

// Frame is one function of a stack.
type Frame struct {
	Site
	// Module is a path. Offset counts from its start, or from 0 if it is empty.
	Module string
	Offset uint64
	// Inlined marks a function that shares its machine frame with the next one, as those of an interpreter do.
	Inlined bool
	// Application is false in system libraries, MPI and OpenMP.
	Application bool
	// InMPI marks the frames of the thread's MPI call, from its entry inwards.
	InMPI bool
	// InOpenMP marks the frames of an OpenMP runtime, and of the system libraries that it has called.
	InOpenMP bool
}

// Opener is the place in another thread's stack where it opened a region.
type Opener struct {
	Thread int
	// Frames counts that stack's frames from the place outwards.
	Frames int
}

// LogicalStack returns a thread's stack without the frames that started it as a
// worker, and continued through the threads that opened its regions.
func (s *Snapshot) LogicalStack(p *Process, thread *Thread) Stack {
	stack := s.Stacks[thread.Stack]
	// A damaged snapshot could have a circle of openers, and no true chain is longer than this.
	for range len(p.Threads) {
		opener := thread.Opener
		if opener == nil {
			break
		}
		thread = p.thread(opener.Thread)
		if thread == nil {
			break
		}
		outer := s.Stacks[thread.Stack]
		openedAt := len(outer.Frames) - clamp(opener.Frames, len(outer.Frames))
		stack.Frames = slices.Concat(withoutThreadStart(stack.Frames), outer.Frames[openedAt:])
		stack.Incomplete = outer.Incomplete
	}
	return stack
}

// withoutThreadStart drops the outer frames that are neither the application's nor OpenMP's.
func withoutThreadStart(frames []Frame) []Frame {
	end := len(frames)
	for end > 0 && !frames[end-1].Application && !frames[end-1].InOpenMP {
		end--
	}
	return frames[:end]
}

// clamp brings a count of frames that a file has given into the range from 0 to most.
func clamp(count, most int) int {
	return min(max(count, 0), most)
}
