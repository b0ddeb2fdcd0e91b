package elffile

import (
	"cmp"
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

// Locate returns the source position of an address: inlined functions from the
// innermost out, then the function that holds the code. It returns nil without
// debug information.
func (f *File) Locate(address uint64) (locations []Location) {
	f.withUnitAt(address, func(d *debugInfo, u *unit) { locations = d.locate(u, address) })
	return locations
}

func (d *debugInfo) locate(u *unit, address uint64) []Location {
	var locations []Location
	here := u.lineAt(address)
	for _, function := range slices.Backward(u.functions) {
		if !function.contains(address) {
			continue
		}
		here.Function = d.functionName(u, function.entry)
		locations = append(locations, here)
		if function.entry.Tag == dwarf.TagSubprogram {
			return locations
		}
		here = u.callSite(function.entry)
	}
	return append(locations, here)
}

// DeclarationLine returns the line at which the function that starts at an
// address is written. Its first instruction may belong to a later one.
func (f *File) DeclarationLine(address uint64) (file string, line int) {
	f.withUnitAt(address, func(_ *debugInfo, u *unit) {
		if i := slices.IndexFunc(u.rows, func(row lineRow) bool { return row.low == address }); i >= 0 {
			file, line = u.sourcePath(u.rows[i].file), u.rows[i].line
		}
	})
	return file, line
}

// EndOfPrologue gives the end of the first line of the function that starts at an address. In code that is not
// optimized, that line stores the arguments.
func (f *File) EndOfPrologue(start uint64) (end uint64) {
	f.withUnitAt(start, func(_ *debugInfo, u *unit) {
		if i := slices.IndexFunc(u.rows, func(row lineRow) bool { return row.low == start }); i >= 0 {
			end = u.rows[i].high
		}
	})
	return end
}

func (u *unit) lineAt(address uint64) Location {
	for _, row := range u.rows {
		if row.contains(address) {
			return Location{File: u.sourcePath(row.file), Line: row.line}
		}
	}
	return Location{}
}

func (u *unit) callSite(inlined *dwarf.Entry) Location {
	line, _ := numberAttribute(inlined, dwarf.AttrCallLine)
	site := Location{Line: int(line)}
	file, ok := numberAttribute(inlined, dwarf.AttrCallFile)
	if ok && file >= 0 && file < int64(len(u.files)) {
		site.File = u.sourcePath(u.files[file])
	}
	return site
}

func (u *unit) sourcePath(file *dwarf.LineFile) string {
	if file == nil {
		return ""
	}
	folder := textAttribute(u.entry, dwarf.AttrCompDir)
	mainFile := textAttribute(u.entry, dwarf.AttrName)
	// In DWARF 5, debug/dwarf puts the folder even before an absolute name, as
	// clang gives to the unit's own file.
	if path.IsAbs(mainFile) && file.Name == path.Join(folder, mainFile) {
		return mainFile
	}
	if !path.IsAbs(file.Name) && path.IsAbs(folder) {
		return path.Join(folder, file.Name)
	}
	return file.Name
}

// functionName prefers a linkage name, which may stand only in the function's abstract origin or declaration.
func (d *debugInfo) functionName(u *unit, entry *dwarf.Entry) string {
	var scope, plainName string
	for step := 0; entry != nil && step < maxIndirections; step++ {
		if isProgram, _ := entry.Val(dwarf.AttrMainSubprogram).(bool); isProgram {
			// A Fortran program's linkage name is always MAIN__.
			return textAttribute(entry, dwarf.AttrName)
		}
		if linkageName := textAttribute(entry, dwarf.AttrLinkageName); linkageName != "" {
			return linkageName
		}
		if plainName == "" {
			plainName = textAttribute(entry, dwarf.AttrName)
		}
		scope = cmp.Or(scope, u.scopes[entry.Offset])
		entry = d.origin(entry)
	}
	return scope + plainName
}

func (d *debugInfo) origin(entry *dwarf.Entry) *dwarf.Entry {
	if abstract := d.referenced(entry, dwarf.AttrAbstractOrigin); abstract != nil {
		return abstract
	}
	return d.referenced(entry, dwarf.AttrSpecification)
}
