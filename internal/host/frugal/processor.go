package frugal

import (
	"debug/elf"
	"encoding/binary"
	"runtime"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// ArchOf gives the processor of a 64-bit process whose debugger does not tell it. It reads the header of the dynamic
// linker, or of a static program. If it finds neither, the process is taken to be of the debugger's own kind.
func ArchOf(process Debugger) target.Arch {
	// The offsets are those of r_ldbase in a struct r_debug, and of e_machine.
	const linkerOffset, machineOffset, machineSize = 32, 18, 2
	var header target.Address
	if list, found := process.LookupSymbol(linkmap.ListSymbol); found {
		linker, _ := arch.Load(process, list+linkerOffset, arch.WordSize)
		header = target.Address(linker)
	}
	if header == 0 {
		header, _ = process.LookupSymbol("__ehdr_start")
	}
	var start [machineOffset + machineSize]byte
	if header == 0 || process.ReadMemory(start[:], header) != nil || string(start[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return target.Arch(runtime.GOARCH)
	}
	machine := elf.Machine(binary.LittleEndian.Uint16(start[machineOffset:]))
	processor, err := processors.ByMachine(machine, elf.ELFCLASS64)
	if err != nil {
		return target.Arch(machine.String())
	}
	return processor.Name()
}
