package snapshot

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Stack is a thread's frames, innermost first.
type Stack struct {
	Frames []Frame
	// Site is the application's innermost place, which may be in one of its libraries: where it made its MPI call, or
	// else its innermost frame. It is zero if there is none. To show a place, use [Stack.UserLine].
	Site Site
	// User is nil if the user's line is Site, and has called no library.
	User *UserLine
	// Incomplete says why outer frames are missing.
	Incomplete string
}

// UserLine is the place at which a thread has left the user's own code.
type UserLine struct {
	// Site has a module and an offset, as in "solver+0x11a9", for a function without a name.
	Site Site
	Call LibraryCall
	// Erased says that a tail call has erased the line. Site then has at most the function that was left.
	Erased bool
}

// String gives "MatAssemblyBegin at solve.py:14 step", or as much of it as is known.
func (l UserLine) String() string {
	place := l.Site.Function
	preposition := " from "
	if l.Site.File != "" && l.Site.Line != 0 {
		place = strings.TrimSpace(fmt.Sprintf("%s:%d %s", path.Base(l.Site.File), l.Site.Line, place))
		preposition = " at "
	}
	if l.Erased {
		place = strings.TrimSpace(place + " (line not known)")
	}
	if l.Call == (LibraryCall{}) {
		return place
	}
	return l.Call.String() + preposition + place
}

// LibraryCall is what a line has called. It is zero for a direct call of MPI or OpenMP.
type LibraryCall struct {
	// Script is a function of a script's library, such as "Popen.wait".
	Script string
	// Compiled is the entry of a compiled library, such as "MatAssemblyBegin". A script reaches it through a binding.
	Compiled string
}

// String gives both names if there are two, as in "File.close/H5Fclose".
func (c LibraryCall) String() string {
	if c.Script != "" && c.Compiled != "" {
		return c.Script + "/" + c.Compiled
	}
	return c.Script + c.Compiled
}

// UserLine gives the user's own line, and the library call that it has made.
func (s *Stack) UserLine() UserLine {
	if s.User == nil {
		return UserLine{Site: s.Site}
	}
	return *s.User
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
	// Library marks a frame of the application that is a library's, in a stack that also has the user's own.
	Library bool
	// InMPI marks the frames of the thread's MPI call, from its entry inwards.
	InMPI bool
	// InOpenMP marks the frames of an OpenMP runtime, and of the system libraries that it has called.
	InOpenMP bool
}

// IsUsers reports whether the frame is the user's own code.
func (f Frame) IsUsers() bool {
	return f.Application && !f.Library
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
