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
	// blocked has the signal mask of each thread, by its id.
	blocked map[int]uint64
	// vectors has the floating-point registers of each.
	vectors map[int][]byte
	// mappings are those of files, sorted by address.
	mappings []linuxabi.Mapping
	auxv     linuxabi.Auxv
}

// The types of note that package elf lacks.
const (
	noteAuxv   elf.NType = 6          // NT_AUXV
	noteFiles  elf.NType = 0x46494c45 // NT_FILE
	noteSignal elf.NType = 0x53494749 // NT_SIGINFO
)

// Offsets in a 64-bit kernel's struct elf_prstatus.
const (
	prstatusBlocked   = 24  // pr_sighold
	prstatusThreadID  = 32  // pr_pid
	prstatusRegisters = 112 // pr_reg
)

// Offsets in a 64-bit kernel's struct elf_prpsinfo.
const (
	prpsinfoPID       = 24 // pr_pid
	prpsinfoParent    = 28 // pr_ppid
	prpsinfoArguments = 56 // pr_psargs
)

// addNotes passes over a note that is too short for its type.
func (n *notes) addNotes(data []byte, abi arch.KernelABI) {
	for note := range elffile.Notes(data) {
		if note.Owner == "LINUX" {
			n.completeThread(note, abi)
		}
		if note.Owner != "CORE" {
			continue
		}
		switch note.Type {
		case elf.NT_PRSTATUS:
			n.addThread(note.Body, abi)
		case elf.NT_PRPSINFO:
			n.setProcess(note.Body)
		case noteSignal:
			n.setSignal(note.Body)
		case noteAuxv:
			n.auxv = linuxabi.ParseAuxv(note.Body)
		case noteFiles:
			n.mappings = parseMappings(note.Body)
		case elf.NT_FPREGSET:
			n.setVectors(note.Body)
		default: // Nothing needs the others.
		}
	}
}

func (n *notes) addThread(prstatus []byte, abi arch.KernelABI) {
	if len(prstatus) < prstatusRegisters+abi.RegistersSize() {
		return
	}
	id := int(binary.LittleEndian.Uint32(prstatus[prstatusThreadID:]))
	n.threads = append(n.threads, target.Thread{ID: id, Registers: abi.DecodeRegisters(prstatus[prstatusRegisters:])})
	if n.blocked == nil {
		n.blocked = map[int]uint64{}
	}
	n.blocked[id] = binary.LittleEndian.Uint64(prstatus[prstatusBlocked:])
}

// completeThread takes a note that belongs to the last thread.
func (n *notes) completeThread(note elffile.Note, abi arch.KernelABI) {
	if len(n.threads) == 0 {
		return
	}
	for _, set := range abi.FurtherRegisters() {
		if set.Type == note.Type && len(note.Body) >= set.Size {
			set.Decode(note.Body, n.threads[len(n.threads)-1].Registers)
		}
	}
}

// setVectors takes a note that belongs to the last thread.
func (n *notes) setVectors(registers []byte) {
	if len(n.threads) == 0 {
		return
	}
	if n.vectors == nil {
		n.vectors = map[int][]byte{}
	}
	n.vectors[n.threads[len(n.threads)-1].ID] = registers
}

func (n *notes) setProcess(prpsinfo []byte) {
	if len(prpsinfo) <= prpsinfoArguments {
		return
	}
	n.description.PID = int(binary.LittleEndian.Uint32(prpsinfo[prpsinfoPID:]))
	n.description.Parent = int(binary.LittleEndian.Uint32(prpsinfo[prpsinfoParent:]))
	commandLine := elffile.CString(prpsinfo[prpsinfoArguments:])
	n.description.Command, _, _ = strings.Cut(commandLine, " ")
}

// setSignal keeps only the signal of the first thread. The kernel lists first the thread that took the signal.
func (n *notes) setSignal(siginfo []byte) {
	if len(siginfo) < linuxabi.SignalSize || len(n.threads) != 1 {
		return
	}
	n.description.Signal = linuxabi.ParseSignal(siginfo)
	n.description.Signal.Thread = n.threads[0].ID
}

// parseMappings decodes NT_FILE: a count, a page size, the ranges, then their paths.
// Each range has a start, an end, and an offset in pages.
func parseMappings(body []byte) []linuxabi.Mapping {
	const (
		headerSize = 2 * wordSize
		entrySize  = 3 * wordSize
	)
	if len(body) < headerSize {
		return nil
	}
	count := word(body, 0)
	offsetUnit := word(body, 1)
	entries := body[headerSize:]
	if count > uint64(len(entries)/entrySize) {
		return nil
	}
	paths := entries[count*entrySize:]
	mappings := make([]linuxabi.Mapping, count)
	for i := range mappings {
		entry := entries[i*entrySize:]
		path, laterPaths, _ := bytes.Cut(paths, []byte{0})
		paths = laterPaths
		mappings[i] = linuxabi.Mapping{
			Start:  target.Address(word(entry, 0)),
			End:    target.Address(word(entry, 1)),
			Offset: word(entry, 2) * offsetUnit,
			Path:   string(path),
		}
	}
	slices.SortFunc(mappings, func(a, b linuxabi.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	return mappings
}

const wordSize = 8

func word(data []byte, index int) uint64 { return binary.LittleEndian.Uint64(data[index*wordSize:]) }
