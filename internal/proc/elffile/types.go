package elffile

import (
	"debug/dwarf"
	"strings"
)

// Member finds a member of a C structure by a dotted path, and gives the whole
// structure for an empty one. It reads the entries directly, because
// dwarf.Data.Type fails on a structure if any member's type is new to it.
func (f *File) Member(typeName, path string) (offset, size int64, ok bool) {
	d := f.debug()
	if d == nil {
		return 0, 0, false
	}
	d.Lock()
	defer d.Unlock()
	if d.structures == nil {
		d.indexStructures()
	}
	position, ok := d.structures[typeName]
	if !ok {
		return 0, 0, false
	}
	current := d.underlying(d.entryAt(position))
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		step, member := d.findMember(current, name, 0)
		if member == nil {
			return 0, 0, false
		}
		offset, current = offset+step, d.underlying(d.referenced(member, dwarf.AttrType))
	}
	size, ok = d.sizeOf(current, 0)
	return offset, size, ok
}

// indexStructures records each complete structure under its tag and its typedefs.
func (d *debugInfo) indexStructures() {
	d.structures = map[string]dwarf.Offset{}
	reader := d.data.Reader()
	for {
		entry, _ := reader.Next()
		if entry == nil {
			return
		}
		if entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagPartialUnit {
			continue
		}
		reader.SkipChildren()
		name := text(entry, dwarf.AttrName)
		if _, known := d.structures[name]; known || name == "" {
			continue
		}
		if entry.Tag == dwarf.TagTypedef {
			entry = d.underlying(entry)
		}
		if entry != nil && (entry.Tag == dwarf.TagStructType || entry.Tag == dwarf.TagUnionType) && entry.Children {
			d.structures[name] = entry.Offset
		}
	}
}

// underlying strips typedefs and qualifiers.
func (d *debugInfo) underlying(entry *dwarf.Entry) *dwarf.Entry {
	for range maxIndirections {
		if entry == nil {
			break
		}
		switch entry.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagAtomicType, dwarf.TagRestrictType:
			entry = d.referenced(entry, dwarf.AttrType)
		default:
			return entry
		}
	}
	return nil
}

// findMember also looks inside anonymous structures and unions.
func (d *debugInfo) findMember(structure *dwarf.Entry, name string, depth int) (int64, *dwarf.Entry) {
	if structure == nil || depth > maxIndirections {
		return 0, nil
	}
	for _, member := range d.children(structure) {
		offset, constant := number(member, dwarf.AttrDataMemberLoc)
		if member.Tag != dwarf.TagMember || !constant && structure.Tag != dwarf.TagUnionType {
			continue
		}
		switch text(member, dwarf.AttrName) {
		case name:
			return offset, member
		case "":
			if inner, found := d.findMember(d.underlying(d.referenced(member, dwarf.AttrType)), name, depth+1); found != nil {
				return offset + inner, found
			}
		}
	}
	return 0, nil
}

func (d *debugInfo) sizeOf(entry *dwarf.Entry, depth int) (int64, bool) {
	if entry == nil || depth > maxIndirections {
		return 0, false
	}
	if size, ok := number(entry, dwarf.AttrByteSize); ok {
		return size, true
	}
	if entry.Tag == dwarf.TagPointerType {
		return 8, true
	}
	if entry.Tag != dwarf.TagArrayType {
		return 0, false
	}
	size, ok := d.sizeOf(d.underlying(d.referenced(entry, dwarf.AttrType)), depth+1)
	for _, dimension := range d.children(entry) {
		count, _ := number(dimension, dwarf.AttrCount)
		if last, bounded := number(dimension, dwarf.AttrUpperBound); bounded {
			count = last + 1
		}
		size *= count
	}
	return size, ok
}
