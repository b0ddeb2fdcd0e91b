package values

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// absence is the state of a pointer or an allocatable variable of Fortran that has no target. Of the variable itself
// that is the value, while its parts are not found.
type absence string

func (a absence) Error() string { return string(a) }

const (
	errNotAllocated  absence = "not allocated"
	errNotAssociated absence = "not associated"
)

// dimension is one of an array's.
type dimension struct {
	first int64
	// count is known only if it is bounded. If it is not, whyUnbounded may say that it should have been.
	count        int64
	isBounded    bool
	whyUnbounded error
	// mayBeLonger marks the way in which C programs declare a member of any length: with one element, or none.
	mayBeLonger bool
	// stride is in bytes.
	stride int64
}

// asArray works out the dimensions of an array, the one that varies slowest first.
func (o object) asArray(depth int) (object, error) {
	if o.dimensions != nil {
		return o, nil
	}
	kind := o.kind()
	data, err := o.dataOfArray()
	if err != nil {
		return object{}, err
	}
	array := o.part(kind.Type(), data)
	stride, err := o.strideOfElements(array, depth)
	if err != nil {
		return object{}, err
	}
	ranges := slices.Clone(kind.Children)
	if !o.isFortran() {
		slices.Reverse(ranges)
	}
	// The ranges now start with the one that varies fastest.
	var strideErr error
	for _, bounds := range ranges {
		if bounds.Tag != dwarf.TagSubrangeType {
			return object{}, errors.New("an array of assumed rank cannot be read")
		}
		d, err := o.dimensionOf(bounds, stride, strideErr)
		if err != nil {
			return object{}, err
		}
		array.dimensions = slices.Insert(array.dimensions, 0, d)
		stride = d.stride * d.count
		strideErr = d.errorOfCount()
	}
	if array.dimensions == nil {
		return object{}, debuginfo.ErrDamaged
	}
	return array, nil
}

// dataOfArray follows the descriptor of one that has it.
func (o object) dataOfArray() (storage, error) {
	kind := o.kind()
	conditions := map[dwarf.Attr]absence{dwarf.AttrAllocated: errNotAllocated, dwarf.AttrAssociated: errNotAssociated}
	for attribute, absent := range conditions {
		if !kind.Has(attribute) {
			continue
		}
		isPresent, err := o.property(kind, attribute)
		if err != nil {
			return storage{}, err
		}
		if isPresent == 0 {
			return storage{}, absent
		}
	}
	if !kind.Has(dwarf.AttrDataLocation) {
		return o.storage, nil
	}
	expression, err := kind.Expression(dwarf.AttrDataLocation, o.position)
	return o.locate(expression, &o.storage), err
}

func (o object) strideOfElements(element object, depth int) (int64, error) {
	if o.kind().Has(dwarf.AttrStride) {
		return o.property(o.kind(), dwarf.AttrStride)
	}
	return element.size(depth + 1)
}

// dimensionOf takes the stride that follows from the dimensions that vary faster, or the reason why none does.
func (o object) dimensionOf(bounds *debuginfo.Entry, stride int64, strideErr error) (dimension, error) {
	d := dimension{stride: stride}
	if bounds.Has(dwarf.AttrStride) {
		d.stride, strideErr = o.property(bounds, dwarf.AttrStride)
	}
	if strideErr != nil {
		return dimension{}, strideErr
	}
	if o.isFortran() {
		d.first = 1
	}
	if bounds.Has(dwarf.AttrLowerBound) {
		first, err := o.property(bounds, dwarf.AttrLowerBound)
		if err != nil {
			return dimension{}, err
		}
		d.first = first
	}
	switch {
	case bounds.Has(dwarf.AttrCount):
		d.count, d.whyUnbounded = o.property(bounds, dwarf.AttrCount)
	case bounds.Has(dwarf.AttrUpperBound):
		d.count, d.whyUnbounded = o.property(bounds, dwarf.AttrUpperBound)
		d.count += 1 - d.first
	default:
		return d, nil
	}
	d.count = max(d.count, 0)
	d.isBounded = d.whyUnbounded == nil
	d.mayBeLonger = o.isLastMember && d.count <= 1 && !o.isFortran()
	return d, nil
}

var errNoLength = errors.New("the length of the array is not known. Give an index")

func (d dimension) errorOfCount() error {
	switch {
	case d.isBounded:
		return nil
	case errors.Is(d.whyUnbounded, errOptimizedOut):
		return failure{state: OptimizedOut, reason: "only its length, so an index may work"}
	case d.whyUnbounded != nil:
		return d.whyUnbounded
	default:
		return errNoLength
	}
}

func (o object) sizeOfArray(depth int) (int64, error) {
	array, err := o.asArray(depth)
	if err != nil {
		return 0, err
	}
	slowest := array.dimensions[0]
	return slowest.stride * slowest.count, slowest.errorOfCount()
}

// at takes an array whose dimensions are known. The position counts from 0 along the slowest.
func (o object) at(position int64) object {
	element := o.part(o.declared, o.storage.plus(position*o.dimensions[0].stride))
	if len(o.dimensions) > 1 {
		element.dimensions = o.dimensions[1:]
	}
	return element
}

// element is at for an index of the source.
func (o object) element(index int64) (object, error) {
	d := o.dimensions[0]
	isOpen := !d.isBounded || d.mayBeLonger
	switch {
	case index >= d.first && (isOpen || index-d.first < d.count):
		return o.at(index - d.first), nil
	case !d.isBounded:
		return object{}, ErrorNotFound(fmt.Sprintf("the first index is %d", d.first))
	case d.count == 0:
		return object{}, ErrorNotFound("it has no elements")
	default:
		return object{}, ErrorNotFound(fmt.Sprintf("the index must be from %d to %d", d.first, d.first+d.count-1))
	}
}
