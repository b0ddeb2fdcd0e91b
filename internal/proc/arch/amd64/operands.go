package amd64

import (
	"encoding/binary"
	"iter"

	"github.com/rankscope/rankscope/pkg/target"
)

// PossibleOperands implements [arch.AccessorAnalyser]. Each is a distance from the next instruction, and follows a
// byte that says so. An immediate may follow in turn, and then the address comes out too low by its size.
func (analyser) PossibleOperands(text []byte, start target.Address) iter.Seq2[target.Address, bool] {
	const modeMask, relativeMode, leaOpcode, distanceSize = 0xc7, 0x05, 0x8d, 4
	return func(yield func(target.Address, bool) bool) {
		for mode := 1; mode+distanceSize < len(text); mode++ {
			if text[mode]&modeMask != relativeMode {
				continue
			}
			distance := int32(binary.LittleEndian.Uint32(text[mode+1:]))
			end := start.Add(int64(mode + 1 + distanceSize))
			if !yield(end.Add(int64(distance)), text[mode-1] == leaOpcode) {
				return
			}
		}
	}
}
