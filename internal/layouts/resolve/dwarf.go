package resolve

import (
	"maps"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/layout"
)

// fromDWARF gathers what the debug information of all the runtime's modules says.
func (s *Sources) fromDWARF(need Need) map[string]layout.Entry {
	if need.NoDWARF {
		return nil
	}
	entries := map[string]layout.Entry{}
	for _, module := range need.Modules {
		file, err := module.File()
		if err != nil {
			continue
		}
		read := func() map[string]layout.Entry { return FromDWARF(file, need.Declarations) }
		maps.Copy(entries, s.dwarf.get(need.Runtime, module, read))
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
		offset, size, ok := file.Member(d.Split())
		if ok {
			entries[d.Name] = layout.Entry{Offset: offset, Size: size, Source: layout.FromDWARF, Basis: layout.Measured}
		}
	}
	return entries
}
