package amd64

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// MayMention implements [arch.AccessorAnalyser]. A call, a jump or a load has the address in its last four bytes,
// either as it is or as the distance from their end.
func (a analyser) MayMention(code arch.Code, addresses ...target.Address) bool {
	const operandSize, jumpOpcode = 4, 0xe9
	text := make([]byte, code.Size)
	if a.memory.ReadMemory(text, code.Start) != nil {
		return true
	}
	for end := operandSize; end <= len(text); end++ {
		operand := int64(int32(binary.LittleEndian.Uint32(text[end-operandSize:])))
		// The padding before a function ends in zeros. Only a jump has a use for that distance.
		if operand == 0 && !bytes.HasSuffix(text[:end-operandSize], []byte{jumpOpcode}) {
			continue
		}
		relative := code.Start.Add(int64(end) + operand)
		if slices.Contains(addresses, relative) || slices.Contains(addresses, target.Address(operand)) {
			return true
		}
	}
	return false
}
