// Package processors lists the processors whose programs can be read. No other
// package imports an implementation of [arch.Processor].
package processors

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/arch/arm64"
	"github.com/rankscope/rankscope/pkg/target"
)

func all() []arch.Processor {
	return []arch.Processor{amd64.Processor{}, arm64.Processor{}}
}

// ByName finds the processor of a target.
func ByName(name target.Arch) (arch.Processor, bool) {
	for _, processor := range all() {
		if processor.Name() == name {
			return processor, true
		}
	}
	return nil, false
}

// Names lists the names that [ByName] knows, for messages.
func Names() string {
	return list(func(processor arch.Processor) string { return string(processor.Name()) })
}

// ByMachine finds the processor of an ELF file. Its error ends a sentence such as "the core is of".
func ByMachine(machine elf.Machine, class elf.Class) (arch.Processor, error) {
	for _, processor := range all() {
		if processor.Machine() == machine && class == elf.ELFCLASS64 {
			return processor, nil
		}
	}
	return nil, fmt.Errorf("%s, and only %s can be read", describe(machine, class), list(arch.Processor.Description))
}

func list(name func(arch.Processor) string) string {
	var names []string
	for _, processor := range all() {
		names = append(names, name(processor))
	}
	return strings.Join(names, " and ")
}

// describe names a processor that cannot be read as people do.
func describe(machine elf.Machine, class elf.Class) string {
	if machine == elf.EM_X86_64 && class == elf.ELFCLASS32 {
		return "x32"
	}
	switch machine {
	case elf.EM_AARCH64:
		return "arm64 with 32-bit pointers"
	case elf.EM_ARM:
		return "32-bit arm"
	case elf.EM_PPC64:
		return "ppc64 (POWER)"
	case elf.EM_RISCV:
		return "riscv64 (RISC-V)"
	case elf.EM_386:
		return "32-bit x86 (i386)"
	case elf.EM_S390:
		return "s390x"
	default:
		return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
	}
}
