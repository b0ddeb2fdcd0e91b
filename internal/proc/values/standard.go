package values

// This file sees through the classes of libstdc++ that stand for a string, an array, a pointer or a number.

import (
	"debug/dwarf"
	"errors"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// A std::string starts with a pointer and a length. That is part of the ABI, and clang often describes no members.
const standardStringSize = 4 * arch.WordSize

func isStandardString(kind *debuginfo.Entry) bool {
	return strings.HasPrefix(kind.Name(), "basic_string<char,") && kind.Declaration().Parent.Name() == "__cxx11"
}

var errNotConstructed = errors.New("it has not been constructed yet, or is damaged")

// standardClass gives the name of a template of namespace std, or "".
func (o object) standardClass() string {
	if !o.isStructure() || o.kind().Path()[0] != "std" {
		return ""
	}
	name, _, _ := strings.Cut(o.kind().Name(), "<")
	return name
}

// plain follows references, and gives what a class of the standard library stands for. A string stays as it is.
func (o object) plain() (object, error) {
	o, err := o.referent()
	if err != nil {
		return o, err
	}
	var inner object
	var found bool
	switch o.standardClass() {
	case "vector":
		return o.elementsOfVector()
	case "array":
		inner, found = o.path("_M_elems")
	case "complex":
		inner, found = o.path("_M_value")
	case "shared_ptr":
		inner, found = o.path("_M_ptr")
	case "unique_ptr":
		inner, found = o.pointerOfUnique()
	case "atomic":
		inner, found = o.valueOfAtomic()
	}
	if found {
		return inner, nil
	}
	return o, nil
}

func (o object) valueOfAtomic() (object, bool) {
	for _, path := range [][]string{{"_M_i"}, {"_M_base", "_M_i"}, {"_M_fp"}, {"_M_b", "_M_p"}} {
		if value, found := o.path(path...); found {
			return value, true
		}
	}
	return object{}, false
}

// pointerOfUnique relies on the deleter taking no room, so that the pointer is all of the object.
func (o object) pointerOfUnique() (object, bool) {
	size, _ := o.size(0)
	for _, child := range o.kind().Children {
		if child.Tag == dwarf.TagTypedef && child.Name() == "pointer" && size == arch.WordSize {
			return o.part(child.Type(), o.storage), true
		}
	}
	return object{}, false
}

// elementsOfVector leaves a vector of bool as it is.
func (o object) elementsOfVector() (object, error) {
	start, hasStart := o.path("_M_impl", "_M_start")
	finish, hasFinish := o.path("_M_impl", "_M_finish")
	if !hasStart || !hasFinish || start.tag() != dwarf.TagPointerType {
		return o, nil
	}
	first, err := start.pointee()
	if err != nil {
		return o, err
	}
	size, err := first.size(0)
	if err != nil {
		return o, err
	}
	d := dimension{stride: size}
	begin, _ := start.word()
	end, err := finish.word()
	switch {
	case err != nil:
		d.whyUnbounded = err
	case size <= 0 || int64(end-begin) < 0 || int64(end-begin)%size != 0:
		return o, errNotConstructed
	default:
		d.count = int64(end-begin) / size
		d.isBounded = true
	}
	first.dimensions = []dimension{d}
	return first, nil
}

// characters gives the place and the length of a string of Fortran's or C++'s. It gives no place for any other object.
func (o object) characters() (*storage, int64, error) {
	if o.tag() == dwarf.TagStringType {
		length, err := o.lengthOfString()
		if err != nil {
			return &o.storage, 0, err
		}
		data, err := o.dataOfArray()
		return &data, length, err
	}
	if !o.isStructure() || !isStandardString(o.kind()) {
		return nil, 0, nil
	}
	start, err := o.word()
	data := inMemory(start)
	if err != nil {
		return &data, 0, err
	}
	length, err := o.part(nil, o.storage.plus(arch.WordSize)).word()
	if err == nil && (int64(length) < 0 || start == 0) {
		err = errNotConstructed
	}
	return &data, int64(length), err
}
