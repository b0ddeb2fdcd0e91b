// Package arm64 implements package arch for AArch64. Its analyser decodes a
// target's instructions and follows their effect on registers; it never runs them.
package arm64

import (
	"debug/elf"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// The general registers that have a role. DWARF numbers them as instructions do.
const (
	x0 arch.Register = 0
	x1 arch.Register = 1
	x2 arch.Register = 2
	// x8 has the number of a system call.
	x8 arch.Register = 8
	// x16 and x17 are those that a linker's stubs may use.
	x16           arch.Register = 16
	x17           arch.Register = 17
	x19           arch.Register = 19
	framePointer  arch.Register = 29
	linkRegister  arch.Register = 30
	stackPointer  arch.Register = 31
	registerCount arch.Register = 32
	// noRegister stands for the zero register, and for an operand that is a constant.
	noRegister arch.Register = 255
)

const (
	// calleeSaved has x19 to x29, and callerSaved all others but the stack pointer.
	calleeSaved arch.RegisterSet = 1<<(framePointer+1) - 1<<x19
	callerSaved                  = ^calleeSaved &^ (1 << stackPointer)
)

// Processor implements [arch.Processor] by the procedure call standard, AAPCS64.
type Processor struct{}

// Name implements [arch.ABI].
func (Processor) Name() target.Arch { return target.ARM64 }

// Description implements [arch.ABI].
func (Processor) Description() string { return "arm64" }

// Machine implements [arch.ABI].
func (Processor) Machine() elf.Machine { return elf.EM_AARCH64 }

// IsImportRelocation implements [arch.ABI].
func (Processor) IsImportRelocation(kind uint32) bool {
	relocation := elf.R_AARCH64(kind)
	return relocation == elf.R_AARCH64_JUMP_SLOT || relocation == elf.R_AARCH64_GLOB_DAT
}

var convention = arch.Convention{
	RegisterCount:        registerCount,
	StackPointer:         stackPointer,
	ReturnAddressColumn:  uint64(linkRegister),
	CallSize:             instructionSize,
	SignsReturnAddresses: true,
	VectorWordsColumn:    46, // VG
	CalleeSaved:          calleeSaved,
	Arguments:            []arch.Register{0, 1, 2, 3, 4, 5, 6, 7},
	Vectors:              arch.VectorRegisters{FirstColumn: 64, Count: 32, ArePartlyPreserved: true},
}

// Convention implements [arch.ABI].
func (Processor) Convention() *arch.Convention { return &convention }

// PthreadIDOffset implements [arch.ThreadABI].
func (Processor) PthreadIDOffset() int64 { return 0xd0 }

// IsThreadLocalOffset implements [arch.ThreadABI]. Thread-local storage follows two words at the thread pointer.
func (Processor) IsThreadLocalOffset(offset int64) bool {
	const largest = 1 << 30
	return offset >= 2*arch.WordSize && offset < largest
}

// ProgramThreadLocalOffset implements [arch.ThreadABI].
func (Processor) ProgramThreadLocalOffset(_, alignment int64) int64 {
	return max(2*arch.WordSize, alignment)
}

// ThreadVectorOffset implements [arch.ThreadABI].
func (Processor) ThreadVectorOffset() int64 { return 0 }

// IsSpinLockTaken implements [arch.ThreadABI].
func (Processor) IsSpinLockTaken(word int32) bool { return word != 0 }

// analyser implements [arch.Analyser].
type analyser struct{ memory target.Memory }

// Analyser implements [arch.Processor].
func (Processor) Analyser(memory target.Memory) arch.Analyser { return analyser{memory: memory} }

// Convention implements [symbolic.Semantics].
func (analyser) Convention() *arch.Convention { return &convention }
