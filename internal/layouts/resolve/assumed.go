package resolve

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/layout"
)

// maxAlignment is that of a pointer. Stricter ones are spelled out with [Struct.AlignTo].
const maxAlignment = 8

// Struct lays out a C structure as a compiler does, with one call for each member,
// so that the code can be read beside the runtime's header:
//
//	// struct gomp_taskgroup in libgomp.h
//	group := b.Assumed("gomp_taskgroup")
//	group.Member(f.Group.Outer.Name)
//	group.Embedded(f.Group.Queue.Name, queueSize)
//	group.Skip("reductions", 8)
type Struct struct {
	builder  Builder
	typeName string
	offset   int64
	// floating says that the members since the last Gap wait for an Anchor to fix their offsets.
	floating bool
	pending  []placement
}

// placement is an entry on its way into one of the builder's maps.
type placement struct {
	into  map[string]layout.Entry
	name  string
	entry layout.Entry
}

func assumed(offset, size int64) layout.Entry {
	return layout.Entry{Offset: offset, Size: size, Source: layout.Derived, Basis: layout.Assumed}
}

// Assumed starts at the first member of a structure.
func (b Builder) Assumed(typeName string) *Struct { return &Struct{builder: b, typeName: typeName} }

// At goes on at an offset, and leaves the members before it undescribed.
func (s *Struct) At(offset int64) *Struct {
	s.offset = offset
	s.floating = false
	s.pending = nil
	return s
}

// After goes on behind a member whose place is known.
func (s *Struct) After(name string) *Struct {
	known := s.builder.Entries[name]
	return s.At(known.Offset + known.Size)
}

// Gap stands for members that differ between builds. Those that follow are counted
// backwards from the next [Struct.Anchor]. The first of them must start a word.
func (s *Struct) Gap() *Struct {
	s.At(0)
	s.floating = true
	return s
}

// Offset is where the next member would start, before its alignment.
func (s *Struct) Offset() int64 { return s.offset }

// AlignTo adds the padding that an alignment attribute asks for.
func (s *Struct) AlignTo(alignment int64) { s.offset = Align(s.offset, alignment) }

// Member places a declared number or pointer.
func (s *Struct) Member(name string) { s.Embedded(name, s.builder.widths[name]) }

// Embedded places a declared structure or array that is held in place.
func (s *Struct) Embedded(name string, size int64) {
	s.place(s.builder.Entries, name, size, alignmentOf(size))
}

// Skip passes over a member that is not read. It is aligned as its size suggests.
func (s *Struct) Skip(member string, size int64) {
	s.place(s.builder.Skipped, s.typeName+"."+member, size, alignmentOf(size))
}

// SkipArray is [Struct.Skip] for a member that is aligned only as its elements are.
func (s *Struct) SkipArray(member string, count, elementSize int64) {
	s.place(s.builder.Skipped, s.typeName+"."+member, count*elementSize, alignmentOf(elementSize))
}

// Anchor passes over a member whose place is known. After a [Struct.Gap] it fixes
// the offsets of the members between. Otherwise it is a check: the members before
// it must end where it starts.
func (s *Struct) Anchor(name string) error {
	known, ok := s.builder.Entries[name]
	if !ok {
		return fmt.Errorf("%s is not known", name)
	}
	expected := Align(s.offset, alignmentOf(known.Size))
	shift := known.Offset - expected
	if !s.floating && shift != 0 {
		s.After(name)
		return fmt.Errorf("%s is at offset %d, but the members before it lead to %d", name, known.Offset, expected)
	}
	for _, p := range s.pending {
		p.entry.Offset += shift
		p.into[p.name] = p.entry
	}
	s.After(name)
	return nil
}

// End records the size of the structure, with the padding that aligns it to a word.
func (s *Struct) End() {
	s.AlignTo(maxAlignment)
	s.builder.Entries[s.typeName] = assumed(0, s.offset)
}

func (s *Struct) place(into map[string]layout.Entry, name string, size, alignment int64) {
	s.AlignTo(alignment)
	entry := assumed(s.offset, size)
	s.offset += size
	if s.floating {
		s.pending = append(s.pending, placement{into: into, name: name, entry: entry})
		return
	}
	into[name] = entry
}

// alignmentOf is the largest power of two that divides size, up to a word.
func alignmentOf(size int64) int64 {
	alignment := int64(maxAlignment)
	for size%alignment != 0 {
		alignment /= 2
	}
	return alignment
}
