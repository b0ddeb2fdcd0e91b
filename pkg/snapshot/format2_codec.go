package snapshot

// This file is the third layer of format 2: how each kind of value is stored in its part.
//
// A value is stored as its difference from a model, which is the same field of a like item.
// A list or an object that equals its model is not stored, and shares the model's memory when read.

import (
	"cmp"
	"time"

	"github.com/rankscope/rankscope/pkg/target"
)

// codec stores the values of one type. Its methods have capitals only because the
// linter for unused code cannot follow a generic interface to those that have none.
type codec[T any] interface {
	Equal(a, b *T) bool
	// Encoder and Decoder bind the codec to one part of one block.
	Encoder(block *blockEncoder, p *part) encodeFunc[T]
	Decoder(block *blockDecoder, p *part) decodeFunc[T]
}

// encodeFunc stores how a value differs from its model.
type encodeFunc[T any] func(value, model *T)

// decodeFunc is given a copy of the model, and turns it into the value.
type decodeFunc[T any] func(value *T)

// lazyEncoder binds a codec when it is first used. Most jobs use a small share
// of all fields, and making every part takes longer than storing a small job.
func lazyEncoder[T any](c codec[T], block *blockEncoder, p *part) encodeFunc[T] {
	var encode encodeFunc[T]
	return func(value, model *T) {
		if encode == nil {
			encode = c.Encoder(block, p)
		}
		encode(value, model)
	}
}

// asModel is what each codec stores for a value that equals its model.
const asModel = 0

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// numberCodec stores the difference.
type numberCodec[T integer] struct{}

func (numberCodec[T]) Equal(a, b *T) bool { return *a == *b }

func (numberCodec[T]) Encoder(_ *blockEncoder, p *part) encodeFunc[T] {
	return func(value, model *T) {
		p.putSigned(int64(*value) - int64(*model))
	}
}

func (numberCodec[T]) Decoder(_ *blockDecoder, p *part) decodeFunc[T] {
	return func(value *T) {
		*value += T(p.takeSigned())
	}
}

// flagCodec stores 1 for a flag that differs.
type flagCodec struct{}

func (flagCodec) Equal(a, b *bool) bool { return *a == *b }

func (flagCodec) Encoder(_ *blockEncoder, p *part) encodeFunc[bool] {
	return func(value, model *bool) {
		if *value == *model {
			p.putUnsigned(asModel)
		} else {
			p.putUnsigned(1)
		}
	}
}

func (flagCodec) Decoder(_ *blockDecoder, p *part) decodeFunc[bool] {
	return func(value *bool) {
		if p.takeUpTo(1) != asModel {
			*value = !*value
		}
	}
}

// textCodec stores the number that a string has among the block's texts.
type textCodec[T ~string] struct{}

func (textCodec[T]) Equal(a, b *T) bool { return *a == *b }

func (textCodec[T]) Encoder(block *blockEncoder, p *part) encodeFunc[T] {
	return func(value, model *T) {
		if *value == *model {
			p.putUnsigned(asModel)
		} else {
			p.putUnsigned(block.textNumber(string(*value)))
		}
	}
}

func (textCodec[T]) Decoder(block *blockDecoder, p *part) decodeFunc[T] {
	return func(value *T) {
		if number := p.takeUpTo(len(block.texts) - 1); number != asModel {
			*value = T(block.texts[number])
		}
	}
}

// timeCodec stores the difference in nanoseconds. The zero time counts as the start of 1970.
type timeCodec struct{}

func unixNanoseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromUnixNanoseconds(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

func (timeCodec) Equal(a, b *time.Time) bool { return a.Equal(*b) }

func (timeCodec) Encoder(_ *blockEncoder, p *part) encodeFunc[time.Time] {
	return func(value, model *time.Time) {
		p.putSigned(unixNanoseconds(*value) - unixNanoseconds(*model))
	}
}

func (timeCodec) Decoder(_ *blockDecoder, p *part) decodeFunc[time.Time] {
	return func(value *time.Time) {
		*value = fromUnixNanoseconds(unixNanoseconds(*value) + p.takeSigned())
	}
}

// addressCodec stores the number of a shift. An unlisted shift follows
// its mark, as the difference from the part's last unlisted one.
type addressCodec struct{}

func (addressCodec) Equal(a, b *target.Address) bool { return *a == *b }

func (addressCodec) Encoder(block *blockEncoder, p *part) encodeFunc[target.Address] {
	return func(value, model *target.Address) {
		shift := int64(*value - *model)
		number := block.shiftNumber(shift)
		p.putUnsigned(number)
		if number == unlistedShift {
			p.putSigned(shift - p.unlistedShift)
			p.unlistedShift = shift
		}
	}
}

func (addressCodec) Decoder(block *blockDecoder, p *part) decodeFunc[target.Address] {
	return func(value *target.Address) {
		switch number := p.takeUnsigned(); {
		case number < uint64(len(block.shifts)):
			*value += target.Address(block.shifts[number])
		case number == unlistedShift:
			p.unlistedShift += p.takeSigned()
			*value += target.Address(p.unlistedShift)
		default:
			p.broken = true
		}
	}
}

// objectStore is the memory for all the objects that one part makes. The part says
// how many they are, so it is one allocation with nothing to spare.
type objectStore[T any] struct {
	objects []T
	used    int
}

func newObjectStore[T any](block *blockDecoder, p *part) *objectStore[T] {
	objects, err := allocate(block.budget, poolOf[T](block.pools), p.objects)
	block.err = cmp.Or(block.err, err)
	return &objectStore[T]{objects: objects}
}

func (s *objectStore[T]) left() int {
	return len(s.objects) - s.used
}

// take leaves the list no spare capacity, so that appending to it cannot overwrite the next one.
func (s *objectStore[T]) take(count int) []T {
	start := s.used
	s.used += count
	return s.objects[start:s.used:s.used]
}

// listCodec stores the length plus 1, and then the items. The model of an item
// is the one at its place in the model's list, or past that list's end the item before it.
type listCodec[T any] struct {
	item codec[T]
}

func (c listCodec[T]) Equal(a, b *[]T) bool {
	if len(*a) != len(*b) {
		return false
	}
	if len(*a) > 0 && &(*a)[0] == &(*b)[0] {
		return true
	}
	for i := range *a {
		if !c.item.Equal(&(*a)[i], &(*b)[i]) {
			return false
		}
	}
	return true
}

func (c listCodec[T]) Encoder(block *blockEncoder, p *part) encodeFunc[[]T] {
	encodeItem := lazyEncoder(c.item, block, p)
	zero := new(T)
	return func(value, model *[]T) {
		if c.Equal(value, model) {
			p.putUnsigned(asModel)
			return
		}
		items := *value
		p.putUnsigned(uint64(len(items)) + 1)
		p.objects += uint64(len(items))
		for i := range items {
			encodeItem(&items[i], modelOfItem(items, *model, i, zero))
		}
	}
}

func (c listCodec[T]) Decoder(block *blockDecoder, p *part) decodeFunc[[]T] {
	decodeItem := c.item.Decoder(block, p)
	memory := newObjectStore[T](block, p)
	zero := new(T)
	return func(value *[]T) {
		stored := p.takeUpTo(memory.left() + 1)
		if stored == asModel {
			return
		}
		var items []T
		if length := stored - 1; length > 0 {
			items = memory.take(length)
		}
		for i := range items {
			items[i] = *modelOfItem(items, *value, i, zero)
			decodeItem(&items[i])
		}
		*value = items
	}
}

func modelOfItem[T any](items, modelItems []T, i int, zero *T) *T {
	switch {
	case i < len(modelItems):
		return &modelItems[i]
	case i > 0:
		return &items[i-1]
	default:
		return zero
	}
}

// optionalCodec stores a pointer that may be nil.
type optionalCodec[T any] struct {
	object codec[T]
}

const (
	noObject      = 1
	objectFollows = 2
)

func (c optionalCodec[T]) Equal(a, b **T) bool {
	if *a == *b {
		return true
	}
	return *a != nil && *b != nil && c.object.Equal(*a, *b)
}

func (c optionalCodec[T]) Encoder(block *blockEncoder, p *part) encodeFunc[*T] {
	encodeObject := lazyEncoder(c.object, block, p)
	zero := new(T)
	return func(value, model **T) {
		switch {
		case c.Equal(value, model):
			p.putUnsigned(asModel)
		case *value == nil:
			p.putUnsigned(noObject)
		default:
			p.putUnsigned(objectFollows)
			p.objects++
			encodeObject(*value, cmp.Or(*model, zero))
		}
	}
}

func (c optionalCodec[T]) Decoder(block *blockDecoder, p *part) decodeFunc[*T] {
	decodeObject := c.object.Decoder(block, p)
	memory := newObjectStore[T](block, p)
	return func(value **T) {
		switch stored := p.takeUpTo(objectFollows); {
		case stored == asModel:
		case stored == noObject:
			*value = nil
		case memory.left() == 0:
			p.broken = true
		default:
			object := &memory.take(1)[0]
			if model := *value; model != nil {
				*object = *model
			}
			decodeObject(object)
			*value = object
		}
	}
}
