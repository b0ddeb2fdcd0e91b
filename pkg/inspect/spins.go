package inspect

// This file records the threads that wait by reading variables again and again.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/proc/values"
	"github.com/rankscope/rankscope/internal/reader/spin"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// readSpins looks at the threads that no reader has found in a wait.
func (s *sample) readSpins() {
	isInRuntime := map[int]bool{}
	if s.openMP != nil {
		for _, thread := range s.openMP.Threads {
			isInRuntime[thread.OSThread] = thread.State.Waits() || thread.State == ompd.Idle
		}
	}
	for i, trace := range s.stacks {
		state := &s.threads[i]
		isExplained := state.wait != nil || state.poll != nil || state.helper || isInRuntime[trace.Thread.ID]
		if isExplained || len(state.call.Frames) > 0 || len(state.script.Frames) > 0 {
			continue
		}
		if found, spins := spin.Find(s.image, trace); spins {
			state.wait = &snapshot.Wait{Kind: snapshot.Spinning, Object: found.Variables[0], Turn: found.Turn}
			state.spin = &found
		}
	}
}

// nameSpin names the first few of the variables on which a thread spins, and counts the others.
func (s *sample) nameSpin(wait *snapshot.Wait, found *spin.Spin, trace stack.Trace) {
	const mostNames = 3
	var names []string
	for _, variable := range found.Variables[:min(len(found.Variables), mostNames)] {
		name := s.variableName(variable)
		if name == "" {
			name = s.nameOfLocal(variable, trace)
		}
		if name != "" {
			names = append(names, name)
		}
	}
	wait.Name = strings.Join(names, ", ")
	wait.Others = len(found.Variables) - max(len(names), 1)
}

// nameOfLocal asks the function on whose stack a variable lies, and those of a thread that uses it. gcc moves the
// variables that a region shares, and describes them only in the region's function.
func (s *sample) nameOfLocal(variable target.Address, user stack.Trace) string {
	const mostFrames = 16
	if s.inspector.namer.lines == NoLines {
		return ""
	}
	for _, trace := range s.stacks {
		if name := s.nameInFrame(variable, trace, frameHolding(trace, variable)); name != "" {
			return name
		}
	}
	for frame := range min(len(user.Frames), mostFrames) {
		if name := s.nameInFrame(variable, user, frame); name != "" {
			return name
		}
	}
	return ""
}

// nameInFrame takes -1 for no frame.
func (s *sample) nameInFrame(variable target.Address, trace stack.Trace, frame int) string {
	if frame < 0 || !isApplication(&trace.Frames[frame]) {
		return ""
	}
	local, found := values.LocalAt(s.image, trace, frame, variable)
	if !found {
		return ""
	}
	return naming.Variable(local, variable)
}

// fromSpinOutwards drops the frames of the helpers that a spin calls, in which a thread is only caught by chance.
func fromSpinOutwards(frames []sourceFrame, found *spin.Spin) []sourceFrame {
	if found == nil {
		return frames
	}
	loop := slices.IndexFunc(frames, func(frame sourceFrame) bool { return frame.machine.CFA == found.CFA })
	return frames[max(loop, 0):]
}
