package main

// #include "host.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/frugal"
	"github.com/rankscope/rankscope/pkg/target"
)

// maxFetch bounds one request for memory, whose size is a C int.
const maxFetch = 1 << 20

// debuggerTarget reads through the debugger's callbacks, on the thread that called the library.
type debuggerTarget struct {
	info *C.mqs_process_info
}

// Arch must look into the process, since the interface tells only the sizes of types.
func (t debuggerTarget) Arch() target.Arch {
	pointerBits := 8 * C.host_pointer_size(t.info)
	if pointerBits != 64 {
		return target.Arch(fmt.Sprintf("%d-bit", pointerBits))
	}
	return frugal.ArchOf(t)
}

func (t debuggerTarget) ReadMemory(buffer []byte, addr target.Address) error {
	for part := range slices.Chunk(buffer, maxFetch) {
		fetched := C.host_fetch(t.info, C.mqs_taddr_t(addr), C.int(len(part)), unsafe.Pointer(&part[0]))
		if !fetched {
			return fmt.Errorf("%w at %v", target.ErrUnreadable, addr)
		}
		addr = addr.Add(int64(len(part)))
	}
	return nil
}

func (t debuggerTarget) LookupSymbol(name string) (target.Address, bool) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var address C.mqs_taddr_t
	found := bool(C.host_find_symbol(t.info, cName, &address))
	return target.Address(address), found && address != 0
}
