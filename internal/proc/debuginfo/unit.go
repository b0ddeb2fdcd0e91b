package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// Tree gives the file's.
func (u *Unit) Tree() *Tree { return u.tree }

// File is the source file, as the compiler was given it.
func (u *Unit) File() string {
	name, _ := u.header.Val(dwarf.AttrName).(string)
	return name
}

// IsFortran reports whether the unit is written in it.
func (u *Unit) IsFortran() bool {
	const f77, f90, f95, f03, f08, f18, f23 = 0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d, 0x41
	switch u.number(dwarf.AttrLanguage) {
	case f77, f90, f95, f03, f08, f18, f23:
		return true
	default:
		return false
	}
}

// IsByGCC reports whether one of GCC's compilers has made the unit.
func (u *Unit) IsByGCC() bool {
	producer, _ := u.header.Val(dwarf.AttrProducer).(string)
	return strings.HasPrefix(producer, "GNU ")
}

// IsSameName compares as the unit's language does.
func (u *Unit) IsSameName(a, b string) bool {
	return a == b || strings.EqualFold(a, b) && u.IsFortran()
}

// EntryAt takes an offset from the start of the unit's header, as expressions have. It may give nil.
func (u *Unit) EntryAt(offset uint64) *Entry {
	const oldHeaderSize, newHeaderSize = 11, 12
	start := u.header.Offset - oldHeaderSize
	if u.hasNewForms() {
		start = u.header.Offset - newHeaderSize
	}
	return u.tree.EntryAt(start + dwarf.Offset(offset))
}

// hasNewForms reports whether the unit is of DWARF 5, which debug/dwarf does not tell.
func (u *Unit) hasNewForms() bool {
	// Before DWARF 5 the version's low byte lies so far before the first entry. Since then, its high byte does.
	const distance = 7
	info := u.tree.sections.info()
	at := int(u.header.Offset) - distance
	return at >= 0 && at < len(info) && info[at] == 0
}

func (u *Unit) number(attribute dwarf.Attr) int64 {
	number, _ := u.header.Val(attribute).(int64)
	return number
}

// Functions gives a new list of those that have code.
func (u *Unit) Functions() []*Entry { return slices.Clone(u.content().functions) }
