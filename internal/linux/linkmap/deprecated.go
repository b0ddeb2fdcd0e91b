package linkmap

import (
	"debug/elf"

	"github.com/rankscope/rankscope/pkg/target"
)

type x86Relocations struct{}

func (x86Relocations) IsImportRelocation(kind uint32) bool {
	return elf.R_X86_64(kind) == elf.R_X86_64_JMP_SLOT || elf.R_X86_64(kind) == elf.R_X86_64_GLOB_DAT
}

// Rebuild assumes x86-64.
//
// Deprecated: use FromMemory.
func Rebuild(memory target.Memory, module target.Module) (target.File, error) {
	return FromMemory(memory, module, x86Relocations{})
}
