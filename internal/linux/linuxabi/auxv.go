package linuxabi

import (
	"encoding/binary"
	"math/bits"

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
	// PageSize is 0 if the vector is missing.
	PageSize target.Address
}

// ParseAuxv decodes a 64-bit auxiliary vector.
func ParseAuxv(raw []byte) Auxv {
	const (
		entrySize     = 16 // a type and a value
		atPagesz      = 6
		atEntry       = 9
		atExecfn      = 31
		atSysinfoEhdr = 33
	)
	var auxv Auxv
	for ; len(raw) >= entrySize; raw = raw[entrySize:] {
		value := target.Address(binary.LittleEndian.Uint64(raw[8:]))
		switch binary.LittleEndian.Uint64(raw) {
		case atPagesz:
			auxv.PageSize = value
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

// Page gives the size of the process's pages. Without a likely one, that is the smallest of any processor.
func (a Auxv) Page() target.Address {
	const smallest, largest = 4 << 10, 256 << 10
	if a.PageSize < smallest || a.PageSize > largest || bits.OnesCount64(uint64(a.PageSize)) != 1 {
		return smallest
	}
	return a.PageSize
}
