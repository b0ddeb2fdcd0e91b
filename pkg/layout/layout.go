// Package layout says where a runtime keeps its fields, and reads through that
// knowledge.
//
// A reader declares each field once, by the runtime's own type and member name.
// A [Table] holds the values for one build. A version number never picks a
// table, because two builds of one version differ.
package layout

import (
	"maps"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// Source says where a value came from.
type Source string

// The sources, in the order in which they are tried.
const (
	// FromFile is a layout file that the user named.
	FromFile Source = "file"
	// FromRuntime is a table that the runtime itself publishes for debuggers.
	FromRuntime Source = "runtime"
	FromDWARF   Source = "dwarf"
	// Derived values are the reader's own: measured in the target's objects and
	// code, or assumed. Their [Basis] says which.
	Derived Source = "derived"
	// FromStore is a table saved earlier for exactly this build.
	FromStore Source = "stored"
	// BuiltIn is a table that comes with rankscope, and that was learned from such a build.
	BuiltIn Source = "built-in"
	// Learned values were found in a probe job with distinctive arguments.
	Learned Source = "learned"
	// FromHeaders is a probe compiled against the runtime's headers.
	FromHeaders Source = "headers"
)

// Basis says how well a value is known for the build at hand.
type Basis string

// The empty Basis is that of a file which does not say.
const (
	// Measured values were seen in this very build: in its code, objects, debug
	// information or headers, or in a probe job.
	Measured Basis = "measured"
	// Assumed values follow from the runtime's published source, from another
	// build, or from the user's word.
	Assumed Basis = "assumed"
)

// Entry is one value of a table. A structure has a Size; a member has an Offset
// and a Size; a bit field also has a Mask; a constant has only a Value.
type Entry struct {
	Offset int64  `json:"offset,omitempty"`
	Size   int64  `json:"size,omitempty"`
	Mask   uint64 `json:"mask,omitempty"`
	Value  int64  `json:"value,omitempty"`
	Source Source `json:"source"`
	Basis  Basis  `json:"basis,omitempty"`
}

// Table is the layout of one build of one runtime.
type Table struct {
	// Runtime names the reader that the table is for, such as "openmpi".
	Runtime string `json:"runtime"`
	// Library is the file name of the runtime's library.
	Library string `json:"library"`
	// Identity is the library's build id or, if it has none, a hash of its code.
	Identity string `json:"identity"`
	// Arch is the processor that the library is built for. Empty means x86-64.
	Arch target.Arch `json:"arch,omitempty"`
	// Entries are named "type" for a structure, "type.member" for a member, and
	// as the runtime names them for constants.
	Entries map[string]Entry `json:"entries"`
}

// Kind is what a declaration asks for.
type Kind uint8

// The kinds of declaration.
const (
	Structure Kind = iota
	Member
	BitField
	Constant
)

// Declaration is one line of a reader's field list.
type Declaration struct {
	Name string
	Kind Kind
	// Width is the size that a member must have; 0 allows any.
	Width int64
	// Optional ones exist only in some builds, or serve only some answers.
	Optional bool
}

// Split gives a member's type name and its path inside that type.
func (d Declaration) Split() (typeName, member string) {
	typeName, member, _ = strings.Cut(d.Name, ".")
	return typeName, member
}

// WithSource returns a copy of the table with every entry credited to source.
func (t Table) WithSource(source Source) Table {
	t.Entries = maps.Clone(t.Entries)
	for name, entry := range t.Entries {
		entry.Source = source
		t.Entries[name] = entry
	}
	return t
}
