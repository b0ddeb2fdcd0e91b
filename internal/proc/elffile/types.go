package elffile

import (
	"debug/dwarf"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// Member finds a member of a C structure by a dotted path, and gives the whole
// structure for an empty one. It reads the entries directly, because
// dwarf.Data.Type fails on a structure if any member's type is new to it.
func (f *File) Member(typeName, path string) (offset, size int64, ok bool) {
	d := f.debugInfo()
	if d == nil {
		return 0, 0, false
	}
	d.Lock()
	defer d.Unlock()
	if d.structures == nil {
		d.structures = d.indexStructures()
	}
	position, ok := d.structures[typeName]
	if !ok {
		return 0, 0, false
	}
	current := d.underlying(d.entryAt(position))
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		memberOffset, member := d.findMember(current, name, 0)
		if member == nil {
			return 0, 0, false
		}
		offset += memberOffset
		current = d.typeOf(member)
	}
	size, ok = d.sizeOf(current, 0)
	return offset, size, ok
}

// indexStructures records each complete structure under its tag and its typedefs.
func (d *debugInfo) indexStructures() map[string]dwarf.Offset {
	structures := map[string]dwarf.Offset{}
	reader := d.data.Reader()
	for {
		entry := debuginfo.NextEntry(reader)
		if entry == nil {
			return structures
		}
		if entry.Tag == dwarf.TagCompileUnit || entry.Tag == dwarf.TagPartialUnit {
			continue
		}
		reader.SkipChildren()
		name := textAttribute(entry, dwarf.AttrName)
		if _, known := structures[name]; known || name == "" {
			continue
		}
		if entry.Tag == dwarf.TagTypedef {
			entry = d.underlying(entry)
		}
		if isCompleteStructure(entry) {
			structures[name] = entry.Offset
		}
	}
}

func isCompleteStructure(entry *dwarf.Entry) bool {
	return entry != nil && entry.Children && (entry.Tag == dwarf.TagStructType || entry.Tag == dwarf.TagUnionType)
}

// typeOf gives the underlying type of a member, or of an array's elements.
func (d *debugInfo) typeOf(entry *dwarf.Entry) *dwarf.Entry {
	return d.underlying(d.referenced(entry, dwarf.AttrType))
}

// underlying strips typedefs and qualifiers.
func (d *debugInfo) underlying(entry *dwarf.Entry) *dwarf.Entry {
	for range maxIndirections {
		if entry == nil {
			return nil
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

// findMember gives a member's offset and entry, or nil. It also looks inside anonymous structures and unions.
func (d *debugInfo) findMember(structure *dwarf.Entry, name string, depth int) (int64, *dwarf.Entry) {
	if structure == nil || depth > maxIndirections {
		return 0, nil
	}
	for _, member := range d.children(structure) {
		offset, hasOffset := numberAttribute(member, dwarf.AttrDataMemberLoc)
		placed := hasOffset || structure.Tag == dwarf.TagUnionType
		if member.Tag != dwarf.TagMember || !placed {
			continue
		}
		switch textAttribute(member, dwarf.AttrName) {
		case name:
			return offset, member
		case "":
			if innerOffset, inner := d.findMember(d.typeOf(member), name, depth+1); inner != nil {
				return offset + innerOffset, inner
			}
		}
	}
	return 0, nil
}

func (d *debugInfo) sizeOf(entry *dwarf.Entry, depth int) (int64, bool) {
	if entry == nil || depth > maxIndirections {
		return 0, false
	}
	if size, ok := numberAttribute(entry, dwarf.AttrByteSize); ok {
		return size, true
	}
	switch entry.Tag {
	case dwarf.TagPointerType:
		return arch.WordSize, true
	case dwarf.TagArrayType:
		size, ok := d.sizeOf(d.typeOf(entry), depth+1)
		for _, dimension := range d.children(entry) {
			size *= elementCount(dimension)
		}
		return size, ok
	default:
		return 0, false
	}
}

// elementCount is 0 for a flexible array.
func elementCount(dimension *dwarf.Entry) int64 {
	if last, bounded := numberAttribute(dimension, dwarf.AttrUpperBound); bounded {
		return last + 1
	}
	count, _ := numberAttribute(dimension, dwarf.AttrCount)
	return count
}
