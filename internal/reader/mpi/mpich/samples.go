package mpich

import (
	"encoding/binary"
	"slices"
)

// sample is an object of the probe's, and the value that one of its members must have.
type sample struct {
	object []byte
	value  int64
}

type samples []sample

func load(object []byte, offset, width int64) int64 {
	var raw [word]byte
	copy(raw[:], object[offset:offset+width])
	return int64(binary.LittleEndian.Uint64(raw[:]))
}

// offsetsWhere lists the aligned places at which every object passes a test.
func (s samples) offsetsWhere(width int64, test func(sample sample, offset int64) bool) []int64 {
	var offsets []int64
	for offset := int64(0); len(s) > 0 && offset+width <= int64(len(s[0].object)); offset += width {
		if !slices.ContainsFunc(s, func(one sample) bool { return !test(one, offset) }) {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// offsets lists the places at which every object has its value.
func (s samples) offsets(width int64) []int64 {
	return s.offsetsWhere(width, func(one sample, offset int64) bool {
		return (load(one.object, offset, width)^one.value)<<(64-8*width) == 0
	})
}

// from keeps the offsets that are not before a place.
func from(place int64, offsets []int64) []int64 {
	return slices.DeleteFunc(offsets, func(offset int64) bool { return offset < place })
}
