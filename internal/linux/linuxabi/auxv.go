package linuxabi

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/pkg/target"
)

// Auxv is what a process's auxiliary vector says about its address space.
type Auxv struct {
	// Entry is the program's first instruction.
	Entry target.Address
	// VDSO is where the vdso starts.
	VDSO target.Address
	// ProgramName follows the environment, at the top of the first stack.
	ProgramName target.Address
}

// ParseAuxv decodes a 64-bit auxiliary vector.
func ParseAuxv(raw []byte) Auxv {
	const (
		entrySize     = 16 // a type and a value
		atEntry       = 9
		atExecfn      = 31
		atSysinfoEhdr = 33
	)
	var auxv Auxv
	for ; len(raw) >= entrySize; raw = raw[entrySize:] {
		value := target.Address(binary.LittleEndian.Uint64(raw[8:]))
		switch binary.LittleEndian.Uint64(raw) {
		case atEntry:
			auxv.Entry = value
		case atExecfn:
			auxv.ProgramName = value
		case atSysinfoEhdr:
			auxv.VDSO = value
		}
	}
	return auxv
}
