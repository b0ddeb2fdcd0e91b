package main

// #include "host.h"
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/rankscope/rankscope/pkg/target"
)

// hosted reads through the debugger's callbacks, on the thread that called the library.
type hosted struct{ info *C.mqs_process_info }

// Arch takes the process to be of the debugger's own kind, since the interface tells only the sizes of types.
func (h hosted) Arch() target.Arch {
	if size := C.host_pointer_size(h.info); size != 8 {
		return target.Arch(fmt.Sprintf("%d-bit", 8*size))
	}
	return target.Arch(runtime.GOARCH)
}

func (h hosted) ReadMemory(p []byte, addr target.Address) error {
	const largest = 1 << 20
	for part := range slices.Chunk(p, largest) {
		if C.host_fetch(h.info, C.mqs_taddr_t(addr), C.int(len(part)), unsafe.Pointer(&part[0])) == 0 {
			return fmt.Errorf("%w at %v", target.ErrUnreadable, addr)
		}
		addr = addr.Add(int64(len(part)))
	}
	return nil
}

func (h hosted) LookupSymbol(name string) (target.Address, bool) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	var address C.mqs_taddr_t
	found := C.host_find(h.info, text, &address) != 0
	return target.Address(address), found && address != 0
}
