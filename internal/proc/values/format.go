package values

// This file words arrays, structures, strings and pointers, much as gdb does.

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"errors"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/pkg/target"
)

// formatter words one value.
type formatter struct {
	*Writer
	// hasContent says that some part could be read. firstErr is that of the first which could not.
	hasContent bool
	firstErr   error
}

// answer gives no value for an object of which nothing can be read.
func (o object) answer(limits Limits) Answer {
	f := formatter{Writer: NewWriter(limits)}
	f.write(o, 0)
	answer := f.Answer()
	if f.firstErr != nil && !f.hasContent {
		answer = Failed(f.firstErr)
	}
	answer.Type = o.typeName()
	return answer
}

func (f *formatter) write(o object, depth int) {
	const deepest = 8
	if depth > deepest {
		f.Cut()
		return
	}
	err := f.writeOrFail(o, depth)
	if absent, isAbsent := errors.AsType[absence](err); isAbsent {
		f.content("<" + string(absent) + ">")
		return
	}
	if err == nil {
		return
	}
	f.firstErr = cmp.Or(f.firstErr, err)
	switch {
	case errors.Is(err, errNoLength):
		f.Cut()
	case Failed(err).State == OptimizedOut:
		f.Omit("<optimized out>")
	default:
		f.Omit("<unreadable>")
	}
}

func (f *formatter) content(text string) {
	f.hasContent = true
	f.Scalar(text)
}

// writeOrFail has written nothing if it fails.
func (f *formatter) writeOrFail(o object, depth int) error {
	// A pointer inside a structure may lead in a circle.
	if depth > 0 && o.isFortranPointer() && underlying(o.kind().Type()).IsStructure() {
		return f.writePointer(o)
	}
	o, err := o.plain()
	if err != nil {
		return err
	}
	characters, length, err := o.characters()
	switch {
	case err != nil:
		return err
	case characters != nil:
		return f.writeString(o, *characters, length)
	case o.isStructure():
		return f.writeStructure(o, depth)
	case o.tag() == dwarf.TagArrayType:
		return f.writeArray(o, depth)
	case o.tag() == dwarf.TagPointerType, o.tag() == dwarf.TagUnspecifiedType:
		return f.writePointer(o)
	}
	text, err := o.scalarText()
	if err == nil {
		f.content(text)
	}
	return err
}

func bracketsOf(o object) (opening, closing string) {
	if o.isFortran() {
		return "(", ")"
	}
	return "{", "}"
}

func (f *formatter) writeStructure(o object, depth int) error {
	if data, isPolymorphic := o.path("_data"); isPolymorphic && o.isFortran() {
		// Only the parts of its declared type are known.
		f.isCut = true
		return f.writeOrFail(data, depth)
	}
	structure, err := o.definition()
	if err != nil {
		return err
	}
	members := shownMembers(structure)
	if first, _ := o.storage.first(); len(members) == 0 && first.err != nil {
		return first.err
	}
	opening, closing := bracketsOf(o)
	f.Write(opening)
	f.list(int64(len(members)), int64(len(members)), func(position int64) {
		member := members[position]
		if member.Tag == dwarf.TagInheritance {
			f.Write("<" + cutText(member.Type().Name(), f.limits.Characters) + "> = ")
		} else if member.Name() != "" {
			f.Write(cutText(member.Name(), f.limits.Characters) + " = ")
		}
		f.write(o.memberAt(member), depth+1)
	})
	f.Write(closing)
	return nil
}

// shownMembers leaves out the compiler's own, such as the pointer to a table of virtual functions.
func shownMembers(structure *debuginfo.Entry) []*debuginfo.Entry {
	var shown []*debuginfo.Entry
	for _, member := range dataMembers(structure) {
		isHiddenLength := structure.Unit.IsFortran() && strings.HasPrefix(member.Name(), "_")
		if !strings.HasPrefix(member.Name(), "_vptr") && !isHiddenLength {
			shown = append(shown, member)
		}
	}
	return shown
}

func (f *formatter) writeArray(o object, depth int) error {
	array, err := o.asArray(0)
	if err != nil {
		return err
	}
	d := array.dimensions[0]
	if err := d.errorOfCount(); err != nil {
		return err
	}
	if len(array.dimensions) == 1 && d.stride == 1 && isCharacter(array.declared) {
		return f.writeCharacterArray(array, d.count)
	}
	f.hasContent = f.hasContent || d.count == 0
	opening, closing := bracketsOf(array)
	f.Write(opening)
	f.Items(d.count, func(position int64) { f.write(array.at(position), depth+1) })
	f.Write(closing)
	return nil
}

// writeCharacterArray drops the zeros at its end. It keeps what follows any other, which may be data.
func (f *formatter) writeCharacterArray(array object, count int64) error {
	const mostRead = 4096
	content, err := array.storage.read(array.img, min(count, mostRead))
	if err != nil {
		return err
	}
	content = bytes.TrimRight(content, "\x00")
	f.writeText(array, content, count > mostRead)
	return nil
}

func (f *formatter) writeString(o object, characters storage, length int64) error {
	if length < 0 {
		return errNotConstructed
	}
	// An absent optional argument has no length either, so the read would not fail.
	address, err := characters.address()
	if err == nil && address == 0 && o.isFortran() {
		return errors.New("it is absent, or not allocated")
	}
	content, err := characters.read(o.img, min(length, int64(f.limits.Characters)+1))
	if err == nil {
		f.writeText(o, content, false)
	}
	return err
}

func (f *formatter) writeText(o object, content []byte, isCut bool) {
	quote := byte('"')
	if o.isFortran() {
		quote = '\''
	}
	f.hasContent = true
	shown := content[:min(len(content), f.limits.Characters)]
	f.Quoted(string(shown), quote, isCut || len(shown) < len(content))
}

// writePointer gives the text that a pointer to characters points to. Of any other it gives the address, and the
// name of a function or static variable there.
func (f *formatter) writePointer(o object) error {
	if first, _ := o.storage.first(); first.pointee != nil {
		return failure{state: OptimizedOut, reason: "only the pointer, so * may work"}
	}
	address, err := o.word()
	if err != nil {
		return err
	}
	if text, isWhole := f.readText(o, address); text != nil {
		f.writeText(o, text, !isWhole)
		return nil
	}
	f.hasContent = true
	err = o.img.ReadMemory(make([]byte, 1), address)
	if err != nil && !errors.Is(err, target.ErrNotSaved) {
		// A bad pointer must not pass for like any other.
		f.Scalar(address.String())
		return nil
	}
	f.address(address.String())
	if symbol, found := o.img.SymbolAt(address); found {
		f.Write(" <" + cutText(naming.Variable(symbol, address), f.limits.Characters) + ">")
	}
	return nil
}

// readText gives nil unless the object points to characters that can be read.
func (f *formatter) readText(o object, address target.Address) (text []byte, isWhole bool) {
	if !isCharacter(o.kind().Type()) {
		return nil, false
	}
	next := make([]byte, 1)
	for len(text) <= f.limits.Characters && o.img.ReadMemory(next, address.Add(int64(len(text)))) == nil {
		if next[0] == 0 {
			return append([]byte{}, text...), true
		}
		text = append(text, next[0])
	}
	return text, false
}
