// Package arch is what the rest of rankscope knows of a processor: its [ABI],
// and an [Analyser] of its machine code. Each processor implements them in a
// folder below this one, and package processors lists those that exist.
//
// Readers get both from their image, and never ask which processor it is.
package arch

import "github.com/rankscope/rankscope/pkg/target"

// WordSize is the size of a pointer. All supported processors are 64-bit and little-endian.
const WordSize = 8

// Processor is one kind of processor, as Linux uses it.
type Processor interface {
	ABI
	// Analyser returns an analyser of the code in one address space.
	Analyser(memory target.Memory) Analyser
}
