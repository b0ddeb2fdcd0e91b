package core

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// notes is what a core says of its process besides memory.
type notes struct {
	description target.Description
	threads     []target.Thread
	mappings    []linuxabi.Mapping
	auxv        linuxabi.Auxv
}

const (
	noteAuxv   elf.NType = 6
	noteFiles  elf.NType = 0x46494c45
	noteSignal elf.NType = 0x53494749
)

// Offsets in a 64-bit kernel's elf_prstatus and elf_prpsinfo.
const (
	statusThreadID  = 32
	statusRegisters = 112
	infoPID         = 24
	infoParent      = 28
	infoArguments   = 56
)

func (n *notes) parse(data []byte, abi arch.KernelABI) {
	for note := range elffile.Notes(data) {
		if note.Owner != "CORE" {
			continue
		}
		switch body := note.Body; {
		case note.Type == elf.NT_PRSTATUS && len(body) >= statusRegisters+abi.RegistersSize():
			n.threads = append(n.threads, target.Thread{
				ID:        int(binary.LittleEndian.Uint32(body[statusThreadID:])),
				Registers: abi.DecodeRegisters(body[statusRegisters:]),
			})
		case note.Type == elf.NT_PRPSINFO && len(body) > infoArguments:
			n.description.PID = int(binary.LittleEndian.Uint32(body[infoPID:]))
			n.description.Parent = int(binary.LittleEndian.Uint32(body[infoParent:]))
			n.description.Command, _, _ = strings.Cut(elffile.CString(body[infoArguments:]), " ")
		// The kernel lists first the thread that took the signal.
		case note.Type == noteSignal && len(body) >= linuxabi.SignalSize && len(n.threads) == 1:
			n.description.Signal = linuxabi.ParseSignal(body)
			n.description.Signal.Thread = n.threads[0].ID
		case note.Type == noteAuxv:
			n.auxv = linuxabi.ParseAuxv(body)
		case note.Type == noteFiles:
			n.mappings = parseMappings(body)
		}
	}
}

// parseMappings decodes NT_FILE: a count, a page size, the ranges, then their paths.
func parseMappings(body []byte) []linuxabi.Mapping {
	const headerSize, entrySize = 16, 24
	if len(body) < headerSize {
		return nil
	}
	count, pageSize := binary.LittleEndian.Uint64(body), binary.LittleEndian.Uint64(body[8:])
	if body = body[headerSize:]; count > uint64(len(body)/entrySize) {
		return nil
	}
	paths := body[count*entrySize:]
	mappings := make([]linuxabi.Mapping, count)
	for i := range mappings {
		entry := body[i*entrySize:]
		var path []byte
		path, paths, _ = bytes.Cut(paths, []byte{0})
		mappings[i] = linuxabi.Mapping{
			Start:  target.Address(binary.LittleEndian.Uint64(entry)),
			End:    target.Address(binary.LittleEndian.Uint64(entry[8:])),
			Offset: binary.LittleEndian.Uint64(entry[16:]) * pageSize,
			Path:   string(path),
		}
	}
	slices.SortFunc(mappings, func(a, b linuxabi.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	return mappings
}
