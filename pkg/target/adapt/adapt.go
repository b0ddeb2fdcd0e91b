// Package adapt turns what a debugger knows of a process into the values of package target.
package adapt

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// Module describes the file whose ELF header lies at start, for [target.Modules]. The vdso's path is "[vdso]".
// It fails for a file that is only mapped as data, unless that is an ELF file too.
func Module(memory target.Memory, path string, start target.Address) (target.Module, error) {
	module, isModule := linkmap.Module(memory, path, start)
	if !isModule {
		return target.Module{}, fmt.Errorf("no ELF header of %s can be read at %v", path, start)
	}
	return module, nil
}

// OpenModule opens a module's file on this machine, for [target.Modules]. It reads the vdso from memory.
func OpenModule(memory target.Memory, module target.Module) (target.File, error) {
	return linkmap.Open(memory, module)
}

// Registers takes a thread's registers by the names that debuggers use, in lower case. It ignores other names.
//
// On x86-64 "rip" and "rsp" are required. Any other of "rax" to "r15" that is left out is marked as unknown.
// OpenMP needs "fs_base", and "orig_rax" helps to tell the system call.
//
// On arm64 "pc" and "sp" are required, and the others are "x0" to "x30". "fp" and "lr" serve for the last two.
// OpenMP needs "tpidr".
func Registers(arch target.Arch, values map[string]uint64) (*target.Registers, error) {
	processor, supported := processors.ByName(arch)
	if !supported {
		return nil, fmt.Errorf("the registers are those of %s, and only %s can be read", arch, processors.Names())
	}
	return processor.NamedRegisters(values)
}
