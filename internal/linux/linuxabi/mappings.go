package linuxabi

import (
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// VDSO is the path given to the library that the kernel maps into every process.
const VDSO = "[vdso]"

// DeletedSuffix is what the kernel appends to the path of a removed file.
const DeletedSuffix = " (deleted)"

// Device tells one mounted file system from another.
type Device struct{ Major, Minor uint64 }

// String is the form of /proc/PID/mountinfo.
func (d Device) String() string {
	return strconv.FormatUint(d.Major, 10) + ":" + strconv.FormatUint(d.Minor, 10)
}

// Mapping is a range of memory that shows part of a file.
type Mapping struct {
	Start, End target.Address
	Offset     uint64
	Path       string
	FileKey    string
	// Device is zero if unknown.
	Device Device
	// MayHoldCode is false only where the mapping is known not to be executable.
	MayHoldCode bool
}

// InsertMapping keeps a list sorted by address.
func InsertMapping(sorted []Mapping, mapping Mapping) []Mapping {
	after := sort.Search(len(sorted), func(i int) bool { return sorted[i].Start > mapping.Start })
	return slices.Insert(sorted, after, mapping)
}

// Modules groups mappings, sorted by address, into loaded files. The one that
// holds the program's entry point comes first.
func Modules(mappings []Mapping, auxv Auxv) []target.Module {
	const usualSegments = 4
	var modules []target.Module
	modules = slices.Grow(modules, len(mappings)/usualSegments)
	for len(mappings) > 0 {
		load := firstLoad(mappings, auxv.Page())
		mappings = mappings[len(load):]
		if !isModule(load) {
			continue
		}
		module := target.Module{
			Path:    strings.TrimSuffix(load[0].Path, DeletedSuffix),
			Start:   load[0].Start,
			End:     load[len(load)-1].End,
			FileKey: load[0].FileKey,
		}
		if module.Start <= auxv.Entry && auxv.Entry < module.End {
			modules = slices.Insert(modules, 0, module)
		} else {
			modules = append(modules, module)
		}
	}
	return modules
}

// firstLoad returns the mappings at the start of a list that belong to one load of one file.
func firstLoad(mappings []Mapping, pageSize target.Address) []Mapping {
	count := 1
	for count < len(mappings) && continuesLoad(mappings[count-1], mappings[count], pageSize) {
		count++
	}
	return mappings[:count]
}

// continuesLoad reports whether two neighbours belong to the same load of a file.
// Some linkers pack several segments into the file's first page, so offset 0
// alone does not mark a new load.
func continuesLoad(previous, next Mapping, pageSize target.Address) bool {
	if next.Path != previous.Path {
		return false
	}
	smallSegment := 2 * pageSize
	sharesFirstPage := previous.Offset == 0 && previous.End-previous.Start <= smallSegment
	return next.Offset != 0 || sharesFirstPage
}

// isModule tells a program or library from a mapped file of data.
func isModule(load []Mapping) bool {
	return load[0].Offset == 0 && slices.ContainsFunc(load, func(mapping Mapping) bool { return mapping.MayHoldCode })
}
