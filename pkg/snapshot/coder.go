package snapshot

import (
	"cmp"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// coder writes or reads values as their differences from a model: the same
// place in a like process. One function for each type serves both directions.
// Ranks differ in little but where things lie, so the tokens repeat and compress
// to almost nothing, and what is left is in the literals.
type coder struct {
	reading          bool
	tokens, literals []byte
	// shifts are the large differences met in this process. All addresses of one mapping share one.
	shifts []int64
	// texts are the strings met so far, and places their numbers.
	texts  []string
	places map[string]int
	// changes counts the tokens written that are not same.
	changes int
	err     error
	allowed *allowance

	threads       []Thread
	communicators []Communicator
	operations    []mpi.Operation
}

// The tokens. One of a number that is below atShift is the difference itself, in zigzag form.
const (
	same = 0

	atShift   = 128
	nearShift = atShift + maxShifts
	newShift  = 255
	maxShifts = 63

	knownText, newText = 1, 2
	follows, absent    = 1, 2
)

var errCode = errors.New("a value cannot be decoded")

func (c *coder) put(token byte) {
	if c.tokens = append(c.tokens, token); token != same {
		c.changes++
	}
}

func (c *coder) take() (token byte) {
	if len(c.tokens) == 0 {
		c.err = cmp.Or(c.err, errCode)
		return same
	}
	token, c.tokens = c.tokens[0], c.tokens[1:]
	return token
}

func (c *coder) putLiteral(token byte, value int64) {
	c.put(token)
	c.literals = binary.AppendVarint(c.literals, value)
}

func (c *coder) takeLiteral() int64 {
	value, length := binary.Varint(c.literals)
	if length <= 0 {
		c.err = errCode
		return 0
	}
	c.literals = c.literals[length:]
	return value
}

func (c *coder) remember(shift int64) int64 {
	if len(c.shifts) < maxShifts {
		c.shifts = append(c.shifts, shift)
	}
	return shift
}

func (c *coder) putDifference(difference int64) {
	const near = 1 << 20
	isNear := func(a, b int64) bool { return a-b > -near && a-b < near }
	if zigzag := uint64(difference<<1 ^ difference>>63); zigzag < atShift {
		c.put(byte(zigzag))
	} else if i := slices.Index(c.shifts, difference); i >= 0 {
		c.put(byte(atShift + i))
	} else if i := slices.IndexFunc(c.shifts, func(shift int64) bool { return isNear(difference, shift) }); i >= 0 && !isNear(difference, 0) {
		c.putLiteral(byte(nearShift+i), c.remember(difference)-c.shifts[i])
	} else {
		c.putLiteral(newShift, c.remember(difference))
	}
}

func (c *coder) takeDifference() int64 {
	switch token := int(c.take()); {
	case token < atShift:
		return int64(token>>1) ^ -int64(token&1)
	case token == newShift:
		return c.remember(c.takeLiteral())
	case token < nearShift && token-atShift < len(c.shifts):
		return c.shifts[token-atShift]
	case token >= nearShift && token-nearShift < len(c.shifts):
		return c.remember(c.shifts[token-nearShift] + c.takeLiteral())
	}
	c.err = errCode
	return 0
}

func number[T ~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint64](c *coder, v *T, model T) {
	if c.reading {
		*v = T(int64(model) + c.takeDifference())
	} else {
		c.putDifference(int64(*v) - int64(model))
	}
}

func flag(c *coder, v *bool, model bool) {
	switch {
	case c.reading:
		*v = model != (c.take() != same)
	case *v == model:
		c.put(same)
	default:
		c.put(follows)
	}
}

func moment(c *coder, v *time.Time, model time.Time) {
	nanoseconds := func(t time.Time) int64 {
		if t.IsZero() {
			return 0
		}
		return t.UnixNano()
	}
	value := nanoseconds(*v)
	if number(c, &value, nanoseconds(model)); c.reading && value != 0 {
		*v = time.Unix(0, value)
	}
}

func text[T ~string](c *coder, v *T, model T) {
	if c.reading {
		*v = T(c.takeText(string(model)))
	} else if *v == model {
		c.put(same)
	} else if place, known := c.places[string(*v)]; known {
		c.putLiteral(knownText, int64(place))
	} else {
		c.putLiteral(newText, int64(len(*v)))
		c.places[string(*v)], c.literals = len(c.places), append(c.literals, *v...)
	}
}

func (c *coder) takeText(model string) string {
	token := c.take()
	if token == same {
		return model
	}
	switch n := uint64(c.takeLiteral()); {
	case token == knownText && n < uint64(len(c.texts)):
		return c.texts[n]
	case token == newText && n <= uint64(len(c.literals)):
		c.texts, c.literals = append(c.texts, string(c.literals[:n])), c.literals[n:]
		return c.texts[len(c.texts)-1]
	}
	c.err = errCode
	return ""
}

// allocate gives nil, and fails the coder, if the file has asked for too much.
func allocate[T any](c *coder, count int) []T {
	if !c.allowed.take(count * int(reflect.TypeFor[T]().Size())) {
		c.err = errTooLarge
	}
	if c.err != nil {
		return nil
	}
	items := make([]T, count)
	// Fresh pages would be read first, by the checks for nil, and so fault twice.
	clear(items)
	return items
}

// mark is where a list or an object starts.
type mark struct{ tokens, changes int }

func (c *coder) open() mark {
	c.put(follows)
	return mark{len(c.tokens) - 1, c.changes}
}

// close makes one token of what has turned out to be its model. A reader then shares the model's memory.
func (c *coder) close(m mark) {
	if c.changes == m.changes {
		c.tokens, c.changes = append(c.tokens[:m.tokens], same), c.changes-1
	}
}

// list models each item on that of the model's list, or past its end on the item before.
func list[T any](c *coder, v *[]T, model []T, each func(c *coder, v, model *T)) {
	listIn(c, new([]T), 0, v, model, each)
}

// slab is how many items of a frequent type are allocated at once. That wastes less than a size class for each short list.
const slab = 512

func listIn[T any](c *coder, spare *[]T, atOnce int, v *[]T, model []T, each func(c *coder, v, model *T)) {
	if !c.reading {
		defer c.close(c.open())
	} else if c.take() == same {
		*v = model
		return
	}
	length := len(*v)
	if number(c, &length, len(model)); c.reading && (length < 0 || length > len(c.tokens)) {
		c.err = errCode
		return
	} else if c.reading && length > 0 {
		if len(*spare) < length {
			if *spare = allocate[T](c, max(length, atOnce)); *spare == nil {
				return
			}
		}
		*v, *spare = (*spare)[:length:length], (*spare)[length:]
	}
	for i := range *v {
		switch {
		case i < len(model):
			each(c, &(*v)[i], &model[i])
		case i > 0:
			each(c, &(*v)[i], &(*v)[i-1])
		default:
			each(c, &(*v)[i], new(T))
		}
	}
}

func optional[T any](c *coder, v **T, model *T, each func(c *coder, v, model *T)) {
	switch {
	case c.reading:
		if token := c.take(); token != follows {
			if token == same {
				*v = model
			}
			return
		}
		one := allocate[T](c, 1)
		if one == nil {
			return
		}
		*v = &one[0]
	case *v == model:
		c.put(same)
		return
	case *v == nil:
		c.put(absent)
		return
	case model == nil:
		c.put(follows)
	default:
		defer c.close(c.open())
	}
	if model == nil {
		model = new(T)
	}
	each(c, *v, model)
}

func eachNumber[T ~int | ~uint64](c *coder, v, model *T) { number(c, v, *model) }

func eachText(c *coder, v, model *string) { text(c, v, *model) }
