package resolve

import "github.com/rankscope/rankscope/pkg/layout"

// Builder collects the entries that a reader derives. Each is either measured in
// the target, or assumed from the runtime's source.
type Builder struct {
	Entries map[string]layout.Entry
	// Skipped has the members that an assumed layout only passes over, so that a
	// test can hold them against the runtime's header too.
	Skipped map[string]layout.Entry

	widths map[string]int64
}

// NewBuilder starts an empty set of entries.
func NewBuilder(declarations []layout.Declaration) Builder {
	b := Builder{
		Entries: make(map[string]layout.Entry, len(declarations)),
		Skipped: map[string]layout.Entry{},
		widths:  make(map[string]int64, len(declarations)),
	}
	for _, d := range declarations {
		b.widths[d.Name] = d.Width
	}
	return b
}

// Measured records the offset at which the target shows a number or a pointer.
func (b Builder) Measured(name string, offset int64) {
	b.MeasuredSpan(name, offset, b.widths[name])
}

// MeasuredSpan records an embedded member or, at offset 0, the size of a structure.
func (b Builder) MeasuredSpan(name string, offset, size int64) {
	b.Entries[name] = layout.Entry{Offset: offset, Size: size, Source: layout.Derived, Basis: layout.Measured}
}

// MeasuredConstant records a value that the target shows.
func (b Builder) MeasuredConstant(name string, value int64) {
	b.Entries[name] = layout.Entry{Value: value, Source: layout.Derived, Basis: layout.Measured}
}

// AssumedConstant records a value from the runtime's source.
func (b Builder) AssumedConstant(name string, value int64) {
	b.Entries[name] = layout.Entry{Value: value, Source: layout.Derived, Basis: layout.Assumed}
}

// Align rounds n up to a multiple of alignment.
func Align(n, alignment int64) int64 { return (n + alignment - 1) / alignment * alignment }
