package python

import (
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
	generation generation
	fields     *fields

	// The type objects by which others are recognised.
	typeType, codeType, stringType, bytesType target.Address
}

func findInterpreter(process reader.Process, module *image.Module) interpreter {
	address := func(name string) target.Address {
		symbol, _ := process.Lookup(name)
		return symbol.Address
	}
	return interpreter{
		Process:    process,
		generation: generationOf(module),
		typeType:   address("PyType_Type"),
		codeType:   address("PyCode_Type"),
		stringType: address("PyUnicode_Type"),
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
