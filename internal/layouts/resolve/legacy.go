package resolve

import "github.com/rankscope/rankscope/pkg/layout"

// Place records a number or pointer at an offset, and returns the offset after it.
func (b Builder) Place(name string, offset int64) int64 { return b.Span(name, offset, b.widths[name]) }

// Span records a structure or an embedded member, and returns the offset after it.
func (b Builder) Span(name string, offset, size int64) int64 {
	b.Entries[name] = assumed(offset, size)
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
	b.Entries[name] = layout.Entry{Value: value, Source: layout.Derived, Basis: layout.Assumed}
}
