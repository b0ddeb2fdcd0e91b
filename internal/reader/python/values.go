package python

import (
	"cmp"
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// integer reads an int of at most one digit, which has 30 bits. It gives false for any other object.
func (in *interpreter) integer(object target.Address) (int64, bool) {
	if in.typeName(object) != "int" {
		return 0, false
	}
	sign, count, digits := in.digitsOf(object)
	return sign * int64(in.At(digits).Uint32Element(0)), count >= 0 && count <= 1
}

// digitsOf takes an int. Its sign is 0 if it has no digits.
func (in *interpreter) digitsOf(object target.Address) (sign, count int64, digits target.Address) {
	// A tag has the number of digits above three bits, of which the lowest two are 1 minus the sign.
	const (
		countShift = 3
		signMask   = 3
	)
	f := in.fields.Integer
	number := in.At(object)
	if f.Tag.Present {
		tag := number.Uint64(f.Tag)
		return 1 - int64(tag&signMask), int64(tag >> countShift), object.Add(f.TaggedDigit.Offset)
	}
	signedCount := number.Int64(in.fields.Sized.Size)
	sign = int64(cmp.Compare(signedCount, 0))
	return sign, sign * signedCount, object.Add(f.Digit.Offset)
}

// tuple gives a tuple's first few items. It gives none for any other object.
func (in *interpreter) tuple(object target.Address) []target.Address {
	const mostItems = 8
	size := in.At(object).Int64(in.fields.Sized.Size)
	if in.typeName(object) != "tuple" || size < 0 {
		return nil
	}
	return in.words(object.Add(in.fields.Tuple.Items.Offset), int(min(size, mostItems)))
}

// items ranges over the keys and values of a dictionary that has its own keys, as a module's does.
func (in *interpreter) items(dict target.Address) iter.Seq2[target.Address, target.Address] {
	const mostItems = 4096
	return func(yield func(key, value target.Address) bool) {
		f := in.fields
		if in.typeName(dict) != "dict" || in.At(dict).Pointer(f.Dict.SplitValues) != 0 {
			return
		}
		keys := in.At(dict).Follow(f.Dict.Keys)
		indexBytes, entryWords := in.shapeOfKeys(keys)
		entry := keys.Inner(f.DictKeys.Indices).Address().Add(indexBytes)
		for range min(keys.Int64(f.DictKeys.Entries), mostItems) {
			// An entry ends with its key and its value. One that has been deleted has neither.
			entry = entry.Add(entryWords * reader.PointerSize)
			pair := in.words(entry.Add(-2*reader.PointerSize), 2)
			if len(pair) < 2 || pair[1] != 0 && !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// shapeOfKeys gives the size of the hash table that comes before a dictionary's entries, and that of an entry.
func (in *interpreter) shapeOfKeys(keys layout.Cursor) (indexBytes, entryWords int64) {
	const (
		withHash    = 3
		withoutHash = 2
		generalKeys = 0
		// Until 3.10 the width of an index follows from the number of slots.
		mostNarrowSlots = 0xff
		mostShortSlots  = 0xffff
	)
	f := in.fields.DictKeys
	if f.Kind.Present {
		indexBytes = 1 << keys.Uint8(f.Log2IndexBytes)
		if keys.Uint8(f.Kind) == generalKeys {
			return indexBytes, withHash
		}
		return indexBytes, withoutHash
	}
	slots := keys.Int64(f.Size)
	switch {
	case slots <= mostNarrowSlots:
		return slots, withHash
	case slots <= mostShortSlots:
		return 2 * slots, withHash
	default:
		return intSize * slots, withHash
	}
}

// valueIn gives what a dictionary has for a name, or 0.
func (in *interpreter) valueIn(dict target.Address, name string) target.Address {
	for key, value := range in.items(dict) {
		if in.text(key) == name {
			return value
		}
	}
	return 0
}

// nameIn gives the first name under which a dictionary has an object, or "".
func (in *interpreter) nameIn(dict, object target.Address) string {
	for key, value := range in.items(dict) {
		if value == object {
			return in.text(key)
		}
	}
	return ""
}

// nameOfMethod gives the name of a living function or bound method that is written in C, or "".
func (in *interpreter) nameOfMethod(object target.Address) string {
	const maxName = 32
	references, _ := in.Word(object)
	if references == 0 || !in.hasType(object, in.methodType) {
		return ""
	}
	// A PyMethodDef starts with the name.
	return in.At(object).Follow(in.fields.Method.Definition).Element(0).Text(maxName)
}
