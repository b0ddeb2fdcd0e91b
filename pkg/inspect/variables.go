package inspect

// This file pairs a thread's frames with their variables, and lists those.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/expression"
	"github.com/rankscope/rankscope/internal/proc/values"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// scope has the variables of one running function, in any language.
type scope interface {
	Find(expression.Name) (values.Found, bool)
	Variables(most int) (variables []values.Variable, count int)
}

// scopedFrame is a frame of a snapshot's stack.
type scopedFrame struct {
	snapshot.Frame
	scope scope
	// index is its place in that stack, or noIndex for a function that has ended by a tail call.
	index int
}

const noIndex = -1

// readVariables comes last, since it needs what is known of each thread.
func (s *sample) readVariables() {
	if s.inspector.question == nil && !s.inspector.readsLocals {
		return
	}
	_, canRun := s.image.Target.(target.Stopper)
	s.wantsRehearsal = canRun && s.mayRehearse && s.hasUnrehearsedCode()
	if !s.wantsRehearsal {
		s.result.Variables = s.describeVariables()
	}
}

// rehearseVariables reads them while the process runs again, only to have their debug information loaded by the next
// stop. That can take seconds.
func (s *sample) rehearseVariables() {
	s.describeVariables()
	for _, function := range s.functionsOfApplication() {
		s.inspector.rehearsed.Store(function, true)
	}
}

func (s *sample) hasUnrehearsedCode() bool {
	return slices.ContainsFunc(s.functionsOfApplication(), func(function codeAddress) bool {
		_, isRehearsed := s.inspector.rehearsed.Load(function)
		return !isRehearsed
	})
}

func (s *sample) functionsOfApplication() []codeAddress {
	var functions []codeAddress
	for _, trace := range s.stacks {
		for i := range trace.Frames {
			if frame := &trace.Frames[i]; isApplication(frame) {
				functions = append(functions, codeAddressOf(frame.Module, frame.Function))
			}
		}
	}
	return functions
}

func (s *sample) describeVariables() *snapshot.Variables {
	described := &snapshot.Variables{}
	if s.inspector.question != nil {
		described.Printed = s.answer(s.inspector.question)
	}
	for i := range s.stacks {
		if s.inspector.readsLocals && !s.threads[i].helper {
			described.Frames = append(described.Frames, s.localsOf(i)...)
		}
	}
	return described
}

func (s *sample) localsOf(thread int) []snapshot.FrameVariables {
	const mostFrames, mostVariables = 32, 64
	frames := s.scopedFrames(thread, values.NewThread(s.image, s.stacks[thread]), snapshot.Frame.IsUsers)
	frames = slices.DeleteFunc(frames, func(frame scopedFrame) bool { return frame.index == noIndex })
	if len(frames) > mostFrames {
		// The middle of a deep recursion tells the least.
		frames = slices.Concat(frames[:mostFrames/2], frames[len(frames)-mostFrames/2:])
	}
	var listed []snapshot.FrameVariables
	for _, frame := range frames {
		variables, count := frame.scope.Variables(mostVariables)
		entry := snapshot.FrameVariables{Thread: s.stacks[thread].Thread.ID, Frame: frame.index}
		entry.Omitted = count - len(variables)
		for _, variable := range variables {
			entry.Variables = append(entry.Variables, snapshot.Variable{
				Name:       variable.Name,
				IsArgument: variable.IsArgument,
				Value:      describeValue(variable.Answer),
			})
		}
		listed = append(listed, entry)
	}
	return listed
}

func describeValue(answer values.Answer) snapshot.Value {
	states := [...]snapshot.ValueState{
		values.Known:        snapshot.ValueKnown,
		values.OptimizedOut: snapshot.ValueOptimizedOut,
		values.Unreadable:   snapshot.ValueUnreadable,
		values.NotFound:     snapshot.ValueNotFound,
	}
	value := snapshot.Value{
		State:  states[answer.State],
		Text:   answer.Text,
		IsCut:  answer.IsCut,
		Type:   answer.Type,
		Reason: answer.Reason,
	}
	if answer.Pattern != answer.Text {
		value.Pattern = answer.Pattern
	}
	return value
}

// scopedFrames gives the frames of a thread that are wanted and have variables, the innermost first.
func (s *sample) scopedFrames(thread int, reader *values.Thread, isWanted func(snapshot.Frame) bool) []scopedFrame {
	trace := s.stacks[thread]
	script := s.threads[thread].script
	frames := s.describeStack(trace, &s.threads[thread]).Frames
	var scoped []scopedFrame
	next := 0
	for machine := range trace.Frames {
		if machine == script.Host {
			scoped = append(scoped, s.framesOfScript(script, frames, next)...)
			next += len(script.Frames)
		}
		// A machine frame ends with the first source frame that is not inlined.
		end := next + 1 + slices.IndexFunc(frames[next:], func(frame snapshot.Frame) bool { return !frame.Inlined })
		// An interpreter's own variables must not pass for a script's.
		if slices.ContainsFunc(frames[next:end], isWanted) && !isInterpreter(trace.Frames[machine].Module) {
			scoped = append(scoped, compiledFrames(reader, machine, frames[:end], next)...)
		}
		next = end
	}
	return slices.DeleteFunc(scoped, func(frame scopedFrame) bool { return !isWanted(frame.Frame) })
}

func (s *sample) framesOfScript(running script, frames []snapshot.Frame, first int) []scopedFrame {
	if len(running.Frames) == 0 {
		return nil
	}
	program := s.readers.interpreter.Program()
	var scoped []scopedFrame
	for i := range running.Frames {
		if program != nil {
			scoped = append(scoped, scopedFrame{
				Frame: frames[first+i],
				scope: program.Scope(running, i),
				index: first + i,
			})
		}
	}
	return scoped
}

// compiledFrames takes the source frames up to the last of a machine frame, and the index of its first.
func compiledFrames(reader *values.Thread, machine int, frames []snapshot.Frame, first int) []scopedFrame {
	var scoped []scopedFrame
	for _, erased := range reader.ErasedScopes(machine) {
		frame := frames[len(frames)-1]
		frame.Site = snapshot.Site{Function: erased.Function()}
		scoped = append(scoped, scopedFrame{Frame: frame, scope: erased, index: noIndex})
	}
	// Both lists end with the function that holds the code. Without lines, the frames lack the inlined ones.
	scopes := reader.Scopes(machine)
	count := min(len(scopes), len(frames)-first)
	for i, scope := range scopes[len(scopes)-count:] {
		index := len(frames) - count + i
		scoped = append(scoped, scopedFrame{Frame: frames[index], scope: scope, index: index})
	}
	return scoped
}
