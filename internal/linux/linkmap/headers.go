package linkmap

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

// pageSize is the smallest of any processor. A module that ends before its last page does lacks only padding.
const pageSize = 4096

// Key is a [target.Module.FileKey] for a file that is known by its path and its first page.
func Key(path string, header []byte) string {
	return fmt.Sprintf("%08x %s", crc32.ChecksumIEEE(header), path)
}

// Module describes the file whose ELF header lies at start. It gives false if none does.
func Module(memory target.Memory, path string, start target.Address) (target.Module, bool) {
	loaded, ok := readHeaders(memory, start)
	if !ok {
		return target.Module{}, false
	}
	return loaded.module(memory, path)
}

// headers are the ELF header and the table of segments of a loaded file.
type headers struct {
	start    target.Address
	file     elf.Header64
	programs []elf.Prog64
}

func readHeaders(memory target.Memory, start target.Address) (headers, bool) {
	const maxSegments = 1 << 10
	h := headers{start: start}
	raw := make([]byte, binary.Size(h.file))
	if memory.ReadMemory(raw, start) != nil || !bytes.HasPrefix(raw, []byte(elf.ELFMAG)) {
		return headers{}, false
	}
	_, _ = binary.Decode(raw, binary.LittleEndian, &h.file)
	if h.file.Phnum > maxSegments {
		return headers{}, false
	}
	h.programs = make([]elf.Prog64, h.file.Phnum)
	// The table need not be in the first page: tools that rewrite a library's search path move it to the end.
	table := make([]byte, binary.Size(h.programs))
	if memory.ReadMemory(table, start+target.Address(h.file.Phoff)) != nil {
		return headers{}, false
	}
	_, _ = binary.Decode(table, binary.LittleEndian, h.programs)
	return h, true
}

func isLoad(program elf.Prog64) bool { return elf.ProgType(program.Type) == elf.PT_LOAD }

// bias is what the loader has added to the file's addresses. It is false for a file that loads nothing.
func (h headers) bias() (target.Address, bool) {
	first := slices.IndexFunc(h.programs, isLoad)
	if first < 0 {
		return 0, false
	}
	return h.start - target.Address(h.programs[first].Vaddr-h.programs[first].Off), true
}

// dynamicSection gives that section's address in the process.
func (h headers) dynamicSection() target.Address {
	bias, _ := h.bias()
	for _, program := range slices.Backward(h.programs) {
		if elf.ProgType(program.Type) == elf.PT_DYNAMIC {
			return bias + target.Address(program.Vaddr)
		}
	}
	return bias
}

func (h headers) segmentsEnd() target.Address {
	bias, _ := h.bias()
	var end target.Address
	for _, program := range h.programs {
		if isLoad(program) {
			end = max(end, bias+target.Address(program.Vaddr+program.Memsz))
		}
	}
	return end
}

func (h headers) sectionTableEnd() target.Address {
	return h.start + target.Address(h.file.Shoff+uint64(h.file.Shnum)*uint64(h.file.Shentsize))
}

func (h headers) module(memory target.Memory, path string) (target.Module, bool) {
	module := target.Module{Path: path, Start: h.start, End: h.segmentsEnd()}
	if path == linuxabi.VDSO {
		// The kernel maps its section table too.
		module.End = max(module.End, h.sectionTableEnd())
	} else {
		firstPage := make([]byte, pageSize)
		if memory.ReadMemory(firstPage, h.start) != nil {
			return target.Module{}, false
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			module.Path = resolved
		}
		module.FileKey = Key(module.Path, firstPage)
	}
	module.End = (module.End + pageSize - 1) &^ (pageSize - 1)
	return module, module.End > module.Start
}
