package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
)

// programHeaders does not use elf.NewFile, which fails on a core that is cut
// short before its section table and on one with 65,535 segments or more.
func programHeaders(data []byte) ([]elf.Prog64, error) {
	var header elf.Header64
	if _, err := binary.Decode(data, binary.LittleEndian, &header); err != nil || !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, ErrNotCore
	}
	kind, machine := elf.Type(header.Type), elf.Machine(header.Machine)
	if elf.Data(header.Ident[elf.EI_DATA]) == elf.ELFDATA2MSB {
		kind, machine = elf.Type(binary.BigEndian.Uint16(data[16:])), elf.Machine(binary.BigEndian.Uint16(data[18:]))
	}
	if kind != elf.ET_CORE {
		return nil, fmt.Errorf("%w: it is a program or a library", ErrNotCore)
	}
	if machine != elf.EM_X86_64 || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return nil, fmt.Errorf("the core is from a %v machine, and only 64-bit x86 can be read", machine)
	}
	from := func(offset uint64) []byte { return data[min(offset, uint64(len(data))):] }
	cutShort := errors.New("the core is cut short inside its header. Check `ulimit -c` and the free disk space")
	count := int(header.Phnum)
	const countInFirstSection = 0xffff
	if count == countInFirstSection {
		var first elf.Section64
		if _, err := binary.Decode(from(header.Shoff), binary.LittleEndian, &first); err != nil {
			return nil, cutShort
		}
		count = int(first.Info)
	}
	if count > len(from(header.Phoff))/binary.Size(elf.Prog64{}) {
		return nil, cutShort
	}
	programs := make([]elf.Prog64, count)
	_, err := binary.Decode(from(header.Phoff), binary.LittleEndian, programs)
	return programs, err
}
