// Package amd64 implements package arch for x86-64. Its analyser decodes a
// target's instructions and follows their effect on registers; it never runs them.
package amd64

import (
	"debug/elf"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Processor implements [arch.Processor] by the System V ABI for x86-64.
type Processor struct{}

// Name implements [arch.ABI].
func (Processor) Name() target.Arch { return target.AMD64 }

// Description implements [arch.ABI].
func (Processor) Description() string { return "64-bit x86" }

// Machine implements [arch.ABI].
func (Processor) Machine() elf.Machine { return elf.EM_X86_64 }

// IsImportRelocation implements [arch.ABI].
func (Processor) IsImportRelocation(kind uint32) bool {
	relocation := elf.R_X86_64(kind)
	return relocation == elf.R_X86_64_JMP_SLOT || relocation == elf.R_X86_64_GLOB_DAT
}

var convention = arch.Convention{
	RegisterCount:       registerCount,
	StackPointer:        rsp,
	ReturnAddressColumn: 16,
	PushedByCall:        arch.WordSize,
	CalleeSaved:         arch.SetOf(rbx, rbp, r12, r13, r14, r15),
	Arguments:           []arch.Register{rdi, rsi, rdx, rcx, r8, r9},
	// The note is the area of fxsave, in which xmm0 follows the state of the x87.
	Vectors:              arch.VectorRegisters{FirstColumn: 17, Offset: 160, Count: 16},
	HasExtendedPrecision: true,
}

// Convention implements [arch.ABI].
func (Processor) Convention() *arch.Convention { return &convention }

// PthreadIDOffset implements [arch.ThreadABI]. The place is part of glibc's ABI with sanitizers and debuggers.
func (Processor) PthreadIDOffset() int64 { return 0x2d0 }

// IsThreadLocalOffset implements [arch.ThreadABI]. Thread-local storage lies below the thread pointer.
func (Processor) IsThreadLocalOffset(offset int64) bool { return offset < 0 }

// ProgramThreadLocalOffset implements [arch.ThreadABI].
func (Processor) ProgramThreadLocalOffset(size, alignment int64) int64 { return -size & -alignment }

// ThreadVectorOffset implements [arch.ThreadABI].
func (Processor) ThreadVectorOffset() int64 { return arch.WordSize }

// IsSpinLockTaken implements [arch.ThreadABI]. A free lock is 1, and each thread that wants it counts it down.
func (Processor) IsSpinLockTaken(word int32) bool { return word <= 0 }

// analyser implements [arch.Analyser].
type analyser struct{ memory target.Memory }

// Analyser implements [arch.Processor].
func (Processor) Analyser(memory target.Memory) arch.Analyser { return analyser{memory: memory} }

// PthreadOffset implements [arch.AccessorAnalyser]. The thread pointer, fs_base, points to the struct pthread itself.
func (analyser) PthreadOffset(func(string) arch.Code) (int64, bool) { return 0, true }
