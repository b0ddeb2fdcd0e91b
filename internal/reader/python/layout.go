package python

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

// resolveLayout searches for the layout, if a thread runs Python and no search has been made.
func (r *Reader) resolveLayout() {
	if r.bound.Fields != nil || r.bound.Err != nil {
		return
	}
	traces, _ := r.process.Traces()
	var evaluating []stack.Trace
	for _, trace := range traces {
		if evaluatorFrame(trace) >= 0 {
			evaluating = append(evaluating, trace)
		}
	}
	if len(evaluating) == 0 {
		return
	}
	module := evaluating[0].Frames[evaluatorFrame(evaluating[0])].Module
	r.interpreter = findInterpreter(r.process, module)
	r.bound = resolve.Bind(r.process.Layouts, resolve.Need{
		Runtime:           Name,
		Declarations:      declarations(),
		Modules:           []*image.Module{module},
		Derived:           r.interpreter.derive(evaluating),
		MeasuredIsCertain: true,
		// A name such as PyFrameObject.f_back outlives the role that it has here.
		NoDWARF: true,
		Check: func(table layout.Table) error {
			return r.interpreter.with(bindFields(table)).check(evaluating)
		},
	}, bindFields)
}

// interpreterIn reads a module's interpreter also while no thread runs Python, so that no layout can be checked
// against frames. Each object must then be checked as it is read.
func (r *Reader) interpreterIn(module *image.Module) *interpreter {
	r.resolveLayout()
	if r.bound.Fields != nil {
		return r.interpreter.with(r.bound.Fields)
	}
	if r.unchecked == nil {
		found := findInterpreter(r.process, module)
		r.unchecked = found.with(bindFields(layout.Table{Entries: found.derive(nil)}))
	}
	return r.unchecked
}

// derive uses the assumed members to measure the others.
func (in interpreter) derive(evaluating []stack.Trace) map[string]layout.Entry {
	b := assume(in.generation)
	knownSoFar := func() *interpreter { return in.with(bindFields(layout.Table{Entries: b.Entries})) }
	if first := knownSoFar(); first.hasType(in.codeType, in.typeType) {
		first.measureCode(b)
		knownSoFar().measureThreadHandle(b, evaluating)
	}
	return b.Entries
}

// attributeName gives the name under which Python code sees a member.
func attributeName(field string) string {
	_, member, _ := strings.Cut(field, ".")
	return member
}

// measureCode takes the members of a code object from its type.
func (in *interpreter) measureCode(b resolve.Builder) {
	code := in.fields.Code
	lines := code.LineTable.Name
	if in.generation == python39 {
		lines = code.LineSteps.Name
	}
	offsets := in.memberOffsets(in.codeType)
	members := []string{
		code.FirstLine.Name, code.Locals.Name, code.StackSize.Name,
		code.File.Name, code.Name.Name, code.QualifiedName.Name, lines,
	}
	for _, field := range members {
		if offset, ok := offsets[attributeName(field)]; ok {
			b.Measured(field, offset)
		}
	}
	if in.generation >= python311 {
		// The instructions are the object's variable part.
		b.MeasuredSpan(code.Instructions.Name, in.basicSize(in.codeType), 1)
	}
}

// Every generation keeps a thread's pthread_t within these offsets of its PyThreadState.
const (
	lowestHandle  = 128
	highestHandle = 184
)

// measureThreadHandle finds where a PyThreadState holds its thread's pthread_t.
func (in *interpreter) measureThreadHandle(b resolve.Builder, evaluating []stack.Trace) {
	for _, trace := range evaluating {
		for state := range in.possibleStates(trace) {
			for offset := int64(lowestHandle); offset <= highestHandle; offset += reader.PointerSize {
				word, _ := in.Word(state.Add(offset))
				if word != 0 && word == uint64(trace.Pthread) && len(in.frames(state)) > 0 {
					b.Measured(in.fields.Thread.Handle.Name, offset)
					assumeHandling(b, in.fields, offset)
					return
				}
			}
		}
	}
}

// check holds a layout against the interpreter's types, and against the threads that run Python.
func (in *interpreter) check(evaluating []stack.Trace) error {
	f := in.fields
	hasFrames := func(trace stack.Trace) bool {
		_, frames := in.framesOfThread(trace)
		return len(frames) > 0
	}
	switch {
	case !in.hasType(in.codeType, in.typeType):
		return fmt.Errorf("%s does not lead from PyCode_Type to PyType_Type", f.Object.Type.Name)
	case in.At(in.codeType).Int64(f.Sized.Size) != 0:
		// A built-in type has no variable part.
		return fmt.Errorf("%s of PyCode_Type is not 0", f.Sized.Size.Name)
	case in.memberOffsets(in.codeType)[attributeName(f.Code.Name.Name)] != f.Code.Name.Offset:
		return fmt.Errorf("%s does not list %s at offset %d", f.Type.Members.Name, f.Code.Name.Name, f.Code.Name.Offset)
	case in.basicSize(in.bytesType) != f.Bytes.Data.Offset+1:
		return fmt.Errorf("PyBytes_Type does not end with %s at offset %d", f.Bytes.Data.Name, f.Bytes.Data.Offset)
	case in.basicSize(in.stringType) != f.Compact.Whole.Size+reader.PointerSize:
		// A string that is not compact adds a pointer to its characters.
		return fmt.Errorf("PyUnicode_Type does not give %s %d bytes", f.Compact.Whole.Name, f.Compact.Whole.Size)
	case !slices.ContainsFunc(evaluating, hasFrames):
		return errors.New("no thread's state leads to a frame with code")
	}
	return nil
}
