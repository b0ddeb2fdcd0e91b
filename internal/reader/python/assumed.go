package python

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Sizes of the members that are passed over.
const (
	intSize = 4
	// objectHeadSize and varObjectHeadSize are those of PyObject and PyVarObject.
	objectHeadSize    = 2 * reader.PointerSize
	varObjectHeadSize = 3 * reader.PointerSize
)

// assume lays out what no object of the interpreter describes, for a build with the global
// interpreter lock and without Py_TRACE_REFS. The headers named are those of Python's include folder.
func assume(g generation) resolve.Builder {
	b := resolve.NewBuilder(declarations())
	f := bindFields(layout.Table{})
	assumeObjects(b, f)
	assumeStrings(b, f, g)
	assumeThreadState(b, f, g)
	if g <= python310 {
		assumeFrameObject(b, f, g)
	} else {
		assumeInterpreterFrame(b, f, g)
	}
	return b
}

func skipWords(s *resolve.Struct, members ...string) {
	for _, member := range members {
		s.Skip(member, reader.PointerSize)
	}
}

func skipInts(s *resolve.Struct, members ...string) {
	for _, member := range members {
		s.Skip(member, intSize)
	}
}

// assumeObjects follows object.h, cpython/object.h and cpython/bytesobject.h. PyMemberDef is in
// descrobject.h, and before 3.12 in structmember.h.
func assumeObjects(b resolve.Builder, f *fields) {
	// A reference count, whose form varies, fills the first word.
	b.Assumed("PyObject").At(reader.PointerSize).Member(f.Object.Type.Name)

	sized := b.Assumed("PyVarObject")
	sized.Skip("ob_base", objectHeadSize)
	sized.Member(f.Sized.Size.Name)

	typeObject := b.Assumed("PyTypeObject")
	typeObject.Skip("ob_base", varObjectHeadSize)
	skipWords(typeObject, "tp_name")
	typeObject.Member(f.Type.BasicSize.Name)
	skipWords(typeObject, "tp_itemsize", "tp_dealloc", "tp_vectorcall_offset", "tp_getattr", "tp_setattr",
		"tp_as_async", "tp_repr", "tp_as_number", "tp_as_sequence", "tp_as_mapping", "tp_hash", "tp_call", "tp_str",
		"tp_getattro", "tp_setattro", "tp_as_buffer", "tp_flags", "tp_doc", "tp_traverse", "tp_clear",
		"tp_richcompare", "tp_weaklistoffset", "tp_iter", "tp_iternext", "tp_methods")
	typeObject.Member(f.Type.Members.Name)

	member := b.Assumed("PyMemberDef")
	member.Member(f.Member.Name.Name)
	skipInts(member, "type")
	member.Member(f.Member.Offset.Name)
	skipInts(member, "flags")
	skipWords(member, "doc")
	member.End()

	bytes := b.Assumed("PyBytesObject")
	bytes.Skip("ob_base", varObjectHeadSize)
	skipWords(bytes, "ob_shash")
	bytes.Embedded(f.Bytes.Data.Name, 1)
}

// assumeStrings follows cpython/unicodeobject.h.
func assumeStrings(b resolve.Builder, f *fields, g generation) {
	hasWideCopy := g < python312

	ascii := b.Assumed("PyASCIIObject")
	ascii.Skip("ob_base", objectHeadSize)
	ascii.Member(f.ASCII.Length.Name)
	skipWords(ascii, "hash")
	ascii.Member(f.ASCII.State.Name)
	if hasWideCopy {
		skipWords(ascii, "wstr")
	}
	ascii.End()

	compact := b.Assumed("PyCompactUnicodeObject")
	compact.Skip("_base", ascii.Offset())
	skipWords(compact, "utf8_length", "utf8")
	if hasWideCopy {
		skipWords(compact, "wstr_length")
	}
	compact.End()
}

// assumeThreadState follows cpython/pystate.h as far as the link to the current frame.
func assumeThreadState(b resolve.Builder, f *fields, g generation) {
	state := b.Assumed("PyThreadState")
	skipWords(state, "prev", "next", "interp")
	switch g {
	case python39, python310:
		state.Member(f.Thread.FrameObject.Name)
	case python311:
		skipInts(state, "_initialized", "_static", "recursion_remaining", "recursion_limit", "recursion_headroom",
			"tracing", "tracing_what")
		state.Member(f.Thread.CFrame.Name)

		cframe := b.Assumed("_PyCFrame")
		cframe.Skip("use_tracing", 1)
		cframe.Member(f.CFrame.CurrentFrame.Name)
	case python312:
		skipInts(state, "_status", "py_recursion_remaining", "py_recursion_limit", "c_recursion_remaining",
			"recursion_headroom", "tracing", "what_event")
		state.Member(f.Thread.CFrame.Name)

		b.Assumed("_PyCFrame").Member(f.CFrame.CurrentFrame.Name)
	case python313:
		skipWords(state, "eval_breaker")
		skipInts(state, "_status", "_whence", "state", "py_recursion_remaining", "py_recursion_limit",
			"c_recursion_remaining", "recursion_headroom", "tracing", "what_event")
		state.Member(f.Thread.CurrentFrame.Name)
	case python314:
		skipWords(state, "eval_breaker")
		skipInts(state, "_status", "holds_gil", "_whence", "state", "py_recursion_remaining", "py_recursion_limit",
			"recursion_headroom", "tracing", "what_event")
		state.Member(f.Thread.CurrentFrame.Name)
	}
}

// assumeFrameObject follows cpython/frameobject.h.
func assumeFrameObject(b resolve.Builder, f *fields, g generation) {
	frame := b.Assumed("PyFrameObject")
	frame.Skip("ob_base", varObjectHeadSize)
	frame.Member(f.FrameObject.Caller.Name)
	frame.Member(f.FrameObject.Code.Name)
	skipWords(frame, "f_builtins", "f_globals", "f_locals", "f_valuestack")
	if g == python39 {
		skipWords(frame, "f_stacktop", "f_trace")
	} else {
		skipWords(frame, "f_trace")
		skipInts(frame, "f_stackdepth")
	}
	frame.Skip("f_trace_lines", 1)
	frame.Skip("f_trace_opcodes", 1)
	skipWords(frame, "f_gen")
	frame.Member(f.FrameObject.LastInstruction.Name)
}

// assumeInterpreterFrame follows internal/pycore_frame.h, which 3.14 calls pycore_interpframe_structs.h.
func assumeInterpreterFrame(b resolve.Builder, f *fields, g generation) {
	frame := b.Assumed("_PyInterpreterFrame")
	switch g {
	case python311:
		skipWords(frame, "f_func", "f_globals", "f_builtins", "f_locals")
		frame.Member(f.Frame.Code.Name)
		skipWords(frame, "frame_obj")
		frame.Member(f.Frame.Caller.Name)
		frame.Member(f.Frame.LastInstruction.Name)
	case python312:
		frame.Member(f.Frame.Code.Name)
		frame.Member(f.Frame.Caller.Name)
		skipWords(frame, "f_funcobj", "f_globals", "f_builtins", "f_locals", "frame_obj")
		frame.Member(f.Frame.LastInstruction.Name)
	default:
		frame.Member(f.Frame.Executable.Name)
		frame.Member(f.Frame.Caller.Name)
		skipWords(frame, "f_funcobj", "f_globals", "f_builtins", "f_locals", "frame_obj")
		frame.Member(f.Frame.Instruction.Name)
	}
}
