package python

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	maxDepth = 1024
	// instructionSize is that of a _Py_CODEUNIT.
	instructionSize = 2
	// referenceTags are the low bits of a frame's reference to its code, since 3.14.
	referenceTags = 3
)

// possibleStates ranges over the words that may be a thread's PyThreadState.
// The evaluator gets that as its first argument, and keeps it.
func (in *interpreter) possibleStates(trace stack.Trace) iter.Seq[target.Address] {
	return trace.Frames[evaluatorFrame(trace)].PointerCandidates(in.Image)
}

// framesOfThread reads the PyThreadState and the Python frames of a thread that is in the evaluator.
func (in *interpreter) framesOfThread(trace stack.Trace) (target.Address, []sourceFrame) {
	for state := range in.possibleStates(trace) {
		if !in.isStateOf(state, trace) {
			continue
		}
		if frames := in.frames(state); len(frames) > 0 {
			return state, frames
		}
	}
	return 0, nil
}

func (in *interpreter) isStateOf(state target.Address, trace stack.Trace) bool {
	handle := target.Address(in.At(state).Uint64(in.fields.Thread.Handle))
	return handle != 0 && handle == trace.Pthread
}

// sourceFrame is a frame in the terms of its source.
type sourceFrame struct {
	elffile.Location
	qualifiedName string
	frame
}

// frame is what every generation keeps of one call.
type frame struct {
	caller target.Address
	code   target.Address
	// globals is the dictionary of the function's module.
	globals target.Address
	// slots holds the local variables, and then the stack of values.
	slots target.Address
	// position is the offset of the current instruction in bytes. It is negative if the frame has not started.
	position int64
}

// frames reads the frames of a PyThreadState. It gives none unless the innermost has code.
func (in *interpreter) frames(state target.Address) []sourceFrame {
	var locations []sourceFrame
	address := in.currentFrame(in.At(state))
	for depth := 0; address != 0 && depth < maxDepth; depth++ {
		call := in.frame(in.At(address))
		location, hasCode := in.location(call)
		if !hasCode && depth == 0 {
			return nil
		}
		// A frame without code, or with a shim's, marks a call from C.
		if hasCode && location.File != "<shim>" {
			locations = append(locations, location)
		}
		address = call.caller
	}
	return locations
}

func (in *interpreter) currentFrame(state layout.Cursor) target.Address {
	f := in.fields
	switch {
	case f.Thread.CurrentFrame.Present:
		return state.Pointer(f.Thread.CurrentFrame)
	case f.Thread.CFrame.Present:
		return state.Follow(f.Thread.CFrame).Pointer(f.CFrame.CurrentFrame)
	default:
		return state.Pointer(f.Thread.FrameObject)
	}
}

func (in *interpreter) frame(record layout.Cursor) frame {
	if in.generation <= python310 {
		return in.frameObject(record)
	}
	f := in.fields.Frame
	codeField, instructionField := f.Executable, f.Instruction
	if in.generation <= python312 {
		codeField, instructionField = f.Code, f.LastInstruction
	}
	code := record.Pointer(codeField) &^ referenceTags
	firstInstruction := code.Add(in.fields.Code.Instructions.Offset)
	return frame{
		caller:   record.Pointer(f.Caller),
		code:     code,
		globals:  record.Pointer(f.Globals),
		slots:    record.Inner(f.Slots).Address(),
		position: int64(record.Pointer(instructionField) - firstInstruction),
	}
}

func (in *interpreter) frameObject(record layout.Cursor) frame {
	f := in.fields.FrameObject
	position := int64(record.Int32(f.LastInstruction))
	// 3.9 counts bytes, and 3.10 instructions.
	if in.generation == python310 {
		position *= instructionSize
	}
	return frame{
		caller:   record.Pointer(f.Caller),
		code:     record.Pointer(f.Code),
		globals:  record.Pointer(f.Globals),
		slots:    record.Inner(f.Slots).Address(),
		position: position,
	}
}

// location gives false for a frame that has no code object.
func (in *interpreter) location(call frame) (sourceFrame, bool) {
	f := in.fields
	if !in.hasType(call.code, in.codeType) || !in.isWithinCode(call) {
		return sourceFrame{}, false
	}
	code := in.At(call.code)
	tableField := f.Code.LineTable
	if in.generation == python39 {
		tableField = f.Code.LineSteps
	}
	table, hasTable := in.bytes(code.Pointer(tableField))
	location := elffile.Location{
		Function: in.text(code.Pointer(f.Code.Name)),
		File:     in.text(code.Pointer(f.Code.File)),
		Line:     int(code.Int32(f.Code.FirstLine)) + in.generation.lineOf(table, int(max(call.position, 0))),
	}
	source := sourceFrame{Location: location, frame: call, qualifiedName: location.Function}
	if f.Code.QualifiedName.Present {
		source.qualifiedName = in.text(code.Pointer(f.Code.QualifiedName))
	}
	return source, hasTable && location.Function != ""
}

// isWithinCode checks a frame's position. One that has not started points just before its instructions.
func (in *interpreter) isWithinCode(call frame) bool {
	if call.position < -instructionSize {
		return false
	}
	// Only since 3.11 does a code object count its instructions.
	return in.generation <= python310 || call.position <= instructionSize*in.At(call.code).Int64(in.fields.Sized.Size)
}
