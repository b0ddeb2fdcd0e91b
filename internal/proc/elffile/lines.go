package elffile

import (
	"debug/dwarf"
	"path"
	"slices"
)

// Location is a place in the source. Function is a linkage name where the
// compiler recorded one. Any field may be zero.
type Location struct {
	Function, File string
	Line           int
}

type unitRange struct {
	low, high uint64
	unit      *unit
}

// unit is a compilation unit, whose tables are read on first use.
type unit struct {
	entry     *dwarf.Entry
	loaded    bool
	files     []*dwarf.LineFile
	rows      []lineRow
	functions []functionRange
}

type lineRow struct {
	low, high uint64
	file      *dwarf.LineFile
	line      int
}

type functionRange struct {
	low, high uint64
	entry     *dwarf.Entry
}

// Locate returns the source position of an address: inlined functions from the
// innermost out, then the function that holds the code. It returns nil without
// debug information.
func (f *File) Locate(address uint64) []Location {
	d := f.debug()
	if d == nil {
		return nil
	}
	d.Lock()
	defer d.Unlock()
	u := d.unitAt(address)
	if u == nil {
		return nil
	}
	var here Location
	for _, row := range u.rows {
		if row.low <= address && address < row.high {
			here.File, here.Line = u.path(row.file), row.line
			break
		}
	}
	var locations []Location
	for _, function := range slices.Backward(u.functions) {
		if address < function.low || address >= function.high {
			continue
		}
		here.Function = d.functionName(function.entry)
		locations = append(locations, here)
		if function.entry.Tag == dwarf.TagSubprogram {
			return locations
		}
		here = u.callSite(function.entry)
	}
	return append(locations, here)
}

// DeclarationLine returns the line at which the function that starts at an address is
// written. Its first instruction may belong to a later one.
func (f *File) DeclarationLine(address uint64) (file string, line int) {
	d := f.debug()
	if d == nil {
		return "", 0
	}
	d.Lock()
	defer d.Unlock()
	if u := d.unitAt(address); u != nil {
		if i := slices.IndexFunc(u.rows, func(row lineRow) bool { return row.low == address }); i >= 0 {
			return u.path(u.rows[i].file), u.rows[i].line
		}
	}
	return "", 0
}

func (u *unit) callSite(inlined *dwarf.Entry) Location {
	line, _ := number(inlined, dwarf.AttrCallLine)
	site := Location{Line: int(line)}
	if file, ok := number(inlined, dwarf.AttrCallFile); ok && file >= 0 && file < int64(len(u.files)) {
		site.File = u.path(u.files[file])
	}
	return site
}

func (u *unit) path(file *dwarf.LineFile) string {
	if file == nil {
		return ""
	}
	dir, main := text(u.entry, dwarf.AttrCompDir), text(u.entry, dwarf.AttrName)
	// In DWARF 5, debug/dwarf puts the folder even before an absolute name, as
	// clang gives to the unit's own file.
	if path.IsAbs(main) && file.Name == path.Join(dir, main) {
		return main
	}
	if !path.IsAbs(file.Name) && path.IsAbs(dir) {
		return path.Join(dir, file.Name)
	}
	return file.Name
}

// unitAt does not use .debug_aranges, which clang leaves out.
func (d *debugInfo) unitAt(address uint64) *unit {
	if d.unitRanges == nil {
		d.unitRanges = []unitRange{}
		reader := d.data.Reader()
		for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
			ranges, _ := d.data.Ranges(entry)
			u := &unit{entry: entry}
			for _, r := range ranges {
				if !discarded(r[0]) {
					d.unitRanges = append(d.unitRanges, unitRange{r[0], r[1], u})
				}
			}
			reader.SkipChildren()
		}
	}
	for _, r := range d.unitRanges {
		if r.low <= address && address < r.high {
			if !r.unit.loaded {
				r.unit.loaded = true
				d.loadRows(r.unit)
				d.loadFunctions(r.unit)
			}
			return r.unit
		}
	}
	return nil
}

// discarded recognises the address that linkers give to code that they dropped.
func discarded(low uint64) bool { return low <= 1 }

// loadRows walks the whole table, because LineReader.SeekPC misses addresses
// when sequences are out of order.
func (d *debugInfo) loadRows(u *unit) {
	reader, err := d.data.LineReader(u.entry)
	if err != nil || reader == nil {
		return
	}
	previous, dropped := dwarf.LineEntry{EndSequence: true}, false
	for row := previous; reader.Next(&row) == nil; previous = row {
		if previous.EndSequence {
			dropped = discarded(row.Address)
		} else if !dropped && row.Address >= previous.Address {
			u.rows = append(u.rows, lineRow{previous.Address, row.Address, previous.File, previous.Line})
		}
	}
	u.files = reader.Files()
}

// loadFunctions lists functions in the order of the tree, so an inlined one
// follows the one that holds it.
func (d *debugInfo) loadFunctions(u *unit) {
	reader := d.data.Reader()
	reader.Seek(u.entry.Offset)
	for depth := 0; ; {
		entry, _ := reader.Next()
		if entry == nil {
			return
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			ranges, _ := d.data.Ranges(entry)
			for _, r := range ranges {
				if !discarded(r[0]) {
					u.functions = append(u.functions, functionRange{r[0], r[1], entry})
				}
			}
		}
		if entry.Children {
			depth++
		} else if entry.Tag == 0 {
			depth--
		}
		if depth <= 0 {
			return
		}
	}
}

func (d *debugInfo) functionName(entry *dwarf.Entry) string {
	var name string
	for range maxIndirections {
		if main, _ := entry.Val(dwarf.AttrMainSubprogram).(bool); main {
			// A Fortran program's linkage name is always MAIN__.
			return text(entry, dwarf.AttrName)
		}
		if linkage := text(entry, dwarf.AttrLinkageName); linkage != "" {
			return linkage
		}
		if name == "" {
			name = text(entry, dwarf.AttrName)
		}
		next := d.referenced(entry, dwarf.AttrAbstractOrigin)
		if next == nil {
			next = d.referenced(entry, dwarf.AttrSpecification)
		}
		if entry = next; entry == nil {
			break
		}
	}
	return name
}
