package snapshot

// This file has the words in which format2_fields*.go list the fields of each structure.

import (
	"time"

	"github.com/rankscope/rankscope/pkg/target"
)

// record is the codec of a structure. Each field has a part of its own, below that of the structure.
type record[T any] []field[T]

// field is one member of a T.
type field[T any] struct {
	// name is the part's. Once released, it never changes, and is never used for anything else.
	name      string
	essential bool
	codec     codec[T]
}

func (r record[T]) Equal(a, b *T) bool {
	for i := range r {
		if !r[i].codec.Equal(a, b) {
			return false
		}
	}
	return true
}

func (r record[T]) Encoder(block *blockEncoder, p *part) encodeFunc[T] {
	encoders := make([]encodeFunc[T], len(r))
	for i, f := range r {
		child := p.add(f.name)
		child.essential = f.essential
		encoders[i] = f.codec.Encoder(block, child)
	}
	return func(value, model *T) {
		for _, encode := range encoders {
			encode(value, model)
		}
	}
}

// Decoder spends no time on a field whose part is left out. That field stays as in the model.
func (r record[T]) Decoder(block *blockDecoder, p *part) decodeFunc[T] {
	var decoders []decodeFunc[T]
	for _, f := range r {
		if child := p.find(f.name); child != nil {
			decoders = append(decoders, f.codec.Decoder(block, child))
		}
	}
	return func(value *T) {
		for _, decode := range decoders {
			decode(value)
		}
	}
}

// memberCodec applies the codec of a member to the structure that has it.
type memberCodec[T, M any] struct {
	in    func(*T) *M
	codec codec[M]
}

func (c memberCodec[T, M]) Equal(a, b *T) bool {
	return c.codec.Equal(c.in(a), c.in(b))
}

func (c memberCodec[T, M]) Encoder(block *blockEncoder, p *part) encodeFunc[T] {
	encode := c.codec.Encoder(block, p)
	return func(value, model *T) {
		encode(c.in(value), c.in(model))
	}
}

func (c memberCodec[T, M]) Decoder(block *blockDecoder, p *part) decodeFunc[T] {
	decode := c.codec.Decoder(block, p)
	return func(value *T) {
		decode(c.in(value))
	}
}

func member[T, M any](name string, c codec[M], in func(*T) *M) field[T] {
	return field[T]{name: name, codec: memberCodec[T, M]{in: in, codec: c}}
}

// essential marks a field without which a verdict would be wrong, and not merely less informed.
// A release that does not know the field refuses the files in which it is ever other than zero.
func essential[T any](f field[T]) field[T] {
	f.essential = true
	return f
}

func number[T any, M integer](name string, in func(*T) *M) field[T] {
	return member(name, numberCodec[M]{}, in)
}

func flag[T any](name string, in func(*T) *bool) field[T] {
	return member(name, flagCodec{}, in)
}

func text[T any, M ~string](name string, in func(*T) *M) field[T] {
	return member(name, textCodec[M]{}, in)
}

func timestamp[T any](name string, in func(*T) *time.Time) field[T] {
	return member(name, timeCodec{}, in)
}

func address[T any](name string, in func(*T) *target.Address) field[T] {
	return member(name, addressCodec{}, in)
}

// nested is a structure within another.
func nested[T, M any](name string, fields record[M], in func(*T) *M) field[T] {
	return member(name, fields, in)
}

// optional is a pointer to a structure, which may be nil.
func optional[T, M any](name string, fields record[M], in func(*T) **M) field[T] {
	return member(name, optionalCodec[M]{object: fields}, in)
}

// list is a slice of structures.
func list[T, M any](name string, fields record[M], in func(*T) *[]M) field[T] {
	return member(name, listCodec[M]{item: fields}, in)
}

func numbers[T any, M integer](name string, in func(*T) *[]M) field[T] {
	return member(name, listCodec[M]{item: numberCodec[M]{}}, in)
}

func texts[T any](name string, in func(*T) *[]string) field[T] {
	return member(name, listCodec[string]{item: textCodec[string]{}}, in)
}

func addresses[T any](name string, in func(*T) *[]target.Address) field[T] {
	return member(name, listCodec[target.Address]{item: addressCodec{}}, in)
}
