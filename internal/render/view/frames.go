package view

import (
	"fmt"
	"path"
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Frame is a stack frame in words, or a remark in the place of frames.
type Frame struct {
	Function string
	// Place is a file and a line, or else a module.
	Place       string
	Application bool
	// File and Line are those of Place, and Module is the path of the frame's. Each may be zero.
	File, Module string
	Line         int
}

const unnamedFunction = "??"

// NewFrame words a frame.
func NewFrame(frame snapshot.Frame) Frame {
	shown := Frame{Function: frame.Function, Application: frame.Application, Module: frame.Module}
	switch {
	case frame.File != "":
		shown.File = frame.File
		shown.Line = frame.Line
		shown.Place = fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
	case frame.Module != "":
		shown.Place = path.Base(frame.Module)
	}
	if frame.Function == "" {
		shown.Function = unnamedFunction
		shown.Place += fmt.Sprintf("+%#x", frame.Offset)
	}
	// Python's frames are marked as inlined only because they share the interpreter's machine frame.
	if frame.Inlined && path.Ext(frame.File) != ".py" {
		shown.Place += " (inlined)"
	}
	return shown
}

// words is what two frames must share to be shown as one.
func (f Frame) words() Frame {
	return Frame{Function: f.Function, Place: f.Place, Application: f.Application}
}

// shownFrames lists a stack's frames from the outermost. call is the thread's MPI call, if it is in one.
func shownFrames(stack *snapshot.Stack, call string, o Options) []Frame {
	var shown []Frame
	if stack.Incomplete != "" {
		shown = append(shown, Frame{Function: "(outer frames missing: " + stack.Incomplete + ")"})
	}
	if o.All {
		return append(shown, allFrames(stack.Frames)...)
	}
	return foldRecursion(append(shown, briefFrames(stack, call)...))
}

func allFrames(frames []snapshot.Frame) []Frame {
	var shown []Frame
	for _, frame := range slices.Backward(frames) {
		shown = append(shown, NewFrame(frame))
	}
	return shown
}

// briefFrames leaves out start-up code and the inside of the runtimes, where spinning threads differ by chance.
func briefFrames(stack *snapshot.Stack, call string) []Frame {
	frames := withoutStartUp(stack.Frames)
	if len(frames) == 0 {
		return allFrames(stack.Frames)
	}
	var shown []Frame
	if frames[len(frames)-1].InOpenMP {
		shown = append(shown, Frame{Function: "(OpenMP worker)"})
	}
	inner, outer := splitAtApplication(frames)
	shown = appendOutsideOpenMP(shown, outer)

	// A function that ended in a tail call has a site but no frame.
	siteHasFrame := slices.ContainsFunc(frames, func(frame snapshot.Frame) bool { return frame.Site == stack.Site })
	tailCall := stack.Site.Function != "" && !siteHasFrame
	if tailCall {
		shown = append(shown, NewFrame(snapshot.Frame{Site: stack.Site, Application: true}))
	}

	// In a callback, the innermost application frame is not the one that made the call.
	inCallback := slices.ContainsFunc(outer, func(frame snapshot.Frame) bool {
		return frame.InMPI && !frame.Application
	})
	if call != "" && !inCallback {
		return append(shown, Frame{Function: call})
	}

	// Of an OpenMP runtime's frames, only the function that the application called is shown.
	if len(inner) > 0 && len(outer) > 0 && !tailCall {
		entry := inner[len(inner)-1]
		if entry.InOpenMP && entry.Function != "" {
			shown = append(shown, NewFrame(entry))
		}
	}
	return appendOutsideOpenMP(shown, inner)
}

// withoutStartUp drops the outermost frames, up to one of the application or of OpenMP.
func withoutStartUp(frames []snapshot.Frame) []snapshot.Frame {
	for i, frame := range slices.Backward(frames) {
		if frame.Application || frame.InOpenMP {
			return frames[:i+1]
		}
	}
	return nil
}

// splitAtApplication starts outer with the innermost frame of the application. Without one, all frames are inner.
func splitAtApplication(frames []snapshot.Frame) (inner, outer []snapshot.Frame) {
	first := slices.IndexFunc(frames, func(frame snapshot.Frame) bool { return frame.Application })
	if first < 0 {
		return frames, nil
	}
	return frames[:first], frames[first:]
}

func appendOutsideOpenMP(shown []Frame, frames []snapshot.Frame) []Frame {
	for _, frame := range slices.Backward(frames) {
		if !frame.InOpenMP {
			shown = append(shown, NewFrame(frame))
		}
	}
	return shown
}

// foldRecursion gives no count, so that stacks that differ only in their depth merge.
func foldRecursion(frames []Frame) []Frame {
	const maxRepeats = 3
	var folded []Frame
	for len(frames) > 0 {
		repeats := 1
		for repeats < len(frames) && frames[repeats] == frames[0] {
			repeats++
		}
		if repeats > maxRepeats {
			folded = append(folded, frames[0], Frame{Function: "(the same, many times)"})
		} else {
			folded = append(folded, frames[:repeats]...)
		}
		frames = frames[repeats:]
	}
	return folded
}
