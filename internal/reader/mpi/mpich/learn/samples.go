package learn

import (
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
)

// The sizes of members.
const (
	shortSize = 2
	intSize   = 4
	word      = reader.PointerSize
)

// sample is a copy of an object of the probe's, and the value that one of its members must have.
type sample struct {
	object []byte
	value  int64
}

type samples []sample

// load reads an unsigned number of up to 8 bytes.
func load(object []byte, offset, width int64) int64 {
	var raw [word]byte
	copy(raw[:], object[offset:offset+width])
	return int64(binary.LittleEndian.Uint64(raw[:]))
}

// offsets lists the aligned places at which every object has its value.
func (s samples) offsets(width int64) offsets {
	// Dropping the upper bits lets a narrow member equal a negative value.
	upperBits := 8 * (word - width)
	return s.offsetsWhere(width, func(found, value, _ int64) bool { return found<<upperBits == value<<upperBits })
}

// offsetsWhere lists the aligned places at which what is found in every object fits its value.
func (s samples) offsetsWhere(width int64, fits func(found, value, offset int64) bool) offsets {
	if len(s) == 0 {
		return nil
	}
	var places offsets
	for offset := int64(0); offset+width <= int64(len(s[0].object)); offset += width {
		differs := func(one sample) bool { return !fits(load(one.object, offset, width), one.value, offset) }
		if !slices.ContainsFunc(s, differs) {
			places = append(places, offset)
		}
	}
	return places
}

// offsets are the places that a member may have, in rising order.
type offsets []int64

func (o offsets) has(offset int64) bool {
	_, found := slices.BinarySearch(o, offset)
	return found
}

// from keeps the places that are not before an offset.
func (o offsets) from(offset int64) offsets {
	first, _ := slices.BinarySearch(o, offset)
	return o[first:]
}

func (o offsets) where(keep func(offset int64) bool) offsets {
	return slices.DeleteFunc(slices.Clone(o), func(offset int64) bool { return !keep(offset) })
}
