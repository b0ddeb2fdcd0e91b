package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// Entry is one node of the tree. It has the attributes of its abstract origin and of its declaration too.
// The methods that read attributes take nil, which has none.
type Entry struct {
	Tag      dwarf.Tag
	Parent   *Entry
	Children []*Entry
	Unit     *Unit

	raw    *dwarf.Entry
	ranges [][2]uint64
}

// Origin gives the entry that this one is an instance or the definition of, or nil.
func (e *Entry) Origin() *Entry {
	for _, attribute := range []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		if offset, found := e.raw.Val(attribute).(dwarf.Offset); found {
			return e.Unit.tree.EntryAt(offset)
		}
	}
	return nil
}

// Declaration gives the last in the chain of origins, which stands where the source has it.
func (e *Entry) Declaration() *Entry {
	for range mostIndirections {
		origin := e.Origin()
		if origin == nil || origin.Parent == nil {
			break
		}
		e = origin
	}
	return e
}

// field also gives the entry that has the attribute. Both are nil if none has.
func (e *Entry) field(attribute dwarf.Attr) (*dwarf.Field, *Entry) {
	for step := 0; e != nil && step < mostIndirections; step++ {
		if field := e.raw.AttrField(attribute); field != nil {
			return field, e
		}
		e = e.Origin()
	}
	return nil, nil
}

func valueOf[T string | int64 | uint64 | bool | []byte | dwarf.Offset](e *Entry, attribute dwarf.Attr) (T, bool) {
	var value T
	field, _ := e.field(attribute)
	if field == nil {
		return value, false
	}
	value, fits := field.Val.(T)
	return value, fits
}

// Has reports whether the entry has an attribute in any form.
func (e *Entry) Has(attribute dwarf.Attr) bool {
	field, _ := e.field(attribute)
	return field != nil
}

// Text gives an attribute that is a string, or "".
func (e *Entry) Text(attribute dwarf.Attr) string {
	text, _ := valueOf[string](e, attribute)
	return text
}

// Name is empty for an entry that has none.
func (e *Entry) Name() string { return e.Text(dwarf.AttrName) }

// LinkageName is the name by which the linker knows the entry.
func (e *Entry) LinkageName() string {
	const attrMIPSLinkageName dwarf.Attr = 0x2007
	for _, attribute := range []dwarf.Attr{dwarf.AttrLinkageName, attrMIPSLinkageName} {
		if name := e.Text(attribute); name != "" {
			return name
		}
	}
	return e.Name()
}

// Number gives an attribute that is a constant.
func (e *Entry) Number(attribute dwarf.Attr) (int64, bool) {
	field, _ := e.field(attribute)
	// Before DWARF 4, debug/dwarf takes the offset of a member for that of a list.
	if field == nil || field.Class != dwarf.ClassConstant && attribute != dwarf.AttrDataMemberLoc {
		return 0, false
	}
	number, fits := field.Val.(int64)
	return number, fits
}

// Bytes gives an attribute that is a block of data, or nil.
func (e *Entry) Bytes(attribute dwarf.Attr) []byte {
	block, _ := valueOf[[]byte](e, attribute)
	return block
}

// Flag gives an attribute that is one.
func (e *Entry) Flag(attribute dwarf.Attr) bool {
	isSet, _ := valueOf[bool](e, attribute)
	return isSet
}

// Reference follows an attribute that points at another entry. It may give nil.
func (e *Entry) Reference(attribute dwarf.Attr) *Entry {
	offset, found := valueOf[dwarf.Offset](e, attribute)
	if !found {
		return nil
	}
	return e.Unit.tree.EntryAt(offset)
}

// Type is nil for void, and for a type that is described in another file.
func (e *Entry) Type() *Entry { return e.Reference(dwarf.AttrType) }

// IsDeclaration reports whether the entry only says that something is defined elsewhere.
func (e *Entry) IsDeclaration() bool {
	isSet, _ := e.raw.Val(dwarf.AttrDeclaration).(bool)
	isInstance := e.raw.Val(dwarf.AttrAbstractOrigin) != nil && e.raw.Val(dwarf.AttrLocation) == nil
	if isInstance && e.Tag == dwarf.TagVariable {
		return e.Flag(dwarf.AttrDeclaration)
	}
	return isSet
}

// IsFunction also holds for an inlined one.
func (e *Entry) IsFunction() bool {
	return e.Tag == dwarf.TagSubprogram || e.Tag == dwarf.TagInlinedSubroutine
}

// IsStructure also holds for a class and a union.
func (e *Entry) IsStructure() bool {
	return e.Tag == dwarf.TagStructType || e.Tag == dwarf.TagClassType || e.Tag == dwarf.TagUnionType
}

// IsVariable also holds for a parameter and a named constant.
func (e *Entry) IsVariable() bool {
	return e.Tag == dwarf.TagVariable || e.Tag == dwarf.TagFormalParameter || e.Tag == dwarf.TagConstant
}

// Start gives the address at which a function is entered, or 0 if it has no code.
func (e *Entry) Start() uint64 {
	if len(e.ranges) == 0 {
		return 0
	}
	return e.ranges[0][0]
}

// Path lists the named namespaces, modules, classes and functions around the entry, and then its own name.
func (e *Entry) Path() []string {
	path := []string{e.Name()}
	scope := e.Declaration().Parent
	for step := 0; scope != nil && step < mostIndirections; step++ {
		// An inline namespace, such as std::__cxx11, is not written.
		if scope.qualifies() && scope.Name() != "" && !scope.Flag(dwarf.AttrExportSymbols) {
			path = append(path, scope.Name())
		}
		scope = scope.Declaration().Parent
	}
	slices.Reverse(path)
	return path
}

func (e *Entry) qualifies() bool {
	return e.Tag == dwarf.TagNamespace || e.Tag == dwarf.TagModule || e.IsStructure() || e.IsFunction()
}

// QualifiedName is the path, as C++ writes it.
func (e *Entry) QualifiedName() string { return strings.Join(e.Path(), "::") }
