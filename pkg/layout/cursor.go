package layout

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
)

// Pointer and Embedded are the field types that are not numbers: the address of
// another object, and a structure or array held in place.
type (
	Pointer  struct{}
	Embedded struct{}
)

// FieldType lists the types that a field can have.
type FieldType interface {
	bool | uint8 | uint16 | int32 | uint32 | int64 | uint64 | Pointer | Embedded
}

// Field is a declared name resolved for one build. Its type parameter lets the
// compiler check which [Cursor] method reads it.
type Field[T FieldType] struct {
	Entry
	Name    string
	Present bool
}

// Bind resolves a name in a table. Generated code calls it.
func Bind[T FieldType](table Table, name string) Field[T] {
	entry, ok := table.Entries[name]
	return Field[T]{Entry: entry, Name: name, Present: ok}
}

// Cursor points at an object in a target. It remembers its first error, with the
// field's name, and shares it with every cursor reached from it, so a walk needs
// one check at its end. After an error, reads give zero.
type Cursor struct {
	address target.Address
	walk    *walk
}

type walk struct {
	memory target.Memory
	err    error
	raw    [8]byte
}

// At starts a walk.
func At(memory target.Memory, address target.Address) Cursor {
	return Cursor{address, &walk{memory: memory}}
}

// Address is where the cursor points.
func (c Cursor) Address() target.Address { return c.address }

// Err returns the walk's first error.
func (c Cursor) Err() error { return c.walk.err }

// Fail ends the walk with an error, unless it already has one.
func (c Cursor) Fail(what string, problem error) {
	if c.walk.err == nil {
		c.walk.err = fmt.Errorf("%s of the object at %v: %w", what, c.address, problem)
	}
}

var errAbsent = errors.New("this build's layout lacks it")

func (c Cursor) read(name string, present bool, offset int64, p []byte) bool {
	if !present {
		c.Fail(name, errAbsent)
	}
	if c.walk.err != nil {
		return false
	}
	err := c.walk.memory.ReadMemory(p, c.address.Add(offset))
	if err != nil {
		c.Fail(name, err)
	}
	return err == nil
}

func number[T FieldType](c Cursor, field Field[T], width int64) uint64 {
	raw := &c.walk.raw
	*raw = [8]byte{}
	if !c.read(field.Name, field.Present, field.Offset, raw[:min(width, 8)]) {
		return 0
	}
	return binary.LittleEndian.Uint64(raw[:])
}

// Bool reads a flag, or a bit field of one bit.
func (c Cursor) Bool(field Field[bool]) bool {
	if field.Mask != 0 {
		return number(c, field, field.Size)&field.Mask != 0
	}
	return number(c, field, field.Size) != 0
}

// Uint8 reads a field.
func (c Cursor) Uint8(field Field[uint8]) uint8 { return uint8(number(c, field, 1)) }

// Uint16 reads a field.
func (c Cursor) Uint16(field Field[uint16]) uint16 { return uint16(number(c, field, 2)) }

// Int32 reads a field.
func (c Cursor) Int32(field Field[int32]) int32 { return int32(number(c, field, 4)) }

// Uint32 reads a field.
func (c Cursor) Uint32(field Field[uint32]) uint32 { return uint32(number(c, field, 4)) }

// Int64 reads a field.
func (c Cursor) Int64(field Field[int64]) int64 { return int64(number(c, field, 8)) }

// Uint64 reads a field.
func (c Cursor) Uint64(field Field[uint64]) uint64 { return number(c, field, 8) }

// Pointer reads a pointer's value.
func (c Cursor) Pointer(field Field[Pointer]) target.Address {
	return target.Address(number(c, field, 8))
}

// Follow moves to the object that a pointer names.
func (c Cursor) Follow(field Field[Pointer]) Cursor { return c.Moved(c.Pointer(field)) }

// Inner moves to a structure or array inside the object.
func (c Cursor) Inner(field Field[Embedded]) Cursor {
	if !field.Present {
		c.Fail(field.Name, errAbsent)
	}
	return c.Moved(c.address.Add(field.Offset))
}

// Moved continues the walk at another address.
func (c Cursor) Moved(address target.Address) Cursor { return Cursor{address, c.walk} }

// element stands for entry i of an array whose entries have the given width.
func element[T FieldType](i int, width int64) Field[T] {
	return Field[T]{Entry: Entry{Offset: width * int64(i)}, Name: "an element", Present: true}
}

// Element follows entry i of the array of pointers that the cursor points at.
func (c Cursor) Element(i int) Cursor { return c.Follow(element[Pointer](i, 8)) }

// Int32Element reads entry i of the array that the cursor points at. Entry 0 is also a plain variable.
func (c Cursor) Int32Element(i int) int32 { return c.Int32(element[int32](i, 4)) }

// Uint32Element is [Cursor.Int32Element] for unsigned numbers.
func (c Cursor) Uint32Element(i int) uint32 { return c.Uint32(element[uint32](i, 4)) }

// Text reads the C string that the cursor points at, up to limit bytes.
func (c Cursor) Text(limit int) string {
	var text []byte
	var block [64]byte
	for len(text) < limit {
		// An aligned block never runs into a page that the string does not reach.
		at := int64(len(text))
		restOfBlock := len(block) - int(c.address.Add(at)%64)
		part := block[:min(limit-len(text), restOfBlock)]
		if !c.read("the text", true, at, part) {
			return ""
		}
		part, _, ended := bytes.Cut(part, []byte{0})
		text = append(text, part...)
		if ended {
			break
		}
	}
	return string(text)
}
