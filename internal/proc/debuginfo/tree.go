// Package debuginfo gives a file's DWARF as a tree, in which variables, their types and their locations are found.
// It reads no process. Addresses are the file's own.
//
// The types of debug/dwarf and of Delve are not used: they lack Fortran's arrays and strings, and C++'s classes.
package debuginfo

import (
	"debug/dwarf"
	"slices"
	"sort"
	"sync"
)

// mostIndirections bounds chains of references, which damage can make circular.
const mostIndirections = 32

// Tree loads each compilation unit when it is first needed. It is safe for concurrent use.
type Tree struct {
	// lock guards data, which debug/dwarf does not promise to be safe for concurrent use.
	lock sync.Locker
	data *dwarf.Data

	// Each of these loads its part on the first call.
	units    func() []*Unit
	names    func() map[string][]dwarf.Offset
	sections sections
}

// New takes the lock that all other users of data hold, and a function that gives the content of a section.
func New(data *dwarf.Data, lock sync.Locker, section func(name string) []byte) *Tree {
	t := &Tree{lock: lock, data: data, sections: newSections(section)}
	t.units = sync.OnceValue(t.listUnits)
	t.names = sync.OnceValue(t.indexNames)
	return t
}

// Unit is what was compiled from one source file.
type Unit struct {
	tree   *Tree
	header *dwarf.Entry
	ranges [][2]uint64
	// content loads the entries on its first call.
	content func() *unitContent
}

// unitContent does not change once it is loaded.
type unitContent struct {
	// entries are in the order of their offsets.
	entries []*Entry
	// functions are those that have code.
	functions []*Entry
}

func (t *Tree) listUnits() []*Unit {
	t.lock.Lock()
	defer t.lock.Unlock()
	var units []*Unit
	reader := t.data.Reader()
	for {
		header := NextEntry(reader)
		if header == nil {
			return units
		}
		u := &Unit{tree: t, header: header, ranges: t.rangesOf(header)}
		u.content = sync.OnceValue(u.load)
		units = append(units, u)
		reader.SkipChildren()
	}
}

// rangesOf leaves out code that the linker has dropped, to which it gives the address 0 or 1.
func (t *Tree) rangesOf(entry *dwarf.Entry) [][2]uint64 {
	ranges, _ := t.data.Ranges(entry)
	return slices.DeleteFunc(ranges, func(r [2]uint64) bool { return r[0] <= 1 })
}

func covers(ranges [][2]uint64, address uint64) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}

func (u *Unit) load() *unitContent {
	u.tree.lock.Lock()
	defer u.tree.lock.Unlock()
	content := &unitContent{}
	reader := u.tree.data.Reader()
	reader.Seek(u.header.Offset)
	var parent *Entry
	for {
		raw, _ := reader.Next()
		if raw == nil {
			return content
		}
		isEndOfChildren := raw.Tag == 0
		switch {
		case isEndOfChildren && parent != nil:
			parent = parent.Parent
		case raw.Children:
			parent = content.add(u, raw, parent)
		default:
			content.add(u, raw, parent)
		}
		if parent == nil {
			return content
		}
	}
}

func (c *unitContent) add(u *Unit, raw *dwarf.Entry, parent *Entry) *Entry {
	entry := &Entry{Tag: raw.Tag, Parent: parent, Unit: u, raw: raw}
	c.entries = append(c.entries, entry)
	if parent != nil {
		parent.Children = append(parent.Children, entry)
	} else if entry.Tag != dwarf.TagPartialUnit {
		// Even in damaged data, nothing but a unit lacks a parent.
		entry.Tag = dwarf.TagCompileUnit
	}
	if entry.IsFunction() || entry.Tag == dwarf.TagLexDwarfBlock {
		entry.ranges = u.tree.rangesOf(raw)
	}
	if entry.Tag == dwarf.TagSubprogram && len(entry.ranges) > 0 {
		c.functions = append(c.functions, entry)
	}
	return entry
}

// EntryAt takes an offset in .debug_info. It gives nil if no entry starts there.
func (t *Tree) EntryAt(offset dwarf.Offset) *Entry {
	units := t.units()
	after := sort.Search(len(units), func(i int) bool { return units[i].header.Offset > offset })
	if after == 0 {
		return nil
	}
	entries := units[after-1].content().entries
	i := sort.Search(len(entries), func(i int) bool { return entries[i].raw.Offset >= offset })
	if i == len(entries) || entries[i].raw.Offset != offset {
		return nil
	}
	return entries[i]
}

// FunctionAt gives the function that holds the code at an address, or nil. That is never an inlined one.
func (t *Tree) FunctionAt(address uint64) *Entry {
	for _, u := range t.units() {
		if !covers(u.ranges, address) {
			continue
		}
		for _, function := range slices.Backward(u.content().functions) {
			if covers(function.ranges, address) {
				return function
			}
		}
	}
	return nil
}
