package python

// This file shows a running script's code and variables to those who follow what it will do next.

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/python/bytecode"
	"github.com/rankscope/rankscope/pkg/target"
)

// Program reads the objects of an interpreter whose layout has passed the checks. Each method gives a zero value for an
// object of another type, and for 0.
type Program struct {
	in      *interpreter
	dialect *bytecode.Dialect
	// members has the result of memberOffsets for each type.
	members map[target.Address]map[string]int64
}

// Program gives nil unless a thread's script has been read.
func (r *Reader) Program() *Program {
	dialect := bytecode.DialectOf(int(r.interpreter.generation))
	if r.bound.Fields == nil || dialect == nil {
		return nil
	}
	in := r.interpreter.with(r.bound.Fields)
	return &Program{in: in, dialect: dialect, members: map[target.Address]map[string]int64{}}
}

// Activation is a running call of a function.
type Activation struct {
	Code, Globals target.Address
	// Position is the offset of its instruction, in bytes.
	Position int
	// Variables is the address of the first.
	Variables target.Address
}

// Activations yields those of a thread that is in the evaluator, the innermost first.
func (p *Program) Activations(trace stack.Trace) iter.Seq[Activation] {
	in := p.in
	return func(yield func(Activation) bool) {
		address := p.innermostFrame(trace)
		for depth := 0; address != 0 && depth < maxDepth; depth++ {
			call := in.frame(in.At(address))
			found := Activation{
				Code:      call.code,
				Globals:   call.globals,
				Position:  int(max(call.position, 0)),
				Variables: address.Add(p.variablesOffset(address)),
			}
			location, hasCode := in.location(call)
			if hasCode && location.File != "<shim>" && !yield(found) {
				return
			}
			address = call.caller
		}
	}
}

func (p *Program) innermostFrame(trace stack.Trace) target.Address {
	for state := range p.in.possibleStates(trace) {
		if p.in.isStateOf(state, trace) {
			return p.in.currentFrame(p.in.At(state))
		}
	}
	return 0
}

// variablesOffset is that of localsplus, with which a frame ends.
func (p *Program) variablesOffset(frame target.Address) int64 {
	f := p.in.fields
	switch p.in.generation {
	case python39, python310:
		return p.in.basicSize(p.typeOf(frame)) - reader.PointerSize
	case python311, python312:
		return f.Frame.LastInstruction.Offset + 2*reader.PointerSize
	case python313:
		return f.Frame.Instruction.Offset + 2*reader.PointerSize
	default:
		return f.Frame.Instruction.Offset + 3*reader.PointerSize
	}
}

// Variable gives the object in one of an activation's variables.
func (p *Program) Variable(call Activation, index int) target.Address {
	return p.in.At(call.Variables).Element(index).Address() &^ referenceTags
}

// Code is a code object.
type Code struct {
	Instructions []bytecode.Instruction
	// Size is that of the instructions, in bytes.
	Size int
	// Parameters has the names of those that can be given by position.
	Parameters []string
	// Variables counts the locals and the cells. The cells of a closure are the last.
	Variables int

	Constants, Names []target.Address
}

// Code gives nil also for one whose instructions take more than some bytes, or are not understood.
func (p *Program) Code(object target.Address, largest int) *Code {
	instructions := p.instructionsOf(object, largest)
	if instructions == nil {
		return nil
	}
	handlers, _ := p.in.bytes(p.member(object, "co_exceptiontable"))
	locals := p.count(object, "co_nlocals")
	code := &Code{
		Instructions: p.dialect.Decode(bytecode.Code{Instructions: instructions, Handlers: handlers, Locals: locals}),
		Size:         len(instructions),
		Constants:    p.Items(p.member(object, "co_consts")),
		Names:        p.Items(p.member(object, "co_names")),
	}
	names := p.variableNames(object)
	code.Variables = len(names)
	for _, name := range names[:min(len(names), p.count(object, "co_argcount"))] {
		code.Parameters = append(code.Parameters, p.Text(name))
	}
	if code.Instructions == nil {
		return nil
	}
	return code
}

func (p *Program) instructionsOf(code target.Address, largest int) []byte {
	in := p.in
	if !in.hasType(code, in.codeType) {
		return nil
	}
	units := code
	data := code.Add(in.fields.Code.Instructions.Offset)
	unitSize := int64(instructionSize)
	if in.generation <= python310 {
		units = p.member(code, "co_code")
		data = units.Add(in.fields.Bytes.Data.Offset)
		unitSize = 1
	}
	size := unitSize * in.At(units).Int64(in.fields.Sized.Size)
	if size <= 0 || size > int64(largest) {
		return nil
	}
	instructions := make([]byte, size)
	if in.ReadMemory(instructions, data) != nil {
		return nil
	}
	return instructions
}

func (p *Program) variableNames(code target.Address) []target.Address {
	if p.in.generation <= python310 {
		return slices.Concat(
			p.Items(p.member(code, "co_varnames")),
			p.Items(p.member(code, "co_cellvars")),
			p.Items(p.member(code, "co_freevars")),
		)
	}
	// co_localsplusnames and co_localspluskinds come just before co_filename.
	return p.Items(p.word(code, p.in.fields.Code.File.Offset-2*reader.PointerSize))
}

func (p *Program) word(object target.Address, offset int64) target.Address {
	word, _ := p.in.Word(object.Add(offset))
	return target.Address(word)
}

func (p *Program) typeOf(object target.Address) target.Address {
	return p.in.At(object).Pointer(p.in.fields.Object.Type)
}

// member reads one that the object's type lists.
func (p *Program) member(object target.Address, name string) target.Address {
	return p.memberAs(p.typeOf(object), object, name)
}

func (p *Program) memberAs(typeObject, object target.Address, name string) target.Address {
	if p.members[typeObject] == nil {
		p.members[typeObject] = p.in.memberOffsets(typeObject)
	}
	offset, found := p.members[typeObject][name]
	if !found {
		return 0
	}
	return p.word(object, offset)
}

// count is member for an int.
func (p *Program) count(object target.Address, name string) int {
	return max(int(int32(p.member(object, name))), 0)
}

// Body is the address of an object's first member after its header.
func (p *Program) Body(object target.Address) target.Address {
	return object.Add(p.in.fields.Object.Type.Offset + reader.PointerSize)
}

// TypeName gives that of an object's type, such as "mpi4py.MPI.Request".
func (p *Program) TypeName(object target.Address) string { return p.in.typeName(object) }

// Text reads a string.
func (p *Program) Text(object target.Address) string { return p.in.text(object) }

// Integer reads a small int.
func (p *Program) Integer(object target.Address) (int64, bool) { return p.in.integer(object) }

// Float reads a float.
func (p *Program) Float(object target.Address) (float64, bool) {
	return math.Float64frombits(uint64(p.word(p.Body(object), 0))), p.TypeName(object) == "float"
}

// Contents gives what a cell holds.
func (p *Program) Contents(cell target.Address) target.Address {
	if p.TypeName(cell) != "cell" {
		return 0
	}
	return p.word(p.Body(cell), 0)
}

// Items gives those of a tuple or a list.
func (p *Program) Items(object target.Address) []target.Address {
	const mostItems = 1 << 14
	size := p.in.At(object).Int64(p.in.fields.Sized.Size)
	if size < 0 || size > mostItems {
		return nil
	}
	switch p.TypeName(object) {
	case "tuple":
		return p.in.words(object.Add(p.in.fields.Tuple.Items.Offset), int(size))
	case "list":
		return p.in.words(p.word(p.Body(object), reader.PointerSize), int(size))
	default:
		return nil
	}
}

// Lookup gives what a dictionary has for a name.
func (p *Program) Lookup(dict target.Address, name string) target.Address {
	return p.in.valueIn(dict, name)
}

// ModuleDict gives a module's variables.
func (p *Program) ModuleDict(object target.Address) target.Address {
	if p.TypeName(object) != "module" {
		return 0
	}
	return p.member(object, "__dict__")
}

// Class is a type.
type Class struct {
	Name string
	// Dict has its methods.
	Dict target.Address
}

// IsClass reports whether an object is a type.
func (p *Program) IsClass(object target.Address) bool { return p.in.hasType(object, p.in.typeType) }

// Classes gives an object's type and the bases of that. Of a type, it gives the type itself and its bases.
func (p *Program) Classes(object target.Address) []Class {
	const mostBases, longestName = 8, 80
	in := p.in
	if p.TypeName(object) == "" {
		return nil
	}
	class := object
	if !p.IsClass(object) {
		class = p.typeOf(object)
	}
	dictOffset := int64(p.memberAs(in.typeType, in.typeType, "__dictoffset__"))
	var classes []Class
	for class != 0 && len(classes) < mostBases {
		name := in.At(class).Follow(in.fields.Type.Name).Text(longestName)
		classes = append(classes, Class{Name: name, Dict: p.word(class, dictOffset)})
		class = p.memberAs(in.typeType, class, "__base__")
	}
	return classes
}

// Callable is what a call enters.
type Callable struct {
	// Code, Globals and Closure are those of a function that is written in Python.
	Code, Globals target.Address
	Closure       []target.Address
	// Name is that of a compiled one.
	Name string
	// Self is the object to which it is bound, or 0.
	Self target.Address
}

// Callable also takes a bare code object.
func (p *Program) Callable(object target.Address) Callable {
	if p.TypeName(object) != "method" {
		return p.function(object)
	}
	bound := p.function(p.member(object, "__func__"))
	bound.Self = p.member(object, "__self__")
	return bound
}

func (p *Program) function(object target.Address) Callable {
	const longestName, searchedWords = 64, 6
	// Some versions of Cython put their own before the name of the type.
	typeName := p.TypeName(object)
	switch typeName[strings.LastIndex(typeName, ".")+1:] {
	case "code":
		return Callable{Code: object}
	case "function":
		found := Callable{Globals: p.member(object, "__globals__"), Closure: p.Items(p.member(object, "__closure__"))}
		for _, word := range p.in.words(p.Body(object), searchedWords) {
			if p.in.hasType(word, p.in.codeType) {
				found.Code = word
			}
		}
		return found
	case "method_descriptor":
		return Callable{Name: p.Text(p.member(object, "__name__"))}
	case "builtin_function_or_method":
		// It starts with a PyMethodDef, which starts with the name, and goes on with its object.
		body := p.in.At(p.Body(object))
		return Callable{Name: body.Element(0).Element(0).Text(longestName), Self: body.Element(1).Address()}
	case "cython_function_or_method":
		return Callable{Name: p.in.At(p.Body(object)).Element(0).Element(0).Text(longestName)}
	default:
		return Callable{}
	}
}
