package elffile

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/loclist"
	"github.com/go-delve/delve/pkg/dwarf/op"
)

// Local is a variable of a function.
type Local struct {
	Name string
	// Size is at least 1.
	Size int64
	// Location is a DWARF expression that needs no frame base.
	Location []byte
}

// Locals lists the variables that have a location at an address of the code, also those of inlined functions.
func (f *File) Locals(address uint64) (locals []Local) {
	f.withUnitAt(address, func(d *debugInfo, u *unit) { locals = d.localsAt(u, address) })
	return locals
}

func (d *debugInfo) localsAt(u *unit, address uint64) []Local {
	for _, function := range slices.Backward(u.functions) {
		if function.contains(address) && function.entry.Tag == dwarf.TagSubprogram {
			scope := localScope{debugInfo: d, unit: u, address: address}
			scope.frameBase, _ = function.entry.Val(dwarf.AttrFrameBase).([]byte)
			return scope.localsBelow(function.entry, 0)
		}
	}
	return nil
}

// localScope is one place in a function.
type localScope struct {
	*debugInfo
	unit      *unit
	address   uint64
	frameBase []byte
}

func (s localScope) localsBelow(parent *dwarf.Entry, depth int) []Local {
	var locals []Local
	for _, entry := range s.children(parent) {
		isBlock := entry.Tag == dwarf.TagLexDwarfBlock || entry.Tag == dwarf.TagInlinedSubroutine
		switch {
		case entry.Tag == dwarf.TagVariable, entry.Tag == dwarf.TagFormalParameter:
			if local := s.describe(entry); local.Name != "" && local.Location != nil {
				locals = append(locals, local)
			}
		case isBlock && depth < maxIndirections && s.isWithin(entry):
			locals = append(locals, s.localsBelow(entry, depth+1)...)
		}
	}
	return locals
}

func (s localScope) isWithin(block *dwarf.Entry) bool {
	return slices.ContainsFunc(s.rangesOf(block), func(r addressRange) bool { return r.contains(s.address) })
}

func (s localScope) describe(variable *dwarf.Entry) Local {
	local := Local{Size: 1, Location: s.withoutFrameBase(s.location(variable))}
	if origin := s.origin(variable); origin != nil {
		variable = origin
	}
	local.Name = textAttribute(variable, dwarf.AttrName)
	offset, _ := variable.Val(dwarf.AttrType).(dwarf.Offset)
	kind, err := s.data.Type(offset)
	if err == nil {
		local.Size = max(kind.Size(), 1)
	}
	return local
}

// location gives nil if a variable has none here.
func (s localScope) location(variable *dwarf.Entry) []byte {
	switch location := variable.Val(dwarf.AttrLocation).(type) {
	case []byte:
		return location
	case int64:
		return s.locationInList(uint64(location))
	case uint64:
		// This is an index into the unit's table of offsets.
		const offsetSize = 4
		base, _ := numberAttribute(s.unit.entry, dwarf.AttrLoclistsBase)
		lists := s.locationLists().lists
		at := uint64(base) + offsetSize*location
		if at >= uint64(len(lists)) || len(lists[at:]) < offsetSize {
			return nil
		}
		return s.locationInList(uint64(base) + uint64(binary.LittleEndian.Uint32(lists[at:])))
	default:
		return nil
	}
}

func (s localScope) locationInList(offset uint64) (expression []byte) {
	// Delve's readers trust their input.
	defer func() {
		if recover() != nil {
			expression = nil
		}
	}()
	const addressSize = 8
	sections := s.locationLists()
	var reader loclist.Reader = loclist.NewDwarf2Reader(sections.oldLists, addressSize)
	if s.unit.hasNewForms() {
		reader = loclist.NewDwarf5Reader(sections.lists)
	}
	base, _ := s.unit.entry.Val(dwarf.AttrLowpc).(uint64)
	addressBase, _ := numberAttribute(s.unit.entry, dwarf.AttrAddrBase)
	addresses := godwarf.ParseAddr(sections.addresses).GetSubsection(uint64(addressBase))
	entry, err := reader.Find(int(offset), 0, base, s.address, addresses)
	if err != nil || entry == nil {
		return nil
	}
	return entry.Instr
}

// hasNewForms reports whether a unit is of DWARF 5, whose table of files is the first to have an entry 0.
func (u *unit) hasNewForms() bool { return len(u.files) > 0 && u.files[0] != nil }

// withoutFrameBase rewrites an expression that starts from the frame base. gcc's is the CFA, and clang's a register.
func (s localScope) withoutFrameBase(expression []byte) []byte {
	if len(expression) == 0 || op.Opcode(expression[0]) != op.DW_OP_fbreg {
		return expression
	}
	if len(s.frameBase) != 1 {
		return nil
	}
	base := op.Opcode(s.frameBase[0])
	if base >= op.DW_OP_reg0 && base <= op.DW_OP_reg31 {
		return slices.Concat([]byte{byte(op.DW_OP_breg0 + base - op.DW_OP_reg0)}, expression[1:])
	}
	// The offset is a number of variable length, whose last byte has no top bit.
	end := 2 + slices.IndexFunc(expression[1:], func(b byte) bool { return b < 0x80 })
	pushBoth := []byte{byte(base), byte(op.DW_OP_consts)}
	return slices.Concat(pushBoth, expression[1:end], []byte{byte(op.DW_OP_plus)}, expression[end:])
}

// locationSections are .debug_loclists, .debug_loc and .debug_addr.
type locationSections struct {
	lists, oldLists, addresses []byte
}

func (d *debugInfo) locationLists() *locationSections {
	if d.locations == nil {
		d.locations = &locationSections{
			lists:     sectionData(d.source.Section(".debug_loclists")),
			oldLists:  sectionData(d.source.Section(".debug_loc")),
			addresses: sectionData(d.source.Section(".debug_addr")),
		}
	}
	return d.locations
}
