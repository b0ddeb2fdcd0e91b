package stack

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/ehframe"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// FunctionAt gives the bounds of the function that holds an address. They come from the unwind table, so a function
// needs no name.
func FunctionAt(img *image.Image, address target.Address) (arch.Code, bool) {
	module := img.ModuleAt(address)
	if module == nil {
		return arch.Code{}, false
	}
	file, err := module.File()
	if err != nil {
		return arch.Code{}, false
	}
	table := ehframe.New(file.UnwindSections(), file.ABI().Convention().ReturnAddressColumn)
	rules, err := table.RulesAt(module.FileAddress(address))
	if err != nil {
		return arch.Code{}, false
	}
	return arch.Code{Start: module.LoadedAddress(rules.Start), Size: int64(rules.End - rules.Start)}, true
}

// SmallestControlBlock is the size of a thread's control block in glibc 2.17 on arm64. x86-64 and later releases have
// only added to it.
const SmallestControlBlock = 1776

// IsStartRoutine reports whether a function is the one that a thread was created with. The thread's control block keeps
// that address for good, and no other that is code, so the place of the member need not be known.
func IsStartRoutine(img *image.Image, trace Trace, function target.Address) bool {
	// Every glibc has the start routine in this part of the block.
	var block [SmallestControlBlock]byte
	if trace.Pthread == 0 || function == 0 || img.ReadMemory(block[:], trace.Pthread) != nil {
		return false
	}
	for at := 0; at < len(block); at += arch.WordSize {
		if target.Address(binary.LittleEndian.Uint64(block[at:])) == function {
			return true
		}
	}
	return false
}
