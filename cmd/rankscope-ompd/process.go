package main

// #include "host.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/frugal"
	"github.com/rankscope/rankscope/internal/host/libompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// hostProcess reads through the debugger's callbacks, on the thread that called the library.
type hostProcess struct {
	callbacks *C.ompd_callbacks_t
	context   *C.ompd_address_space_context_t
}

// check fails for a context that the debugger refuses, and for a process that cannot be read.
func (p hostProcess) check() error {
	var sizes C.ompd_device_type_sizes_t
	switch C.host_sizes(p.callbacks, p.context, &sizes) {
	case C.ompd_rc_ok:
	case C.ompd_rc_stale_handle:
		return libompd.ErrStaleHandle
	default:
		return errCallback
	}
	if bits := 8 * int(sizes.sizeof_pointer); bits != 64 {
		return fmt.Errorf("%w: the process has pointers of %d bits", libompd.ErrIncompatible, bits)
	}
	return nil
}

// Arch must look into the process, since the interface tells only the sizes of types.
func (p hostProcess) Arch() target.Arch { return frugal.ArchOf(p) }

func (p hostProcess) ReadMemory(buffer []byte, addr target.Address) error {
	if len(buffer) == 0 {
		return nil
	}
	size := C.ompd_size_t(len(buffer))
	code := C.host_read(p.callbacks, p.context, C.ompd_addr_t(addr), size, unsafe.Pointer(&buffer[0]))
	if code != C.ompd_rc_ok {
		return fmt.Errorf("%w at %v", target.ErrUnreadable, addr)
	}
	return nil
}

func (p hostProcess) LookupSymbol(name string) (target.Address, bool) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var found C.ompd_address_t
	code := C.host_find_symbol(p.callbacks, p.context, cName, &found)
	// LLVM's plugin for gdb reports success for a name that it lacks, with -1 for its address.
	if code != C.ompd_rc_ok || found.address == 0 || found.address == math.MaxUint64 {
		return 0, false
	}
	return target.Address(found.address), true
}

// offer has the callbacks of rankscope_ompd_offer. They are both there, or both nil.
type offer struct {
	stopNumber C.rankscope_ompd_stop_number_fn_t
	describe   C.rankscope_ompd_describe_fn_t
}

// extensionFor gives nil if nothing is offered.
func (o offer) extensionFor(context *C.ompd_address_space_context_t) libompd.Extension {
	if o.describe == nil {
		return nil
	}
	return hostExtension{offer: o, context: context}
}

type hostExtension struct {
	offer
	context *C.ompd_address_space_context_t
}

func (e hostExtension) StopNumber() uint64 {
	return uint64(C.host_stop_number(e.stopNumber, e.context))
}

func (e hostExtension) Describe() ([]byte, error) {
	text := C.host_describe(e.describe, e.context)
	if text == nil {
		return nil, errCallback
	}
	return []byte(C.GoString(text)), nil
}
