package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
)

// headers is what a core's ELF header and its table of segments say.
type headers struct {
	processor arch.Processor
	programs  []elf.Prog64
}

// readHeaders does not use elf.NewFile, which fails on a core that is cut
// short before its section table and on one with 65,535 segments or more.
func readHeaders(data []byte) (headers, error) {
	var header elf.Header64
	_, err := binary.Decode(data, binary.LittleEndian, &header)
	if err != nil || !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return headers{}, ErrNotCore
	}
	processor, err := processorOfCore(header)
	if err != nil {
		return headers{}, err
	}
	table := tail(data, header.Phoff)
	count := programCount(data, header)
	if count > len(table)/binary.Size(elf.Prog64{}) {
		return headers{}, errors.New("the core is cut short inside its header. " + checkLimits)
	}
	programs := make([]elf.Prog64, count)
	_, err = binary.Decode(table, binary.LittleEndian, programs)
	return headers{processor: processor, programs: programs}, err
}

// processorOfCore also refuses an ELF file that is no core.
func processorOfCore(header elf.Header64) (arch.Processor, error) {
	kind := elf.Type(header.Type)
	machine := elf.Machine(header.Machine)
	// A big-endian core cannot be read, but the error should name its processor.
	if elf.Data(header.Ident[elf.EI_DATA]) == elf.ELFDATA2MSB {
		kind = elf.Type(bits.ReverseBytes16(header.Type))
		machine = elf.Machine(bits.ReverseBytes16(header.Machine))
	}
	if kind != elf.ET_CORE {
		return nil, fmt.Errorf("%w: it is a program or a library", ErrNotCore)
	}
	processor, err := processors.ByMachine(machine, elf.Class(header.Ident[elf.EI_CLASS]))
	if err != nil {
		return nil, fmt.Errorf("the core is of %w", err)
	}
	return processor, nil
}

// programCount gives the number of segments, which need not fit the ELF header's 16 bits.
func programCount(data []byte, header elf.Header64) int {
	const countIsInFirstSection = 0xffff // PN_XNUM
	if header.Phnum != countIsInFirstSection {
		return int(header.Phnum)
	}
	var section elf.Section64
	if _, err := binary.Decode(tail(data, header.Shoff), binary.LittleEndian, &section); err == nil {
		return int(section.Info)
	}
	// That section ends the file, so a core that is cut short lacks it. The kernel's
	// first segment has the notes, and those follow the table directly.
	var notes elf.Prog64
	if entrySize, err := binary.Decode(tail(data, header.Phoff), binary.LittleEndian, &notes); err == nil {
		return int((notes.Off - header.Phoff) / uint64(entrySize))
	}
	return int(header.Phnum)
}

// tail is empty for an offset beyond the data.
func tail(data []byte, offset uint64) []byte {
	return data[min(offset, uint64(len(data))):]
}

// fullSize is the length that the core would have if nothing were missing.
func (h headers) fullSize() uint64 {
	var size uint64
	for _, program := range h.programs {
		if program.Filesz == 0 {
			continue
		}
		// The bounds keep damaged numbers from overflowing the sum.
		end := min(program.Off, math.MaxInt64) + min(program.Filesz, math.MaxInt64)
		size = max(size, end)
	}
	return size
}
