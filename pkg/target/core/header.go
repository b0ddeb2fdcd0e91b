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

// readHeader does not use elf.NewFile, which fails on a core that is cut
// short before its section table and on one with 65,535 segments or more.
func readHeader(data []byte) (elf.Header64, arch.Processor, error) {
	var header elf.Header64
	_, err := binary.Decode(data, binary.LittleEndian, &header)
	if err != nil || !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return header, nil, ErrNotCore
	}
	kind := elf.Type(header.Type)
	machine := elf.Machine(header.Machine)
	// A big-endian core cannot be read, but the error should name its processor.
	if elf.Data(header.Ident[elf.EI_DATA]) == elf.ELFDATA2MSB {
		kind = elf.Type(bits.ReverseBytes16(header.Type))
		machine = elf.Machine(bits.ReverseBytes16(header.Machine))
	}
	if kind != elf.ET_CORE {
		return header, nil, fmt.Errorf("%w: it is a program or a library", ErrNotCore)
	}
	processor, err := processors.ByMachine(machine, elf.Class(header.Ident[elf.EI_CLASS]))
	if err != nil {
		return header, nil, fmt.Errorf("the core is of %w", err)
	}
	return header, processor, nil
}

func programHeaders(data []byte) ([]elf.Prog64, error) {
	header, _, err := readHeader(data)
	if err != nil {
		return nil, err
	}
	from := func(offset uint64) []byte { return data[min(offset, uint64(len(data))):] }
	cutShort := errors.New("the core is cut short inside its header. " + checkLimits)
	count := int(header.Phnum)
	const countInFirstSection = 0xffff
	if count == countInFirstSection {
		var first elf.Section64
		var notes elf.Prog64
		if _, err := binary.Decode(from(header.Shoff), binary.LittleEndian, &first); err == nil {
			count = int(first.Info)
		} else if _, err := binary.Decode(from(header.Phoff), binary.LittleEndian, &notes); err == nil {
			// That section ends the file, but the kernel's notes follow the table directly.
			count = int((notes.Off - header.Phoff) / uint64(binary.Size(notes)))
		}
	}
	if count > len(from(header.Phoff))/binary.Size(elf.Prog64{}) {
		return nil, cutShort
	}
	programs := make([]elf.Prog64, count)
	_, err = binary.Decode(from(header.Phoff), binary.LittleEndian, programs)
	return programs, err
}

// fullSize is the length that the core would have if nothing were missing.
func fullSize(programs []elf.Prog64) (size uint64) {
	for _, program := range programs {
		if program.Filesz > 0 {
			size = max(size, min(program.Off, math.MaxInt64)+min(program.Filesz, math.MaxInt64))
		}
	}
	return size
}
