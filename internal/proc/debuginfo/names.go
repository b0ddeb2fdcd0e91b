package debuginfo

import (
	"debug/dwarf"
	"strings"
)

// Named lists the variables, functions and structures that have a name, in any case of letters. It leaves out
// what lies inside a function, and the declarations of functions and structures.
func (t *Tree) Named(name string) []*Entry {
	var entries []*Entry
	for _, offset := range t.names()[strings.ToLower(name)] {
		if entry := t.EntryAt(offset); entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// indexNames keeps no entries, so that a large program costs little memory.
func (t *Tree) indexNames() map[string][]dwarf.Offset {
	t.lock.Lock()
	defer t.lock.Unlock()
	names := map[string][]dwarf.Offset{}
	reader := t.data.Reader()
	for {
		raw := NextEntry(reader)
		if raw == nil {
			return names
		}
		switch raw.Tag {
		case dwarf.TagCompileUnit, dwarf.TagPartialUnit, dwarf.TagNamespace, dwarf.TagModule, dwarf.TagCommonDwarfBlock:
			continue
		default:
			reader.SkipChildren()
		}
		if isIndexed(raw) {
			name := strings.ToLower(t.nameOf(raw))
			names[name] = append(names[name], raw.Offset)
		}
	}
}

func isIndexed(raw *dwarf.Entry) bool {
	switch raw.Tag {
	case dwarf.TagVariable, dwarf.TagConstant:
		return true
	case dwarf.TagSubprogram, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		return raw.Val(dwarf.AttrDeclaration) == nil
	default:
		return false
	}
}

// nameOf loads no unit.
func (t *Tree) nameOf(raw *dwarf.Entry) string {
	for step := 0; raw != nil && step < mostIndirections; step++ {
		if name, found := raw.Val(dwarf.AttrName).(string); found {
			return name
		}
		offset, found := raw.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !found {
			offset, found = raw.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		if !found {
			break
		}
		reader := t.data.Reader()
		reader.Seek(offset)
		raw, _ = reader.Next()
	}
	return ""
}
