package values

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/expression"
)

// Resolver gives the value of an index that is a variable.
type Resolver func(*expression.Expression) (int64, error)

// Index gives the number that an index stands for.
func (resolve Resolver) Index(index expression.Index) (int64, error) {
	switch {
	case index.Key != nil:
		return 0, ErrorNotFound("an index must be a whole number")
	case index.Variable != nil:
		return resolve(index.Variable)
	default:
		return index.Number, nil
	}
}

// ErrCall is the error for parentheses that are no subscript.
var ErrCall error = failure{
	state:  NotFound,
	reason: "only Fortran has an index in parentheses, and no function is called",
}

func (o object) follow(steps []expression.Step, resolve Resolver) (object, error) {
	for _, step := range steps {
		var err error
		o, err = o.take(step, resolve)
		if absent, isAbsent := errors.AsType[absence](err); isAbsent {
			return o, ErrorNotFound("it is " + string(absent))
		}
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

func (o object) take(step expression.Step, resolve Resolver) (object, error) {
	switch step.Kind {
	case expression.Member:
		return o.member(step.Member)
	case expression.Dereference:
		return o.dereference()
	default:
		return o.subscript(step, resolve)
	}
}

// member goes through a pointer too, so that . and -> mean the same.
func (o object) member(name string) (object, error) {
	o, err := o.referent()
	if err != nil {
		return o, err
	}
	if part, found := o.findMember(name, 0); found {
		return part, nil
	}
	structure, err := o.plain()
	if err == nil && structure.tag() == dwarf.TagPointerType {
		structure, err = structure.pointee()
	}
	if err == nil && structure.isStructure() {
		_, err = structure.definition()
	}
	if err != nil {
		return o, err
	}
	part, found := structure.findMember(name, 0)
	if !found {
		return o, ErrorNotFound(fmt.Sprintf("%s has no member %s", structure.typeName(), name))
	}
	return part, nil
}

func (o object) dereference() (object, error) {
	if o.isFortranPointer() {
		return o.referent()
	}
	o, err := o.plain()
	switch {
	case err != nil:
		return o, err
	case o.tag() == dwarf.TagArrayType && !o.isFortran():
		return o.elementAt([]int64{0})
	case o.tag() != dwarf.TagPointerType:
		return o, ErrorNotFound(o.typeName() + " is no pointer")
	case underlying(o.kind().Type()) == nil:
		return o, ErrorNotFound("a pointer to void does not say what it points to")
	default:
		return o.pointee()
	}
}

func (o object) subscript(step expression.Step, resolve Resolver) (object, error) {
	if step.InParentheses && !o.isFortran() {
		return o, ErrCall
	}
	var indices []int64
	for _, index := range step.Indices {
		number, err := resolve.Index(index)
		if err != nil {
			return o, err
		}
		indices = append(indices, number)
	}
	o, err := o.plain()
	if err != nil {
		return o, err
	}
	if !o.isFortran() {
		return o.elementAt(indices)
	}
	if data, isPolymorphic := o.path("_data"); isPolymorphic && data.tag() == dwarf.TagArrayType {
		o = data
	}
	if o.tag() != dwarf.TagArrayType {
		return o, ErrorNotFound(o.typeName() + " is no array")
	}
	o, err = o.asArray(0)
	if err != nil {
		return o, err
	}
	if len(indices) != len(o.dimensions) {
		reason := fmt.Sprintf("the array has rank %d. Give that many indices, with commas", len(o.dimensions))
		return o, ErrorNotFound(reason)
	}
	slices.Reverse(indices)
	return o.elementAt(indices)
}

// elementAt takes the index that varies slowest first.
func (o object) elementAt(indices []int64) (object, error) {
	for _, index := range indices {
		array, err := o.indexable()
		if err != nil {
			return o, err
		}
		if o.tag() == dwarf.TagPointerType {
			// A pointer may point into the middle of an array.
			o = array.at(index)
			continue
		}
		o, err = array.element(index)
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

// indexable gives an array with its dimensions, or what a pointer points to as an array without bounds.
func (o object) indexable() (object, error) {
	o, err := o.plain()
	switch {
	case err != nil:
		return o, err
	case o.tag() == dwarf.TagArrayType:
		return o.asArray(0)
	case o.tag() != dwarf.TagPointerType:
		return o, ErrorNotFound(o.typeName() + " is no array or pointer")
	}
	first, err := o.dereference()
	if err != nil {
		return o, err
	}
	stride, err := first.size(0)
	first.dimensions = []dimension{{stride: stride}}
	return first, err
}

func (o object) typeName() string {
	if o.dimensions != nil {
		return typeName(o.declared, 0) + "[]"
	}
	return typeName(o.declared, 0)
}

// AboutIndex says that an error is that of an index, and not of what it selects from. It takes nil.
func AboutIndex(name expression.Name, err error) error {
	if err == nil {
		return nil
	}
	failed := Failed(err)
	return failure{state: failed.State, reason: strings.TrimSuffix("the index "+name.String()+": "+failed.Reason, ": ")}
}
