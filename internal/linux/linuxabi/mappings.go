package linuxabi

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// VDSO is the path given to the library that the kernel maps into every process.
const VDSO = "[vdso]"

// DeletedSuffix is what the kernel appends to the path of a removed file.
const DeletedSuffix = " (deleted)"

// Mapping is a range of memory that shows part of a file.
type Mapping struct {
	Start, End target.Address
	Offset     uint64
	Path       string
	FileKey    string
	// MayHoldCode is false only where the mapping is known not to be executable.
	MayHoldCode bool
}

// Modules groups mappings, sorted by address, into loaded files. The one that
// holds entry, the program's entry point, comes first.
func Modules(mappings []Mapping, entry target.Address) []target.Module {
	var modules []target.Module
	for i := 0; i < len(mappings); {
		first := mappings[i]
		module := target.Module{
			Path: strings.TrimSuffix(first.Path, DeletedSuffix), Start: first.Start, End: first.End, FileKey: first.FileKey,
		}
		hasCode := first.MayHoldCode
		for i++; i < len(mappings) && continues(first, mappings[i-1], mappings[i]); i++ {
			module.End = mappings[i].End
			hasCode = hasCode || mappings[i].MayHoldCode
		}
		switch {
		case first.Offset != 0 || !hasCode:
		case module.Start <= entry && entry < module.End:
			modules = slices.Insert(modules, 0, module)
		default:
			modules = append(modules, module)
		}
	}
	return modules
}

// continues reports whether next belongs to the same load of a file as first.
// Some linkers pack several segments into the file's first page, so offset 0
// alone does not mark a new load.
func continues(first, previous, next Mapping) bool {
	if next.Path != first.Path {
		return false
	}
	const smallSegment = 2 * 4096
	return next.Offset != 0 || previous.Offset == 0 && previous.End-previous.Start <= smallSegment
}
