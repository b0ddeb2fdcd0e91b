package values

import (
	"debug/dwarf"
	"errors"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/pkg/target"
)

// object is a variable, or a part of one.
type object struct {
	// activation gives a meaning to the expressions in its type, such as the bounds of an array.
	*activation
	// declared is its type as it is written.
	declared *debuginfo.Entry
	storage  storage
	// bits is nil unless it is a bit field.
	bits         *bitField
	isLastMember bool
	// dimensions are nil unless it is an array of which some have been indexed. Its type is then that of an element.
	dimensions []dimension
}

// bitField counts from the lowest bit of the object's first byte.
type bitField struct{ offset, width int64 }

var errUnknownType = errors.New("the debug information does not describe its type")

func (a *activation) objectOf(variable *debuginfo.Entry) object {
	return object{activation: a, declared: variable.Type(), storage: a.storageOf(variable)}
}

// part gives another object of the same function.
func (o object) part(declared *debuginfo.Entry, place storage) object {
	return object{activation: o.activation, declared: declared, storage: place}
}

// kind gives the type without its typedefs and qualifiers. It is nil for void.
func (o object) kind() *debuginfo.Entry { return underlying(o.declared) }

// tag is 0 for void.
func (o object) tag() dwarf.Tag {
	switch kind := o.kind(); {
	case o.dimensions != nil:
		return dwarf.TagArrayType
	case kind == nil:
		return 0
	default:
		return kind.Tag
	}
}

func (o object) isStructure() bool {
	return o.dimensions == nil && o.kind() != nil && o.kind().IsStructure()
}

func (o object) isFortran() bool { return o.declared != nil && o.declared.Unit.IsFortran() }

// referent gives what a reference refers to, and any other object as it is. A pointer of Fortran's is a reference.
func (o object) referent() (object, error) {
	for range deepestType {
		isReference := o.tag() == dwarf.TagReferenceType || o.tag() == dwarf.TagRvalueReferenceType
		if !isReference && !o.isFortranPointer() {
			return o, nil
		}
		if address, err := o.word(); err == nil && address == 0 && !isReference {
			return o, errNotAssociated
		}
		var err error
		o, err = o.pointee()
		if err != nil {
			return o, err
		}
	}
	return o, debuginfo.ErrDamaged
}

func (o object) isFortranPointer() bool {
	if o.tag() != dwarf.TagPointerType || !o.isFortran() {
		return false
	}
	pointee := underlying(o.kind().Type())
	return pointee != nil && pointee.Tag != dwarf.TagSubroutineType
}

// pointee takes a pointer or a reference.
func (o object) pointee() (object, error) {
	kind := o.kind().Type()
	if first, _ := o.storage.first(); first.pointee != nil && first.err == nil {
		variable := o.instanceOf(first.pointee.variable)
		return o.part(kind, o.storageOf(variable).plus(first.pointee.offset)), nil
	}
	address, err := o.word()
	return o.part(kind, inMemory(address)), err
}

func (o object) word() (target.Address, error) {
	content, err := o.storage.read(o.img, arch.WordSize)
	return target.Address(numberOf(content)), err
}

// content reads a scalar. It gives a bit field as the bytes of its whole type.
func (o object) content() ([]byte, error) {
	size, err := o.size(0)
	if err != nil {
		return nil, err
	}
	if o.bits == nil {
		return o.storage.read(o.img, size)
	}
	const widest = 64
	if o.bits.width <= 0 || o.bits.width > widest || size > arch.WordSize {
		return nil, errWideOperand
	}
	raw, err := o.storage.read(o.img, (o.bits.offset+o.bits.width+7)/8)
	if err != nil {
		return nil, err
	}
	bits := numberOf(raw) >> o.bits.offset
	if len(raw) > arch.WordSize {
		bits |= uint64(raw[arch.WordSize]) << (widest - o.bits.offset)
	}
	if isSigned(o.kind()) {
		return bytesOf(uint64(signExtended(bits, o.bits.width)))[:size], nil
	}
	return bytesOf(truncated(bits, o.bits.width))[:size], nil
}

// integer reads a whole number, as a bound or an index is.
func (o object) integer() (int64, error) {
	o, err := o.referent()
	if err != nil {
		return 0, err
	}
	encoding := encodingOf(o.kind())
	isInteger := o.tag() == dwarf.TagBaseType && encoding != encodingFloat && encoding != encodingComplex
	if !isInteger && o.tag() != dwarf.TagEnumerationType {
		return 0, ErrorNotFound("an index must be a whole number")
	}
	content, err := o.content()
	if err != nil || !isSigned(o.kind()) {
		return int64(numberOf(content)), err
	}
	return signExtended(numberOf(content), 8*int64(min(len(content), arch.WordSize))), nil
}

func (o object) size(depth int) (int64, error) {
	if depth > deepestType {
		return 0, debuginfo.ErrDamaged
	}
	switch o.tag() {
	case 0:
		return 0, errUnknownType
	case dwarf.TagArrayType:
		return o.sizeOfArray(depth)
	case dwarf.TagStringType:
		return o.lengthOfString()
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType, dwarf.TagUnspecifiedType:
		return arch.WordSize, nil
	default:
	}
	kind := o.kind()
	if kind.IsDeclaration() && isStandardString(kind) {
		return standardStringSize, nil
	}
	if kind.IsDeclaration() && kind.IsStructure() {
		kind = definitionOf(kind)
	}
	if !kind.Has(dwarf.AttrByteSize) {
		return 0, errUnknownType
	}
	size, err := o.property(kind, dwarf.AttrByteSize)
	if err == nil && size <= 0 && !kind.IsStructure() {
		return 0, debuginfo.ErrDamaged
	}
	return size, err
}

// property gives an attribute of a type that may be a constant, an expression, or the value of a variable.
func (o object) property(owner *debuginfo.Entry, attribute dwarf.Attr) (int64, error) {
	if number, isConstant := owner.Number(attribute); isConstant {
		return number, nil
	}
	if variable := owner.Reference(attribute); variable != nil {
		return o.valueOfVariable(variable)
	}
	expression, err := owner.Expression(attribute, o.position)
	if err != nil {
		return 0, err
	}
	result, err := o.compute(expression, &o.storage)
	return int64(result.bits), err
}

func (a *activation) valueOfVariable(variable *debuginfo.Entry) (int64, error) {
	a.steps += stepsOfReference
	if variable == nil || a.steps > mostSteps {
		return 0, debuginfo.ErrDamaged
	}
	return a.objectOf(a.instanceOf(variable)).integer()
}

// instanceOf takes a variable that a type or an expression names. That may be the abstract one of a function which
// has been inlined or copied, while only this copy's has a location.
func (a *activation) instanceOf(variable *debuginfo.Entry) *debuginfo.Entry {
	if variable == nil || a.function == nil || variable.Has(dwarf.AttrLocation) {
		return variable
	}
	for _, scope := range debuginfo.ScopesAt(a.function, a.position) {
		for _, block := range scope.Blocks {
			for _, instance := range block.Children {
				if instance.IsVariable() && instance.Declaration() == variable {
					return instance
				}
			}
		}
	}
	return variable
}

// lengthOfString takes one of Fortran's.
func (o object) lengthOfString() (int64, error) {
	kind := o.kind()
	if !kind.Has(dwarf.AttrStringLength) && !kind.Has(dwarf.AttrByteSize) {
		return 0, errOptimizedOut
	}
	if !kind.Has(dwarf.AttrStringLength) {
		return o.property(kind, dwarf.AttrByteSize)
	}
	if variable := kind.Reference(dwarf.AttrStringLength); variable != nil {
		return o.valueOfVariable(variable)
	}
	// This gives the place of the length, and not its value.
	expression, err := kind.Expression(dwarf.AttrStringLength, o.position)
	if err != nil {
		return 0, err
	}
	size := int64(arch.WordSize)
	for _, attribute := range []dwarf.Attr{dwarf.AttrByteSize, dwarf.AttrStringLengthByteSize} {
		if given, found := kind.Number(attribute); found {
			size = given
		}
	}
	content, err := o.locate(expression, &o.storage).read(o.img, size)
	return int64(numberOf(content)), err
}
