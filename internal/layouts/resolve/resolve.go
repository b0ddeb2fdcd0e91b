// Package resolve finds the layout of a runtime in a target: it tries each
// source in turn and takes the first that passes the reader's checks.
package resolve

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Sources holds what is known before a target is seen. It is safe for concurrent use.
type Sources struct {
	// Given are the tables that the user named.
	Given []layout.Table
	// Store holds tables saved for exact builds. It may be empty.
	Store Store
	// NoBuiltIn leaves out the tables that come with rankscope.
	NoBuiltIn bool

	mu      sync.Mutex
	dwarf   map[dwarfKey]map[string]layout.Entry
	derived sync.Map
}

type dwarfKey struct {
	runtime string
	file    *elffile.File
}

// Need is a reader's request for its layout.
type Need struct {
	Runtime      string
	Declarations []layout.Declaration
	// Modules hold the runtime's code, its main library first. It may be empty.
	Modules []*image.Module
	// Derived is what the target itself shows. It completes every other source,
	// and what comes from the runtime's own table gives way only to the user's.
	Derived map[string]layout.Entry
	// DerivedIsExact tries Derived before DWARF, which can take long to load.
	DerivedIsExact bool
	// NoDWARF says that the declared names are not all those of the source.
	NoDWARF bool
	// BuiltIn gives the tables that come with the reader. It may be nil.
	BuiltIn func() []layout.Table
	// Check tests a table against the target.
	Check func(layout.Table) error
}

// Resolved is the outcome of a search.
type Resolved struct {
	// Refused explains each table of the user's that failed the checks.
	Refused []error

	table   layout.Table
	library *elffile.File
}

// Entries returns the layout without the library's identity, which can be slow to compute.
func (r Resolved) Entries() layout.Table { return r.table }

// Table returns the layout with its library's identity.
func (r Resolved) Table() layout.Table {
	if r.library != nil {
		r.table.Identity = r.library.Identity()
	}
	return r.table
}

// Resolve returns the first layout that passes the checks.
func (s *Sources) Resolve(need Need) (Resolved, error) {
	result := Resolved{table: layout.Table{Runtime: need.Runtime}}
	if len(need.Modules) > 0 {
		result.table.Library = need.Modules[0].Name()
		result.library, _ = need.Modules[0].File()
	}
	try := func(entries map[string]layout.Entry) error {
		table := result.table
		table.Entries = make(map[string]layout.Entry, len(need.Declarations))
		maps.Copy(table.Entries, need.Derived)
		for name, entry := range entries {
			if entry.Source == layout.FromFile || table.Entries[name].Source != layout.FromRuntime {
				table.Entries[name] = entry
			}
		}
		err := table.Validate(need.Declarations)
		if err == nil {
			err = need.Check(table)
		}
		if err == nil {
			result.table = table
		}
		return err
	}
	for _, given := range s.Given {
		if given.Runtime != need.Runtime {
			continue
		}
		err := unknownName(given, need.Declarations)
		if err == nil {
			err = try(given.WithSource(layout.FromFile).Entries)
		}
		if err == nil {
			result.Refused = nil
			return result, nil
		}
		result.Refused = append(result.Refused, fmt.Errorf("the given %s layout does not fit this build and was not used: %w", need.Runtime, err))
	}
	if need.DerivedIsExact && try(nil) == nil {
		return result, nil
	}
	if entries := s.fromDWARF(need); len(entries) > 0 && try(entries) == nil {
		return result, nil
	}
	derivedErr := try(nil)
	if derivedErr == nil {
		return result, nil
	}
	if result.library != nil {
		stored, err := s.Store.find(need.Runtime, result.library.Identity())
		if err == nil && stored.Entries != nil && try(stored.WithSource(layout.FromStore).Entries) == nil {
			return result, nil
		}
		derivedErr = errors.Join(derivedErr, err)
	}
	if need.BuiltIn != nil && !s.NoBuiltIn {
		for _, table := range need.BuiltIn() {
			if try(table.WithSource(layout.BuiltIn).Entries) == nil {
				return result, nil
			}
		}
	}
	return result, derivedErr
}

// Derive calls derive once for each file, for entries that depend on its code alone.
func (s *Sources) Derive(runtime string, module *image.Module, derive func() map[string]layout.Entry) map[string]layout.Entry {
	file, _ := module.File()
	once, _ := s.derived.LoadOrStore(dwarfKey{runtime, file}, sync.OnceValue(derive))
	return once.(func() map[string]layout.Entry)()
}

// unknownName catches a misspelt entry, which would otherwise be passed over in silence.
func unknownName(table layout.Table, declarations []layout.Declaration) error {
	unknown := maps.Clone(table.Entries)
	for _, d := range declarations {
		delete(unknown, d.Name)
	}
	if len(unknown) > 0 {
		return fmt.Errorf("it has an entry %q that the reader does not know", slices.Min(slices.Collect(maps.Keys(unknown))))
	}
	return nil
}

func (s *Sources) fromDWARF(need Need) map[string]layout.Entry {
	entries := map[string]layout.Entry{}
	for _, module := range need.Modules {
		file, err := module.File()
		if err != nil || need.NoDWARF {
			continue
		}
		key := dwarfKey{need.Runtime, file}
		s.mu.Lock()
		if s.dwarf == nil {
			s.dwarf = map[dwarfKey]map[string]layout.Entry{}
		}
		if s.dwarf[key] == nil {
			s.dwarf[key] = FromDWARF(file, need.Declarations)
		}
		maps.Copy(entries, s.dwarf[key])
		s.mu.Unlock()
	}
	return entries
}

// FromDWARF returns the declared entries that a file's debug information has.
func FromDWARF(file *elffile.File, declarations []layout.Declaration) map[string]layout.Entry {
	entries := map[string]layout.Entry{}
	for _, d := range declarations {
		if d.Kind != layout.Structure && d.Kind != layout.Member {
			continue
		}
		if offset, size, ok := file.Member(d.Split()); ok {
			entries[d.Name] = layout.Entry{Offset: offset, Size: size, Source: layout.FromDWARF}
		}
	}
	return entries
}
