package amd64

import (
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// MayMention implements [arch.AccessorAnalyser]. A call, a jump or a load has the address in its last four bytes,
// either as it is or as the distance from their end.
func (a analyser) MayMention(code arch.Code, addresses ...target.Address) bool {
	const operandSize = 4
	bytes := make([]byte, code.Size)
	if a.memory.ReadMemory(bytes, code.Start) != nil {
		return true
	}
	for end := operandSize; end <= len(bytes); end++ {
		operand := int64(int32(binary.LittleEndian.Uint32(bytes[end-operandSize:])))
		relative := code.Start.Add(int64(end) + operand)
		if slices.Contains(addresses, relative) || slices.Contains(addresses, target.Address(operand)) {
			return true
		}
	}
	return false
}
