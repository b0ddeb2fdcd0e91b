package python

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// generation is the minor version of Python 3 whose structures and line table an interpreter has.
type generation int

const (
	python39 generation = 9 + iota
	python310
	python311
	python312
	python313
	python314
)

// generationOf goes by a function that came with each generation. The checks decide whether its layout fits.
func generationOf(module *image.Module) generation {
	switch {
	case module.Exports("PyUnicodeWriter_Create"):
		return python314
	case module.Exports("PyList_GetItemRef"):
		return python313
	case module.Exports("PyErr_GetRaisedException"):
		return python312
	case module.Exports("PyFrame_GetLasti"):
		return python311
	case module.Exports("PyIter_Send"):
		return python310
	default:
		return python39
	}
}

// interpreter reads the objects of one CPython through a layout.
type interpreter struct {
	reader.Process
	module     *image.Module
	generation generation
	fields     *fields

	// The type objects by which others are recognised.
	typeType, codeType, stringType, bytesType, methodType target.Address
}

func findInterpreter(process reader.Process, module *image.Module) interpreter {
	address := func(name string) target.Address {
		symbol, _ := process.Lookup(name)
		return symbol.Address
	}
	return interpreter{
		Process:    process,
		module:     module,
		generation: generationOf(module),
		typeType:   address("PyType_Type"),
		codeType:   address("PyCode_Type"),
		stringType: address("PyUnicode_Type"),
		methodType: address("PyCFunction_Type"),
		bytesType:  address("PyBytes_Type"),
	}
}

// with returns the same interpreter, read through another layout.
func (in interpreter) with(f *fields) *interpreter {
	in.fields = f
	return &in
}

func (in *interpreter) hasType(object, typeObject target.Address) bool {
	return typeObject != 0 && in.At(object).Pointer(in.fields.Object.Type) == typeObject
}

// addressOf gives that of one of the interpreter's exported variables or functions, or 0.
func (in *interpreter) addressOf(name string) target.Address {
	symbol, _ := in.Lookup(name)
	return symbol.Address
}

// typeName gives that of an object's type, such as "_thread.lock". It gives "" for what is no object.
func (in *interpreter) typeName(object target.Address) string {
	const maxName = 80
	typeObject := in.At(object).Follow(in.fields.Object.Type)
	// A class may have a metaclass, whose own type is the type of all types.
	if !in.hasType(typeObject.Pointer(in.fields.Object.Type), in.typeType) {
		return ""
	}
	return typeObject.Follow(in.fields.Type.Name).Text(maxName)
}

// variablesUsedBy lists the static memory that one of the interpreter's short functions uses, in its order. That finds
// a variable which has no name, or lies deep in a structure that changes with every release.
func (in *interpreter) variablesUsedBy(function string) []arch.Access {
	const mostInstructions = 64
	start := in.addressOf(function)
	if start == 0 {
		return nil
	}
	return slices.Collect(in.Analyser().LookAhead(start, arch.Registers{}, mostInstructions))
}

// valueOf gives what a function returns that does no more than read a member of _PyRuntime.
func (in *interpreter) valueOf(accessor string) (uint64, bool) {
	for _, access := range in.variablesUsedBy(accessor) {
		if in.isInRuntime(access.At) {
			return access.Value(in.Image)
		}
	}
	return 0, false
}

// isInRuntime reports whether an address lies in the state that all interpreters of the process share.
func (in *interpreter) isInRuntime(address target.Address) bool {
	runtime, _ := in.Lookup("_PyRuntime")
	return runtime.Address <= address && address < runtime.Address.Add(runtime.Size)
}

// words reads as many of a structure's first words as it can.
func (in *interpreter) words(structure target.Address, count int) []target.Address {
	words := make([]target.Address, 0, count)
	for i := range int64(count) {
		word, err := in.Word(structure.Add(i * reader.PointerSize))
		if err != nil {
			break
		}
		words = append(words, target.Address(word))
	}
	return words
}

// basicSize is the size of a type's objects, without their variable part.
func (in *interpreter) basicSize(typeObject target.Address) int64 {
	return in.At(typeObject).Int64(in.fields.Type.BasicSize)
}

// memberOffsets reads the table in which a type says where its objects keep their attributes.
func (in *interpreter) memberOffsets(typeObject target.Address) map[string]int64 {
	const (
		maxMembers = 64
		maxName    = 32
	)
	f := in.fields
	offsets := map[string]int64{}
	member := in.At(typeObject).Follow(f.Type.Members)
	for range maxMembers {
		name := member.Follow(f.Member.Name)
		if name.Address() == 0 {
			break
		}
		offsets[name.Text(maxName)] = member.Int64(f.Member.Offset)
		member = member.Moved(member.Address().Add(f.Member.Whole.Size))
	}
	return offsets
}
