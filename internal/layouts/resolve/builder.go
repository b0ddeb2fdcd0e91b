package resolve

import "github.com/rankscope/rankscope/pkg/layout"

// Builder collects the entries that a reader derives from a target.
type Builder struct {
	Entries map[string]layout.Entry
	widths  map[string]int64
}

// NewBuilder starts an empty set of entries.
func NewBuilder(declarations []layout.Declaration) Builder {
	b := Builder{make(map[string]layout.Entry, len(declarations)), make(map[string]int64, len(declarations))}
	for _, d := range declarations {
		b.widths[d.Name] = d.Width
	}
	return b
}

// Place records a number or pointer at an offset, and returns the offset after it.
func (b Builder) Place(name string, offset int64) int64 { return b.Span(name, offset, b.widths[name]) }

// Span records a structure or an embedded member, and returns the offset after it.
func (b Builder) Span(name string, offset, size int64) int64 {
	b.Entries[name] = layout.Entry{Offset: offset, Size: size, Source: layout.Derived}
	return offset + size
}

// Sequence lays numbers and pointers out from an offset as a C compiler does,
// and returns the offset after the last.
func (b Builder) Sequence(offset int64, names ...string) int64 {
	for _, name := range names {
		offset = b.Place(name, Align(offset, b.widths[name]))
	}
	return offset
}

// Constant records a value.
func (b Builder) Constant(name string, value int64) {
	b.Entries[name] = layout.Entry{Value: value, Source: layout.Derived}
}

// Align rounds n up to a multiple of alignment.
func Align(n, alignment int64) int64 { return (n + alignment - 1) / alignment * alignment }
