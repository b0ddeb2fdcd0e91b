package snapshot

// Format 1 is frozen. This file reads its values, each of which is a token, and
// perhaps a literal, that give its difference from a model: the same field of a like item.

import (
	"cmp"
	"encoding/binary"
	"errors"
	"time"

	"github.com/rankscope/rankscope/internal/base/slab"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// v1AsModel is the token of any value that equals its model.
const v1AsModel = 0

// The tokens of numbers. One below v1KnownShift is the difference itself, in zigzag form.
const (
	v1MostShifts = 63
	v1KnownShift = 128
	v1NearShift  = v1KnownShift + v1MostShifts
	v1NewShift   = 255
)

// The tokens of strings.
const (
	v1KnownText = 1
	v1NewText   = 2
)

// v1ObjectFollows is the token of an optional object that is there, and differs from its model.
const v1ObjectFollows = 1

var errV1Value = errors.New("a value cannot be decoded")

// v1Decoder takes values from a block. After an error it gives zeros.
type v1Decoder struct {
	tokens   []byte
	literals []byte
	// shifts are the large differences met in this item. All addresses of one mapping share one.
	shifts []int64
	// texts are the strings met so far in the file.
	texts  []string
	budget *memoryBudget
	err    error

	// These are unused room for the most frequent lists.
	threads       []Thread
	communicators []Communicator
	operations    []mpi.Operation
}

// v1Func decodes one structure.
type v1Func[T any] func(d *v1Decoder, value, model *T)

func (d *v1Decoder) fail(err error) {
	d.err = cmp.Or(d.err, err)
}

func (d *v1Decoder) startItem() {
	d.shifts = d.shifts[:0]
}

// finish fails unless the block held just the values that were taken.
func (d *v1Decoder) finish() error {
	if len(d.tokens)+len(d.literals) > 0 {
		d.fail(errV1Value)
	}
	return d.err
}

func (d *v1Decoder) takeToken() byte {
	if len(d.tokens) == 0 {
		d.fail(errV1Value)
		return v1AsModel
	}
	token := d.tokens[0]
	d.tokens = d.tokens[1:]
	return token
}

func (d *v1Decoder) takeLiteral() int64 {
	value, length := binary.Varint(d.literals)
	if length <= 0 {
		d.fail(errV1Value)
		return 0
	}
	d.literals = d.literals[length:]
	return value
}

func (d *v1Decoder) takeDifference() int64 {
	token := int(d.takeToken())
	var shift int64
	switch {
	case token < v1KnownShift:
		return int64(token>>1) ^ -int64(token&1)
	case token < v1NearShift && token-v1KnownShift < len(d.shifts):
		return d.shifts[token-v1KnownShift]
	case token == v1NewShift:
		shift = d.takeLiteral()
	case token >= v1NearShift && token-v1NearShift < len(d.shifts):
		shift = d.shifts[token-v1NearShift] + d.takeLiteral()
	default:
		d.fail(errV1Value)
		return 0
	}
	if len(d.shifts) < v1MostShifts {
		d.shifts = append(d.shifts, shift)
	}
	return shift
}

func (d *v1Decoder) takeText(model string) string {
	token := d.takeToken()
	if token == v1AsModel {
		return model
	}
	literal := uint64(d.takeLiteral())
	switch {
	case token == v1KnownText && literal < uint64(len(d.texts)):
		return d.texts[literal]
	case token == v1NewText && literal <= uint64(len(d.literals)):
		value := string(d.literals[:literal])
		d.literals = d.literals[literal:]
		d.texts = append(d.texts, value)
		return value
	default:
		d.fail(errV1Value)
		return ""
	}
}

func v1Number[T integer](d *v1Decoder, value *T, model T) {
	*value = T(int64(model) + d.takeDifference())
}

func v1Flag(d *v1Decoder, value *bool, model bool) {
	flipped := d.takeToken() != v1AsModel
	*value = model != flipped
}

func v1Text[T ~string](d *v1Decoder, value *T, model T) {
	*value = T(d.takeText(string(model)))
}

// v1Time reads nanoseconds since 1970, of which 0 is the zero time.
func v1Time(d *v1Decoder, value *time.Time, model time.Time) {
	nanoseconds := d.takeDifference()
	if !model.IsZero() {
		nanoseconds += model.UnixNano()
	}
	if nanoseconds != 0 {
		*value = time.Unix(0, nanoseconds)
	}
}

func v1NumberItem[T integer](d *v1Decoder, value, model *T) {
	v1Number(d, value, *model)
}

func v1TextItem(d *v1Decoder, value, model *string) {
	v1Text(d, value, *model)
}

// v1Allocate gives nil if the decoder has failed, or the file has asked for too much.
func v1Allocate[T any](d *v1Decoder, count int) []T {
	if d.err != nil {
		return nil
	}
	items, err := allocate(d.budget, &slab.Pool[T]{}, uint64(count))
	d.fail(err)
	return items
}

// v1Model gives the model of an item: the one at its place in the model's list, or else the item before it.
func v1Model[T any](items, modelItems []T, i int) *T {
	switch {
	case i < len(modelItems):
		return &modelItems[i]
	case i > 0:
		return &items[i-1]
	default:
		return new(T)
	}
}

func v1List[T any](d *v1Decoder, value *[]T, model []T, decode v1Func[T]) {
	var room []T
	v1ListFrom(d, &room, 0, value, model, decode)
}

// v1ListIn is for frequent lists. Allocating many items at once wastes less than a size class for each list.
func v1ListIn[T any](d *v1Decoder, room, value *[]T, model []T, decode v1Func[T]) {
	const itemsAtOnce = 512
	v1ListFrom(d, room, itemsAtOnce, value, model, decode)
}

func v1ListFrom[T any](d *v1Decoder, room *[]T, itemsAtOnce int, value *[]T, model []T, decode v1Func[T]) {
	if d.takeToken() == v1AsModel {
		*value = model
		return
	}
	length := len(model) + int(d.takeDifference())
	if length < 0 || length > len(d.tokens) {
		d.fail(errV1Value)
		return
	}
	if len(*room) < length {
		*room = v1Allocate[T](d, max(length, itemsAtOnce))
	}
	if length == 0 || *room == nil {
		return
	}
	items := (*room)[:length:length]
	*room = (*room)[length:]
	for i := range items {
		decode(d, &items[i], v1Model(items, model, i))
	}
	*value = items
}

func v1Optional[T any](d *v1Decoder, value **T, model *T, decode v1Func[T]) {
	token := d.takeToken()
	if token == v1AsModel {
		*value = model
	}
	if token != v1ObjectFollows {
		return
	}
	room := v1Allocate[T](d, 1)
	if room == nil {
		return
	}
	if model == nil {
		model = new(T)
	}
	*value = &room[0]
	decode(d, *value, model)
}
