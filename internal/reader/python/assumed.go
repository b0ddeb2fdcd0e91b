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
	assumeValues(b, f, g)
	assumeDictionaries(b, f, g)
	assumeExceptions(b, f, g)
	assumeGIL(b, f)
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
	typeObject.Member(f.Type.Name.Name)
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
	state.Member(f.Thread.Newer.Name)
	state.Member(f.Thread.Older.Name)
	state.Member(f.Thread.Interpreter.Name)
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

// assumeHandling places the link to the exception that a thread handles, by the member that has been measured.
func assumeHandling(b resolve.Builder, f *fields, handleOffset int64) {
	// It is followed by dict, gilstate_counter and async_exc.
	const distance = 4 * reader.PointerSize
	b.Assumed("PyThreadState").At(handleOffset - distance).Member(f.Thread.Handling.Name)
}

// assumeFrameObject follows cpython/frameobject.h.
func assumeFrameObject(b resolve.Builder, f *fields, g generation) {
	frame := b.Assumed("PyFrameObject")
	frame.Skip("ob_base", varObjectHeadSize)
	frame.Member(f.FrameObject.Caller.Name)
	frame.Member(f.FrameObject.Code.Name)
	skipWords(frame, "f_builtins")
	frame.Member(f.FrameObject.Globals.Name)
	skipWords(frame, "f_locals", "f_valuestack")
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
	skipInts(frame, "f_lineno", "f_iblock")
	// One byte of state follows, and then the stack of 20 blocks, of three ints each.
	const stateAndBlocks = intSize + 20*3*intSize
	frame.At(frame.Offset() + stateAndBlocks).AlignTo(reader.PointerSize)
	frame.Embedded(f.FrameObject.Slots.Name, reader.PointerSize)
}

// assumeInterpreterFrame follows internal/pycore_frame.h, which 3.14 calls pycore_interpframe_structs.h.
func assumeInterpreterFrame(b resolve.Builder, f *fields, g generation) {
	object := b.Assumed("PyFrameObject")
	object.Skip("ob_base", objectHeadSize)
	skipWords(object, "f_back")
	object.Member(f.FrameObject.Frame.Name)

	frame := b.Assumed("_PyInterpreterFrame")
	placeNamespaces := func(function string) {
		skipWords(frame, function)
		frame.Member(f.Frame.Globals.Name)
		skipWords(frame, "f_builtins", "f_locals")
	}
	switch g {
	case python311:
		placeNamespaces("f_func")
		frame.Member(f.Frame.Code.Name)
		skipWords(frame, "frame_obj")
		frame.Member(f.Frame.Caller.Name)
		frame.Member(f.Frame.LastInstruction.Name)
	case python312:
		frame.Member(f.Frame.Code.Name)
		frame.Member(f.Frame.Caller.Name)
		placeNamespaces("f_funcobj")
		skipWords(frame, "frame_obj")
		frame.Member(f.Frame.LastInstruction.Name)
	default:
		frame.Member(f.Frame.Executable.Name)
		frame.Member(f.Frame.Caller.Name)
		placeNamespaces("f_funcobj")
		skipWords(frame, "frame_obj")
		frame.Member(f.Frame.Instruction.Name)
	}
	if g >= python314 {
		skipWords(frame, "stackpointer")
	}
	// A few small numbers share the last word.
	frame.At(frame.Offset()+reader.PointerSize).Embedded(f.Frame.Slots.Name, reader.PointerSize)
}

// assumeValues follows cpython/tupleobject.h, cpython/methodobject.h and longintrepr.h.
func assumeValues(b resolve.Builder, f *fields, g generation) {
	tuple := b.Assumed("PyTupleObject")
	tuple.Skip("ob_base", varObjectHeadSize)
	if g >= python314 {
		skipWords(tuple, "ob_hash")
	}
	tuple.Embedded(f.Tuple.Items.Name, reader.PointerSize)

	method := b.Assumed("PyCFunctionObject")
	method.Skip("ob_base", objectHeadSize)
	method.Member(f.Method.Definition.Name)
	method.Member(f.Method.Self.Name)

	integer := b.Assumed("PyLongObject")
	if g >= python312 {
		integer.Skip("ob_base", objectHeadSize)
		integer.Member(f.Integer.Tag.Name)
		integer.Member(f.Integer.TaggedDigit.Name)
	} else {
		integer.Skip("ob_base", varObjectHeadSize)
		integer.Member(f.Integer.Digit.Name)
	}
}

// assumeDictionaries follows cpython/dictobject.h and internal/pycore_dict.h, which was Objects/dict-common.h.
func assumeDictionaries(b resolve.Builder, f *fields, g generation) {
	// The count of items and a version come first.
	dict := b.Assumed("PyDictObject").At(objectHeadSize + 2*reader.PointerSize)
	dict.Member(f.Dict.Keys.Name)
	dict.Member(f.Dict.SplitValues.Name)

	keys := b.Assumed("PyDictKeysObject")
	skipWords(keys, "dk_refcnt")
	if g <= python310 {
		keys.Member(f.DictKeys.Size.Name)
		skipWords(keys, "dk_lookup")
	} else {
		keys.Skip("dk_log2_size", 1)
		keys.Member(f.DictKeys.Log2IndexBytes.Name)
		keys.Member(f.DictKeys.Kind.Name)
		skipInts(keys, "dk_version")
	}
	skipWords(keys, "dk_usable")
	keys.Member(f.DictKeys.Entries.Name)
	keys.Embedded(f.DictKeys.Indices.Name, 1)
}

// assumeExceptions follows cpython/pyerrors.h and cpython/traceback.h.
func assumeExceptions(b resolve.Builder, f *fields, g generation) {
	exception := b.Assumed("PyBaseExceptionObject")
	exception.Skip("ob_base", objectHeadSize)
	skipWords(exception, "dict")
	exception.Member(f.Exception.Arguments.Name)
	if g >= python311 {
		skipWords(exception, "notes")
	}
	exception.Member(f.Exception.Traceback.Name)

	handling := b.Assumed("_PyErr_StackItem")
	if g <= python310 {
		skipWords(handling, "exc_type")
	}
	handling.Member(f.Handling.Exception.Name)

	traceback := b.Assumed("PyTracebackObject")
	traceback.Skip("ob_base", objectHeadSize)
	traceback.Member(f.Traceback.Inner.Name)
	traceback.Member(f.Traceback.Frame.Name)
	traceback.Member(f.Traceback.Position.Name)
}

// assumeGIL follows internal/pycore_gil.h. A free-threaded build has one more member before these.
func assumeGIL(b resolve.Builder, f *fields) {
	const (
		conditionSize = 48
		mutexSize     = 40
	)
	gil := b.Assumed("_gil_runtime_state")
	skipWords(gil, "interval")
	gil.Member(f.GIL.Holder.Name)
	gil.Member(f.GIL.Locked.Name)
	gil.Member(f.GIL.Switches.Name)
	gil.Embedded(f.GIL.Condition.Name, conditionSize)
	gil.Embedded(f.GIL.Mutex.Name, mutexSize)
}
