// Package linkmap finds a process's modules in its memory, for debuggers that do not hand over its mappings.
package linkmap

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// ListSymbol names the dynamic linker's list of modules.
const ListSymbol = "_r_debug"

const (
	pageSize = 4096
	// MaxPath bounds a file's name.
	MaxPath    = 4096
	maxModules = 1 << 14
)

// Key is a [target.Module.FileKey] for a file that is known by its path and its first page.
func Key(path string, header []byte) string {
	return fmt.Sprintf("%08x %s", crc32.ChecksumIEEE(header), path)
}

// Module describes the file whose ELF header lies at start. It gives false if none does.
func Module(memory target.Memory, path string, start target.Address) (target.Module, bool) {
	module, _, ok := describe(memory, path, start)
	return module, ok
}

// headers reads the ELF header at start, and the table of segments.
func headers(memory target.Memory, start target.Address) (header elf.Header64, programs []elf.Prog64, ok bool) {
	raw := make([]byte, binary.Size(header))
	if memory.ReadMemory(raw, start) != nil || !bytes.HasPrefix(raw, []byte(elf.ELFMAG)) {
		return header, nil, false
	}
	_, _ = binary.Decode(raw, binary.LittleEndian, &header)
	const mostSegments = 1 << 10
	programs = make([]elf.Prog64, min(header.Phnum, mostSegments))
	// Tools that rewrite a library's search path move this table to the end of the file.
	table := make([]byte, binary.Size(programs))
	if header.Phnum > mostSegments || memory.ReadMemory(table, start+target.Address(header.Phoff)) != nil {
		return header, nil, false
	}
	_, _ = binary.Decode(table, binary.LittleEndian, programs)
	return header, programs, true
}

// describe also gives the address of the module's dynamic section.
func describe(memory target.Memory, path string, start target.Address) (module target.Module, dynamic target.Address, ok bool) {
	page := make([]byte, pageSize)
	header, programs, ok := headers(memory, start)
	if !ok || memory.ReadMemory(page, start) != nil {
		return module, 0, false
	}
	module = target.Module{Path: path, Start: start}
	var bias target.Address
	for _, program := range programs {
		if elf.ProgType(program.Type) == elf.PT_LOAD {
			if module.End == 0 {
				bias = start - target.Address(program.Vaddr-program.Off)
			}
			module.End = max(module.End, bias+target.Address(program.Vaddr+program.Memsz))
		} else if elf.ProgType(program.Type) == elf.PT_DYNAMIC {
			dynamic = target.Address(program.Vaddr)
		}
	}
	if path == linuxabi.VDSO {
		// The kernel maps its section table too.
		module.End = max(module.End, start+target.Address(header.Shoff)+target.Address(header.Shnum)*target.Address(header.Shentsize))
	} else {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			module.Path = resolved
		}
		module.FileKey = Key(module.Path, page)
	}
	module.End = (module.End + pageSize - 1) &^ (pageSize - 1)
	return module, bias + dynamic, module.End > start
}

// link is the public part of a struct link_map.
type link struct{ Bias, Name, Dynamic, Next target.Address }

// Modules follows the dynamic linker's list, which lies at the address of
// [ListSymbol]. The list does not name the executable.
func Modules(memory target.Memory, list target.Address, executable string) ([]target.Module, error) {
	var modules []target.Module
	walk := layout.At(memory, list)
	next := walk.Element(1).Address()
	for count := 0; next != 0 && walk.Err() == nil; count++ {
		if count == maxModules {
			return nil, errors.New("the dynamic linker's list of libraries has no end")
		}
		entry := walk.Moved(next)
		l := link{entry.Element(0).Address(), entry.Element(1).Address(), entry.Element(2).Address(), entry.Element(3).Address()}
		// The dynamic linker's own name lies in the executable's constants, which a core may lack.
		path := layout.At(memory, l.Name).Text(MaxPath)
		if count == 0 {
			path = executable
		} else if strings.HasPrefix(path, "linux-vdso") {
			path = linuxabi.VDSO
		}
		if module, ok := l.module(memory, path); ok || count == 0 {
			modules = append(modules, module)
		}
		next = l.Next
	}
	if err := walk.Err(); err != nil {
		return nil, fmt.Errorf("the dynamic linker's list of libraries: %w", err)
	}
	return modules, nil
}

func (l link) module(memory target.Memory, path string) (target.Module, bool) {
	// A file starts at address 0, unless it is an executable with one of the linkers' fixed addresses.
	for _, first := range []target.Address{0, 0x400000, 0x200000} {
		if module, dynamic, ok := describe(memory, path, l.Bias+first); ok && dynamic == l.Dynamic {
			return module, true
		}
	}
	return target.Module{Path: path}, false
}

// Open opens a module's file on this machine.
func Open(memory target.Memory, module target.Module) (target.File, error) {
	if module.Path == linuxabi.VDSO {
		return linuxabi.OpenVDSO(memory, module)
	}
	if module.Start == 0 {
		return nil, errors.New("its place in memory is not known")
	}
	return linuxabi.OpenRegular(module.Path)
}
