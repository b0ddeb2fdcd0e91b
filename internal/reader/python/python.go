// Package python reads the frames of CPython 3.9 to 3.14, so that the place of an
// mpi4py call is the user's line and not the interpreter's.
package python

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const evaluator = "_PyEval_EvalFrameDefault"

// Script is a thread's Python frames, innermost first.
type Script struct {
	Frames []elffile.Location
	// Host is the machine frame that runs the innermost of them.
	Host int
}

// IsMachinery reports whether a module is the interpreter or mpi4py.
func IsMachinery(module *image.Module) bool {
	return module != nil && (module.Exports(evaluator) || IsBinding(module.Path))
}

// IsBinding reports whether a file is part of mpi4py.
func IsBinding(path string) bool { return strings.Contains(path, "/mpi4py/") }

// shape is where one generation of the interpreter keeps what is read. Each is
// tried in turn, and the types of the objects that it leads to decide.
type shape struct {
	// toFrame leads from a thread's state to its current frame.
	toFrame                      []int64
	code, previous, instruction  int64
	firstLine, file, name, lines int64
	// line finds a line in the table, by the offset of an instruction.
	line func(table []byte, offset int) int
	// indexed is the size of an instruction where a frame holds its number, and 0 where it holds its address.
	indexed int64
}

func shapes() []shape {
	return []shape{
		{[]int64{72}, 0, 8, 56, 68, 112, 120, 136, lineOfLocations, 0},      // 3.13, 3.14
		{[]int64{56, 0}, 0, 8, 56, 68, 112, 120, 136, lineOfLocations, 0},   // 3.12
		{[]int64{56, 8}, 32, 48, 56, 72, 112, 120, 136, lineOfLocations, 0}, // 3.11
		{[]int64{24}, 32, 24, 96, 40, 104, 112, 120, lineOfRanges, 2},       // 3.10
		{[]int64{24}, 32, 24, 104, 40, 104, 112, 120, lineOfSteps, 1},       // 3.9
	}
}

// Offsets in every object, and in every type.
const (
	objectType   = 8
	objectSize   = 16
	typeBaseSize = 32
	bytesData    = 32
)

type reader struct {
	*image.Image
	codeType, textType, bytesType target.Address
}

// Read returns a thread's Python frames, if it has any that can be read.
func Read(img *image.Image, trace stack.Trace) Script {
	host := slices.IndexFunc(trace.Frames, func(f stack.Frame) bool { return strings.HasPrefix(f.Symbol, evaluator) })
	if host < 0 {
		return Script{}
	}
	r := reader{Image: img}
	for name, address := range map[string]*target.Address{"PyCode_Type": &r.codeType, "PyUnicode_Type": &r.textType, "PyBytes_Type": &r.bytesType} {
		symbol, _ := r.Lookup(name)
		*address = symbol.Address
	}
	// 3.9 and 3.10 differ in what their frames hold, and this function came with 3.10.
	_, hasRanges := r.Lookup("PyIter_Send")
	// The thread's state is the evaluator's first argument, and it keeps that.
	for state := range trace.Frames[host].Words(r.Image) {
		if !r.isStateOf(state, trace.Thread) {
			continue
		}
		for _, s := range shapes() {
			if frames := r.frames(state, s); len(frames) > 0 && (s.indexed == 0 || s.indexed == 2 == hasRanges) {
				return Script{frames, host}
			}
		}
	}
	return Script{}
}

// isStateOf looks for the thread's handle in a PyThreadState.
func (r reader) isStateOf(state target.Address, thread target.Thread) bool {
	const from, to = 128, 192
	for offset := int64(from); offset < to; offset += 8 {
		if r.pointer(state, offset) == thread.Registers.ThreadPointer {
			return true
		}
	}
	return false
}

func (r reader) pointer(object target.Address, offset int64) target.Address {
	value, _ := r.Word(object.Add(offset))
	return target.Address(value)
}

func (r reader) frames(state target.Address, s shape) []elffile.Location {
	const deepest = 1024
	frame := state
	for _, offset := range s.toFrame {
		frame = r.pointer(frame, offset)
	}
	var frames []elffile.Location
	for depth := 0; frame != 0 && depth < deepest; depth, frame = depth+1, r.pointer(frame, s.previous) {
		// Since 3.14 the low bits of the reference are tags.
		code := r.pointer(frame, s.code) &^ 3
		location, ok := r.location(frame, code, s)
		if !ok && depth == 0 {
			return nil
		}
		// A frame without code, or with a shim's, marks a call from C.
		if ok && location.File != "<shim>" {
			frames = append(frames, location)
		}
	}
	return frames
}

func (r reader) location(frame, code target.Address, s shape) (elffile.Location, bool) {
	const longestTable = 1 << 20
	table := r.pointer(code, s.lines)
	if r.pointer(code, objectType) != r.codeType || r.pointer(table, objectType) != r.bytesType {
		return elffile.Location{}, false
	}
	offset := int64(int32(r.pointer(frame, s.instruction))) * s.indexed
	if s.indexed == 0 {
		// The instructions follow the object. A frame that has not started points just before them.
		offset = int64(r.pointer(frame, s.instruction) - code - r.pointer(r.codeType, typeBaseSize))
		if offset < -2 || offset > 2*int64(r.pointer(code, objectSize)) {
			return elffile.Location{}, false
		}
	}
	lines := make([]byte, min(r.pointer(table, objectSize), longestTable))
	location := elffile.Location{Function: r.text(r.pointer(code, s.name)), File: r.text(r.pointer(code, s.file))}
	location.Line = int(int32(r.pointer(code, s.firstLine)))
	ok := r.ReadMemory(lines, table+bytesData) == nil && location.Function != ""
	location.Line += s.line(lines, int(max(offset, 0)))
	return location, ok
}

// text reads a compact string, whose characters follow its header.
func (r reader) text(object target.Address) string {
	const stateOffset, compact, ascii, longest = 32, 1 << 5, 1 << 6, 4096
	state, length := r.pointer(object, stateOffset), int(min(r.pointer(object, objectSize), longest))
	if r.pointer(object, objectType) != r.textType || state&compact == 0 {
		return ""
	}
	// The full object ends with a pointer to its data. Before 3.12 each header has one more word.
	header := int64(r.pointer(r.textType, typeBaseSize)) - 8
	if state&ascii != 0 {
		return layout.At(r.Image, object.Add(40+(header-56)/2)).Text(length)
	}
	width := int(state >> 2 & 7)
	raw := make([]byte, width*length)
	if width == 0 || width > 4 || r.ReadMemory(raw, object.Add(header)) != nil {
		return ""
	}
	var characters []rune
	for part := range slices.Chunk(raw, width) {
		var wide [4]byte
		copy(wide[:], part)
		characters = append(characters, rune(binary.LittleEndian.Uint32(wide[:])))
	}
	return string(characters)
}
