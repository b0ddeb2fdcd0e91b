package openmp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Segment is a run of a stack's frames inside the runtime, from one entry point inwards.
type Segment struct {
	Entry
	// Frames are the whole stack, of which the segment has [Inner, Outer].
	Frames       []stack.Frame
	Inner, Outer int
	// Current says that the thread runs nothing of the application's on top of it.
	Current bool
	// called is the entry point that the caller's instruction names.
	called Entry
	// plainBarrier says that this entry point is that of a barrier which ignores cancellation.
	plainBarrier bool
	// startsThread says that only the C library lies below it, down to the end of the stack.
	startsThread bool
}

// UsesRuntimeLock reports whether the application has called an entry point whose lock is the runtime's own.
func (s *Segment) UsesRuntimeLock() bool { return s.called == withoutArgument(s.Construct) }

// IsWhole reports whether the stack goes on to the segment's caller. If not, its entry point may be another.
func (s *Segment) IsWhole() bool { return s.Outer+1 < len(s.Frames) }

// StartsThread reports whether the segment has the start routine of its thread.
func (s *Segment) StartsThread() bool { return s.startsThread }

// CurrentSegment returns the segment in which a thread is now, or nil if it runs the application's code.
func CurrentSegment(segments []Segment) *Segment {
	if len(segments) == 0 || !segments[0].Current {
		return nil
	}
	return &segments[0]
}

// Stacks reads the stacks of one process for one runtime.
type Stacks struct {
	// TeamEnd, if not 0, is the function without a name in which a region's thread 0 ends it.
	TeamEnd target.Address
	// Source, if not nil, reads a location that the compiler has passed to the runtime.
	Source func(target.Address) ompd.Code

	image    *image.Image
	runtime  *image.Module
	analysis dataflow.Analysis
	// linkedIn says that the runtime shares its module with the application. linked has the answers of linksIn.
	linkedIn bool
	linked   map[string]bool
	// unlockers says of the application's functions whether they may unset a lock.
	unlockers map[target.Address]bool
}

// NewStacks starts with no knowledge of any function.
func NewStacks(img *image.Image, runtime *image.Module) *Stacks {
	s := &Stacks{image: img, runtime: runtime, unlockers: map[target.Address]bool{}}
	s.linkedIn = LinksRuntime(runtime)
	s.linked = map[string]bool{}
	s.analysis.Image = img
	s.analysis.Mark = func(call *dataflow.Call) {
		markLocks(call)
		s.unmarkUnlocked(call)
		markSerialized(call)
	}
	return s
}

// Segments lists a thread's segments from the innermost.
//
// Evidence: a segment is current only if each frame above it is the C library's, none is a signal's, and the runtime
// called the first of them itself. So a callback, a wrapper or a handler, from any module, makes the thread work.
func (s *Stacks) Segments(trace stack.Trace) []Segment {
	var segments []Segment
	frames := trace.Frames
	// onlyLibcAbove holds until a frame is passed that is not the C library's.
	onlyLibcAbove := true
	for i := 0; i < len(frames); i++ {
		if !s.Owns(&frames[i]) {
			isLibc := frames[i].InSystemLibrary() || i == 0 && s.isStub(frames[i].PC)
			onlyLibcAbove = onlyLibcAbove && isLibc && !frames[i].Signal
			continue
		}
		segment := Segment{Frames: frames, Inner: i, Outer: s.outermostOfSegment(frames, i), Current: onlyLibcAbove}
		if segment.Current && i > 0 && s.calledApplication(&frames[i], &frames[i-1]) {
			segment.Current = false
		}
		s.identify(&segment, trace.Err == nil)
		segments = append(segments, segment)
		onlyLibcAbove = false
		i = segment.Outer
	}
	return segments
}

func (s *Stacks) outermostOfSegment(frames []stack.Frame, inner int) int {
	outer := inner
	for outer+1 < len(frames) {
		caller := &frames[outer+1]
		if !s.Owns(caller) || s.calledApplication(caller, &frames[outer]) {
			break
		}
		outer++
	}
	return outer
}

// calledApplication recognises a frame of the runtime that called the application,
// which then entered the runtime or the C library by a tail call and left no frame between.
func (s *Stacks) calledApplication(caller, callee *stack.Frame) bool {
	call, decoded := s.image.Analyser().CallBefore(caller.PC)
	switch {
	case decoded && call.Destination == 0:
		return s.holdsCallback(call.Slot)
	case decoded && s.image.ModuleAt(call.Destination) == s.runtime:
		return false
	}
	if pointer, known := callsite.CalledPointer(s.image, caller); known {
		return !s.OwnsCodeAt(pointer)
	}
	// libomp calls its own functions through pointers too, but never an entry point.
	mayBeOwnFunction := s.Owns(callee) && entryPoint(callee.Symbol).Construct == Other
	isLibomp := s.runtime.Exports("__kmpc_fork_call") || LinksLibomp(s.runtime)
	return !mayBeOwnFunction || !isLibomp
}

// holdsCallback tells a variable with another module's function, such as a tool's, from a slot of the runtime's GOT.
func (s *Stacks) holdsCallback(slot target.Address) bool {
	file, err := s.runtime.File()
	if err == nil && file.InGOT(s.runtime.FileAddress(slot)) {
		return false
	}
	function, _ := s.image.Word(slot)
	return !s.OwnsCodeAt(target.Address(function))
}

// identify finds a segment's entry point: by the names of its frames, else by the caller's instruction.
func (s *Stacks) identify(segment *Segment, wholeStack bool) {
	segment.Entry = s.entryByFrames(segment)
	segment.called = withoutArgument(Other)
	callers := segment.Frames[segment.Outer+1:]
	outsideLibc := func(frame stack.Frame) bool { return !frame.InSystemLibrary() }
	if wholeStack && !slices.ContainsFunc(callers, outsideLibc) {
		segment.startsThread = true
		if segment.Construct == Other {
			segment.Construct = WorkerBase
		}
		return
	}
	if len(callers) == 0 {
		return
	}
	callee := s.definedCallee(&callers[0])
	segment.called = entryPoint(callee.Name)
	segment.plainBarrier = isPlainBarrier(callee.Name)
	if segment.Construct == Other {
		segment.Entry = segment.called
	}
	calledApplication := callee.Module != nil && !s.ownsFunction(callee.Module, callee.Name)
	if calledApplication && segment.Current && segment.Construct == Other {
		s.followTailCall(segment, callee)
	}
}

// entryByFrames gives the innermost entry point that has a frame in a segment.
func (s *Stacks) entryByFrames(segment *Segment) Entry {
	for i := segment.Inner; i <= segment.Outer; i++ {
		frame := &segment.Frames[i]
		if entry := entryPoint(frame.Symbol); entry.Construct != Other {
			return entry
		}
		if s.TeamEnd != 0 && frame.Function == s.TeamEnd {
			return withoutArgument(Fork)
		}
	}
	return withoutArgument(Other)
}

// definedCallee names the function that a frame called. An import that is no entry point is looked up.
func (s *Stacks) definedCallee(caller *stack.Frame) image.Symbol {
	callee, _ := callsite.Callee(s.image, caller)
	imported := callee.Module == nil && callee.Name != ""
	if imported && entryPoint(callee.Name).Construct == Other {
		callee, _ = s.image.Lookup(callee.Name)
	}
	return callee
}

// followTailCall takes a segment's entry point from a function of the application, if all its tail calls agree.
func (s *Stacks) followTailCall(segment *Segment, function image.Symbol) {
	var constructs []Construct
	for _, callee := range callsite.TailCallees(s.image, function) {
		constructs = append(constructs, entryPoint(callee.Name).Construct)
	}
	if distinct := slices.Compact(constructs); len(distinct) == 1 {
		segment.Entry = withoutArgument(distinct[0])
	}
}

// Argument gives the lock or the function that was passed to a segment's entry point, or 0.
func (s *Stacks) Argument(segment *Segment) target.Address {
	frames := segment.Frames
	if called := segment.called; called.Construct == segment.Construct && called.Argument != noArgument {
		if object, ok := s.analysis.Passed(frames, segment.Outer+1, called.Argument, dataflow.Pointer); ok {
			return target.Address(object)
		}
	}
	for i := segment.Outer; i >= segment.Inner; i-- {
		entry := entryPoint(frames[i].Symbol)
		if entry.Construct != segment.Construct || entry.Argument == noArgument {
			continue
		}
		if object, ok := s.analysis.Received(frames, i, entry.Argument, dataflow.Pointer); ok {
			return target.Address(object)
		}
	}
	return 0
}
