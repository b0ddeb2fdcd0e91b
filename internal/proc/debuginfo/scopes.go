package debuginfo

import (
	"debug/dwarf"
	"slices"
)

// Scope is what one function of the source has at a place in its code.
type Scope struct {
	// Function may be an inlined one.
	Function *Entry
	// Blocks are those around the place, the innermost first. The function is the last.
	Blocks []*Entry
}

// ScopesAt takes a function that has code at an address. The scopes of those that are inlined there come first,
// from the innermost out.
func ScopesAt(function *Entry, address uint64) []Scope {
	var scopes []Scope
	for block := function; block != nil; block = innerBlockAt(block, address) {
		if block.IsFunction() {
			scopes = append(scopes, Scope{Function: block})
		}
		scope := &scopes[len(scopes)-1]
		scope.Blocks = slices.Insert(scope.Blocks, 0, block)
	}
	slices.Reverse(scopes)
	return scopes
}

func innerBlockAt(block *Entry, address uint64) *Entry {
	for _, child := range block.Children {
		if child.Tag != dwarf.TagSubprogram && covers(child.ranges, address) {
			return child
		}
		// A block without addresses of its own may still hold some that have them.
		isGroup := child.Tag == dwarf.TagLexDwarfBlock && len(child.ranges) == 0
		if isGroup && innerBlockAt(child, address) != nil {
			return child
		}
	}
	return nil
}

// Variables lists the named ones of the scope, those of inner blocks first. One may hide another of its name.
func (s Scope) Variables() []*Entry {
	var variables []*Entry
	for _, block := range s.Blocks {
		for _, entry := range block.Declared() {
			if entry.IsVariable() && entry.Name() != "" && !entry.IsDeclaration() {
				variables = append(variables, entry)
			}
		}
	}
	return variables
}

// Declared lists the children of a block. It adds those that only its abstract origin has, because no code is left of
// them, and the members of Fortran's common blocks.
func (e *Entry) Declared() []*Entry {
	var declared []*Entry
	instantiated := map[*Entry]bool{}
	for _, child := range e.Children {
		instantiated[child.Declaration()] = true
		declared = appendWithMembers(declared, child)
	}
	offset, isInstance := e.raw.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
	if !isInstance {
		return declared
	}
	origin := e.Unit.tree.EntryAt(offset)
	if origin == nil {
		return declared
	}
	for _, child := range origin.Children {
		if !instantiated[child.Declaration()] {
			declared = appendWithMembers(declared, child)
		}
	}
	return declared
}

func appendWithMembers(entries []*Entry, entry *Entry) []*Entry {
	isGroup := entry.Tag == dwarf.TagCommonDwarfBlock || entry.Tag == tagGNUParameterPack
	if isGroup {
		return append(entries, entry.Children...)
	}
	return append(entries, entry)
}

const tagGNUParameterPack dwarf.Tag = 0x4108
