package resolve

import (
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Resolved is the outcome of a search.
type Resolved struct {
	// Refused explains each table of the user's that failed the checks.
	Refused []error

	table   layout.Table
	library *elffile.File
	// saved is zero unless the layout comes from a saved table.
	saved origin
}

// origin says where a saved table came from, and for which build it was made.
type origin struct {
	source   layout.Source
	identity string
}

// Entries returns the layout for reading. It lacks the library's identity, which can be slow to compute.
func (r Resolved) Entries() layout.Table { return r.table }

// Table returns the layout for showing or saving: with its library's identity, and the basis of each value.
func (r Resolved) Table() layout.Table {
	table := r.table
	if r.library != nil {
		table.Identity = r.library.Identity()
	}
	table.Entries = make(map[string]layout.Entry, len(r.table.Entries))
	for name, entry := range r.table.Entries {
		entry.Basis = basisOf(entry)
		ofAnotherBuild := entry.Source == r.saved.source && r.saved.identity != table.Identity
		if ofAnotherBuild {
			entry.Basis = layout.Assumed
		}
		table.Entries[name] = entry
	}
	return table
}

// basisOf goes by the source of an entry that does not state its basis.
func basisOf(entry layout.Entry) layout.Basis {
	if entry.Basis != "" {
		return entry.Basis
	}
	switch entry.Source {
	case layout.FromRuntime, layout.FromDWARF, layout.FromHeaders, layout.Learned:
		return layout.Measured
	default:
		return layout.Assumed
	}
}

// basisOfSaved allows for learned files that state no basis. They also hold the values that the learner assumed.
func basisOfSaved(saved, derived layout.Entry) layout.Basis {
	repeatsAssumption := derived.Basis == layout.Assumed && saved.Offset == derived.Offset && saved.Size == derived.Size
	if saved.Basis == "" && saved.Source == layout.Learned && repeatsAssumption {
		return layout.Assumed
	}
	return basisOf(saved)
}

// Bound is a reader's layout, ready for its walks. F is the reader's generated list of fields.
type Bound[F any] struct {
	// Fields is nil while there is no layout.
	Fields   *F
	Resolved Resolved
	// Err says why no layout fits. It is nil if none has been looked for.
	Err error
}

// Bind resolves a layout, and gives it the reader's types.
func Bind[F any](sources *Sources, need Need, bindFields func(layout.Table) *F) Bound[F] {
	resolved, err := sources.Resolve(need)
	if err != nil {
		return Bound[F]{Resolved: resolved, Err: err}
	}
	return Bound[F]{Fields: bindFields(resolved.Entries()), Resolved: resolved}
}
