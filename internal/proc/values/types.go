package values

import (
	"debug/dwarf"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// deepestType bounds chains of types, which damage can make circular.
const deepestType = 32

// The DW_ATE encodings of base types.
const (
	encodingBoolean      = 0x02
	encodingComplex      = 0x03
	encodingFloat        = 0x04
	encodingSigned       = 0x05
	encodingSignedChar   = 0x06
	encodingUnsigned     = 0x07
	encodingUnsignedChar = 0x08
	encodingUTF          = 0x10
)

func encodingOf(kind *debuginfo.Entry) int64 {
	encoding, _ := kind.Number(dwarf.AttrEncoding)
	return encoding
}

func isSigned(kind *debuginfo.Entry) bool {
	if kind != nil && kind.Tag == dwarf.TagEnumerationType && kind.Type() != nil {
		kind = underlying(kind.Type())
	}
	encoding := encodingOf(kind)
	return encoding == encodingSigned || encoding == encodingSignedChar
}

// underlying strips typedefs and qualifiers. It gives nil for void.
func underlying(kind *debuginfo.Entry) *debuginfo.Entry {
	for step := 0; kind != nil && step < deepestType; step++ {
		switch kind.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagAtomicType, dwarf.TagRestrictType:
			kind = kind.Type()
		default:
			return kind
		}
	}
	return nil
}

// definitionOf finds the members of a structure that its unit only declares. It gives nil unless all units agree on
// its size, since C lets two files use one name for different structures.
func definitionOf(declared *debuginfo.Entry) *debuginfo.Entry {
	var found *debuginfo.Entry
	for _, other := range declared.Unit.Tree().Named(declared.Name()) {
		if !other.IsStructure() || !slices.Equal(other.Path(), declared.Path()) {
			continue
		}
		size, _ := other.Number(dwarf.AttrByteSize)
		firstSize, _ := found.Number(dwarf.AttrByteSize)
		if found != nil && (size != firstSize || len(dataMembers(other)) != len(dataMembers(found))) {
			return nil
		}
		found = other
	}
	return found
}

// isCharacter does not hold for the types that are meant as small numbers.
func isCharacter(kind *debuginfo.Entry) bool {
	base := underlying(kind)
	size, _ := base.Number(dwarf.AttrByteSize)
	encoding := encodingOf(base)
	isOfText := encoding == encodingSignedChar || encoding == encodingUnsignedChar || encoding == encodingUTF
	if !isOfText || size != 1 || base.Tag != dwarf.TagBaseType {
		return false
	}
	for ; kind != base; kind = kind.Type() {
		if strings.HasSuffix(kind.Name(), "int8_t") {
			return false
		}
	}
	return true
}

// typeName is for a person, and not always as the language would write it.
func typeName(kind *debuginfo.Entry, depth int) string {
	const longestName = 120
	if kind == nil || depth > deepestType {
		return "void"
	}
	if name := kind.Name(); name != "" {
		return keywordOf(kind) + cutText(kind.QualifiedName(), longestName)
	}
	inner := typeName(kind.Type(), depth+1)
	switch kind.Tag {
	case dwarf.TagPointerType:
		return strings.Replace(inner+" *", "* *", "**", 1)
	case dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return inner + " &"
	case dwarf.TagArrayType:
		return inner + extentsText(kind)
	case dwarf.TagSubroutineType:
		return "function"
	case dwarf.TagStringType:
		return "character"
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
		return "unnamed type"
	default:
		return inner
	}
}

func keywordOf(kind *debuginfo.Entry) string {
	switch {
	case kind.Unit.IsFortran():
		return ""
	case kind.Tag == dwarf.TagStructType:
		return "struct "
	case kind.Tag == dwarf.TagUnionType:
		return "union "
	case kind.Tag == dwarf.TagEnumerationType:
		return "enum "
	default:
		return ""
	}
}

// extentsText leaves out the bounds that only a running program has.
func extentsText(array *debuginfo.Entry) string {
	if array.Unit.IsFortran() {
		return " array"
	}
	var text strings.Builder
	for _, dimension := range array.Children {
		count, isCounted := dimension.Number(dwarf.AttrCount)
		if last, isBounded := dimension.Number(dwarf.AttrUpperBound); isBounded {
			count = last + 1
			isCounted = true
		}
		text.WriteString("[")
		if isCounted {
			text.WriteString(strconv.FormatInt(count, 10))
		}
		text.WriteString("]")
	}
	return text.String()
}

func cutText(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
