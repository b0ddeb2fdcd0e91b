package values

import (
	"debug/dwarf"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// dataMembers lists a structure's base classes, and the members that each of its objects has.
func dataMembers(structure *debuginfo.Entry) []*debuginfo.Entry {
	return slices.DeleteFunc(slices.Clone(structure.Children), func(child *debuginfo.Entry) bool {
		return child.Tag != dwarf.TagInheritance && (child.Tag != dwarf.TagMember || child.IsDeclaration())
	})
}

// definition gives the entry that has the members of a structure.
func (o object) definition() (*debuginfo.Entry, error) {
	kind := o.kind()
	if kind.IsDeclaration() {
		kind = definitionOf(kind)
	}
	if kind == nil {
		return nil, errUnknownType
	}
	return kind, nil
}

// memberAt takes one of the structure's data members.
func (o object) memberAt(member *debuginfo.Entry) object {
	part := o.part(member.Type(), o.storageOfMember(member))
	siblings := dataMembers(member.Parent)
	part.isLastMember = member == siblings[len(siblings)-1]
	width, isBitField := member.Number(dwarf.AttrBitSize)
	if !isBitField {
		return part
	}
	offset, _ := member.Number(dwarf.AttrDataBitOffset)
	// Before DWARF 5, the offset counts from the top of a unit of storage.
	if fromTop, isOld := member.Number(dwarf.AttrBitOffset); isOld {
		size, isGiven := member.Number(dwarf.AttrByteSize)
		if !isGiven {
			size, _ = part.size(0)
		}
		offset = 8*size - fromTop - width
	}
	part.storage = part.storage.plus(offset >> 3)
	part.bits = &bitField{offset: offset & 7, width: width}
	return part
}

func (o object) storageOfMember(member *debuginfo.Entry) storage {
	offset, isConstant := member.Number(dwarf.AttrDataMemberLoc)
	if isConstant || !member.Has(dwarf.AttrDataMemberLoc) {
		return o.storage.plus(offset)
	}
	// The place of a virtual base class depends on the object.
	start, err := o.storage.address()
	if err != nil {
		return missing(err)
	}
	expression, err := member.Expression(dwarf.AttrDataMemberLoc, o.position)
	if err != nil {
		return missing(err)
	}
	address, err := o.compute(expression, nil, operand{bits: uint64(start)})
	if err != nil {
		return missing(err)
	}
	return o.storage.plus(int64(address.bits - uint64(start)))
}

// findMember also looks into base classes and unnamed members. It takes any object.
func (o object) findMember(name string, depth int) (object, bool) {
	o.steps++
	if !o.isStructure() || depth > deepestType || o.steps > mostSteps {
		return object{}, false
	}
	structure, err := o.definition()
	if err != nil {
		return object{}, false
	}
	members := dataMembers(structure)
	for _, member := range members {
		if structure.Unit.IsSameName(member.Name(), name) {
			return o.memberAt(member), true
		}
	}
	if static, found := o.findStaticMember(structure, name); found {
		return static, true
	}
	// Base classes come first in the list, and the members of an unnamed union hide theirs.
	for _, member := range slices.Backward(members) {
		if !isTransparent(member) {
			continue
		}
		inner, err := o.memberAt(member).referent()
		if err != nil {
			inner.storage = missing(err)
		}
		if part, found := inner.findMember(name, depth+1); found {
			return part, true
		}
	}
	return object{}, false
}

// isTransparent reports whether the members of a member count as those of its structure.
func isTransparent(member *debuginfo.Entry) bool {
	name := member.Name()
	if !member.Unit.IsFortran() {
		return name == ""
	}
	// gfortran names the part of an extended type after its parent, and wraps a polymorphic variable.
	return name == "" || name == "_data" || member == member.Parent.Children[0] && name == member.Type().Name()
}

func (o object) findStaticMember(structure *debuginfo.Entry, name string) (object, bool) {
	for _, child := range structure.Children {
		isStatic := child.Tag == dwarf.TagVariable || child.Tag == dwarf.TagMember
		if isStatic && child.Name() == name {
			return o.declaredVariable(child), true
		}
	}
	return object{}, false
}

// path follows members, and is for the inside of the standard library.
func (o object) path(names ...string) (object, bool) {
	for _, name := range names {
		var found bool
		o, found = o.findMember(name, 0)
		if !found {
			return object{}, false
		}
	}
	return o, true
}
