package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/loclist"
)

// ErrDamaged is the error for debug information that contradicts its format.
var ErrDamaged = errors.New("its debug information is damaged")

// sections are those that debug/dwarf does not give. Each is read on its first call.
type sections struct {
	info, lists, oldLists, addresses func() []byte
}

func newSections(section func(name string) []byte) sections {
	lazy := func(name string) func() []byte { return sync.OnceValue(func() []byte { return section(name) }) }
	return sections{
		info:      lazy(".debug_info"),
		lists:     lazy(".debug_loclists"),
		oldLists:  lazy(".debug_loc"),
		addresses: lazy(".debug_addr"),
	}
}

// Expression is a program for DWARF's stack machine.
type Expression struct {
	// Code is empty if there is no location.
	Code []byte
	// Unit is the one whose tables the code refers to.
	Unit *Unit
	// IsFromList says that the compiler has given it for just this part of the function.
	IsFromList bool
}

// Expression gives an attribute that is one. Of a location list, it gives the one that holds at an address.
func (e *Entry) Expression(attribute dwarf.Attr, address uint64) (Expression, error) {
	field, owner := e.field(attribute)
	if field == nil {
		return Expression{}, nil
	}
	expression := Expression{Unit: owner.Unit}
	if code, isSingle := field.Val.([]byte); isSingle {
		expression.Code = code
		return expression, nil
	}
	var err error
	expression.IsFromList = true
	expression.Code, err = owner.Unit.findInList(field, address)
	return expression, err
}

func (u *Unit) findInList(field *dwarf.Field, address uint64) (code []byte, err error) {
	// Delve's readers trust their input.
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
	}()
	const addressSize = 8
	sections := &u.tree.sections
	var reader loclist.Reader
	if u.hasNewForms() {
		reader = loclist.NewDwarf5Reader(sections.lists())
	} else {
		reader = loclist.NewDwarf2Reader(sections.oldLists(), addressSize)
	}
	offset, found := u.offsetOfList(field)
	if !found {
		return nil, ErrDamaged
	}
	base, _ := u.header.Val(dwarf.AttrLowpc).(uint64)
	entry, err := reader.Find(offset, 0, base, address, u.addresses())
	if err != nil {
		return nil, ErrDamaged
	}
	if entry == nil {
		return nil, nil
	}
	return entry.Instr, nil
}

func (u *Unit) offsetOfList(field *dwarf.Field) (int, bool) {
	switch value := field.Val.(type) {
	case int64:
		return int(value), true
	case uint64:
		// This is an index into the unit's table of offsets.
		const offsetSize = 4
		base := uint64(u.number(dwarf.AttrLoclistsBase))
		table := u.tree.sections.lists()[base:]
		return int(base) + int(binary.LittleEndian.Uint32(table[offsetSize*value:])), true
	default:
		return 0, false
	}
}

func (u *Unit) addresses() *godwarf.DebugAddr {
	return godwarf.ParseAddr(u.tree.sections.addresses()).GetSubsection(uint64(u.number(dwarf.AttrAddrBase)))
}

// Address takes an index into the unit's table of addresses. It may panic on damage.
func (u *Unit) Address(index uint64) (uint64, error) { return u.addresses().Get(index) }
