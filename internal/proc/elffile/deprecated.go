package elffile

import (
	"debug/elf"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch/processors"
)

// Heading is an old name.
//
// Deprecated: use DeclarationLine.
func (f *File) Heading(address uint64) (string, int) { return f.DeclarationLine(address) }

// Constants is an old name.
//
// Deprecated: use ReadOnlyData.
func (f *File) Constants() []byte { return f.ReadOnlyData() }

// Architecture names a processor that cannot be read.
//
// Deprecated: use the error of processors.ByMachine.
func Architecture(machine elf.Machine, class elf.Class) string {
	processor, err := processors.ByMachine(machine, class)
	if err == nil {
		return processor.Description()
	}
	name, _, _ := strings.Cut(err.Error(), ", and only")
	return name
}
