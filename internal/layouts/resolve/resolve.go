// Package resolve finds the layout of a runtime in a target: it tries each source
// in turn and takes the first that passes the reader's checks.
package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// Sources holds what is known before a target is seen. It is safe for concurrent use.
type Sources struct {
	// Given are the tables that the user named.
	Given []layout.Table
	// Store holds tables saved for exact builds. It may be empty.
	Store Store
	// NoBuiltIn leaves out the tables that come with rankscope.
	NoBuiltIn bool

	dwarf, derived fileCache
}

// Need is a reader's request for its layout.
type Need struct {
	Runtime      string
	Declarations []layout.Declaration
	// Modules hold the runtime's code, its main library first. It may be empty.
	Modules []*image.Module
	// Derived is what the reader has worked out itself. It completes every other source,
	// and what comes from the runtime's own table gives way only to the user's.
	Derived map[string]layout.Entry
	// DerivedIsExact tries Derived before DWARF, which can take long to load.
	DerivedIsExact bool
	// MeasuredIsCertain refuses any other source that contradicts a measured value of Derived.
	MeasuredIsCertain bool
	// NoDWARF says that the declared names are not all those of the source.
	NoDWARF bool
	// BuiltIn gives the tables that come with the reader. It may be nil.
	BuiltIn func() []layout.Table
	// Check tests a table against the target. It is nil if values can be checked only as they are read.
	Check func(layout.Table) error
}

// Resolve returns the first layout that passes the checks. If none does, the
// error says what is wrong with the derived one.
func (s *Sources) Resolve(need Need) (Resolved, error) {
	search := newSearch(need)
	if search.tryGiven(s.Given) {
		return search.result, nil
	}
	if need.DerivedIsExact && search.try(nil) == nil {
		return search.result, nil
	}
	fromDWARF := s.fromDWARF(need)
	if len(fromDWARF) > 0 && search.try(fromDWARF) == nil {
		return search.result, nil
	}
	derivedErr := search.try(nil)
	if derivedErr == nil {
		return search.result, nil
	}
	stored, storeErr := search.tryStored(s.Store)
	if stored || !s.NoBuiltIn && search.tryBuiltIn() {
		return search.result, nil
	}
	return search.result, errors.Join(derivedErr, storeErr)
}

// search is the state of one call of Resolve.
type search struct {
	need   Need
	result Resolved
}

func newSearch(need Need) *search {
	s := &search{need: need}
	s.result.table.Runtime = need.Runtime
	if len(need.Modules) > 0 {
		s.result.table.Library = need.Modules[0].Name()
		s.result.table.Arch = need.Modules[0].Arch()
		s.result.library, _ = need.Modules[0].File()
	}
	return s
}

// try completes some entries with the derived ones, and keeps the table if it passes the checks.
func (s *search) try(entries map[string]layout.Entry) error {
	table := s.result.table
	table.Entries = make(map[string]layout.Entry, len(s.need.Declarations))
	maps.Copy(table.Entries, s.need.Derived)
	for name, entry := range entries {
		if entry.Source == layout.FromFile || table.Entries[name].Source != layout.FromRuntime {
			table.Entries[name] = entry
		}
	}
	if err := s.check(table); err != nil {
		return err
	}
	s.result.table = table
	return nil
}

func (s *search) check(table layout.Table) error {
	if err := table.Validate(s.need.Declarations); err != nil {
		return err
	}
	if s.need.MeasuredIsCertain {
		if err := s.checkAgainstMeasured(table); err != nil {
			return err
		}
	}
	if s.need.Check == nil {
		return nil
	}
	return s.need.Check(table)
}

func (s *search) checkAgainstMeasured(table layout.Table) error {
	for _, d := range s.need.Declarations {
		measured, entry := s.need.Derived[d.Name], table.Entries[d.Name]
		if basisOf(measured) != layout.Measured {
			continue
		}
		switch {
		case entry.Offset != measured.Offset:
			return fmt.Errorf("the library has %s at offset %d, not %d", d.Name, measured.Offset, entry.Offset)
		case entry.Size != measured.Size:
			return fmt.Errorf("the library gives %s %d bytes, not %d", d.Name, measured.Size, entry.Size)
		case entry.Value != measured.Value:
			return fmt.Errorf("the library gives %s the value %d, not %d", d.Name, measured.Value, entry.Value)
		}
	}
	return nil
}

// tryGiven notes why each of the user's tables fails, unless one of them passes.
func (s *search) tryGiven(tables []layout.Table) bool {
	var refused []error
	for _, table := range tables {
		if table.Runtime != s.need.Runtime {
			continue
		}
		err := checkNames(table, s.need.Declarations)
		if err == nil {
			err = s.trySaved(table, layout.FromFile)
		}
		if err == nil {
			return true
		}
		refused = append(refused,
			fmt.Errorf("the given %s layout does not fit this build and was not used: %w", table.Runtime, err))
	}
	s.result.Refused = refused
	return false
}

// tryStored gives an error only for a store that cannot be read.
func (s *search) tryStored(store Store) (bool, error) {
	// The identity of a library without a build id is a hash of all its code.
	if s.result.library == nil || store.isMissing() {
		return false, nil
	}
	table, err := store.find(s.need.Runtime, s.result.library.Identity())
	if err != nil || table.Entries == nil {
		return false, err
	}
	return s.trySaved(table, layout.FromStore) == nil, nil
}

func (s *search) tryBuiltIn() bool {
	if s.need.BuiltIn == nil {
		return false
	}
	for _, table := range s.need.BuiltIn() {
		if s.trySaved(table, layout.BuiltIn) == nil {
			return true
		}
	}
	return false
}

// trySaved tries a table that was made earlier, and perhaps for another build.
func (s *search) trySaved(table layout.Table, source layout.Source) error {
	// Without a library there is nothing to compare with.
	if wanted := s.result.table.Arch; wanted != "" && ArchOf(table) != wanted {
		return fmt.Errorf("it is for %s, and the process is of %s", ArchOf(table), wanted)
	}
	entries := make(map[string]layout.Entry, len(table.Entries))
	for name, entry := range table.Entries {
		entry.Basis = basisOfSaved(entry, s.need.Derived[name])
		entry.Source = source
		entries[name] = entry
	}
	if err := s.try(entries); err != nil {
		return err
	}
	s.result.saved = origin{source: source, identity: table.Identity}
	return nil
}

// ArchOf gives a table's processor. The first release, whose tables name none, read only x86-64.
func ArchOf(table layout.Table) target.Arch { return cmp.Or(table.Arch, target.AMD64) }

// checkNames catches a misspelt entry, which would otherwise be passed over in silence.
func checkNames(table layout.Table, declarations []layout.Declaration) error {
	unknown := maps.Clone(table.Entries)
	for _, d := range declarations {
		delete(unknown, d.Name)
	}
	if len(unknown) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(unknown)))
		return fmt.Errorf("it has an entry %q that the reader does not know", first)
	}
	return nil
}
