package main

// #include "host.h"
import "C"

import (
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

func withSpace(space *C.ompd_address_space_handle_t, call func(*libompd.AddressSpace) error) C.ompd_rc_t {
	return withHandle(unsafe.Pointer(space), call)
}

//export ompd_process_initialize
func ompd_process_initialize(context *C.ompd_address_space_context_t, out **C.ompd_address_space_handle_t) C.ompd_rc_t {
	return serve(func() error {
		if context == nil || out == nil {
			return libompd.ErrBadInput
		}
		if session.library == nil {
			return errCallback
		}
		process := hostProcess{callbacks: session.callbacks, context: context}
		if err := process.check(); err != nil {
			return err
		}
		session.lastReason = ""
		space, err := session.library.Open(process, session.offer.extensionFor(context))
		if err != nil {
			return err
		}
		return giveHandle(unsafe.Pointer(out), space)
	})
}

// ompd_device_initialize refuses every device, since only the host is read.
//
//export ompd_device_initialize
func ompd_device_initialize(
	space *C.ompd_address_space_handle_t,
	device *C.ompd_address_space_context_t,
	kind C.ompd_device_t,
	idSize C.ompd_size_t,
	id unsafe.Pointer,
	out **C.ompd_address_space_handle_t,
) C.ompd_rc_t {
	return withSpace(space, func(*libompd.AddressSpace) error {
		if device == nil || out == nil {
			return libompd.ErrBadInput
		}
		return libompd.ErrUnsupported
	})
}

//export ompd_rel_address_space_handle
func ompd_rel_address_space_handle(handle *C.ompd_address_space_handle_t) C.ompd_rc_t {
	return withSpace(handle, func(space *libompd.AddressSpace) error {
		space.Release()
		return forget(unsafe.Pointer(handle))
	})
}

//export ompd_get_device_thread_id_kinds
func ompd_get_device_thread_id_kinds(
	space *C.ompd_address_space_handle_t,
	outKinds **C.ompd_thread_id_t,
	outSizes **C.ompd_size_t,
	count *C.int,
) C.ompd_rc_t {
	return withSpace(space, func(*libompd.AddressSpace) error {
		if outKinds == nil || outSizes == nil || count == nil {
			return libompd.ErrBadInput
		}
		supported := []C.ompd_thread_id_t{C.OMPD_THREAD_ID_PTHREAD, C.OMPD_THREAD_ID_LWP}
		kinds, err := allocate[C.ompd_thread_id_t](len(supported))
		if err != nil {
			return err
		}
		sizes, err := allocate[C.ompd_size_t](len(supported))
		if err != nil {
			_ = free(unsafe.Pointer(&kinds[0]))
			return err
		}
		for i, kind := range supported {
			kinds[i] = kind
			sizes[i] = C.sizeof_uint64_t
		}
		*outKinds = &kinds[0]
		*outSizes = &sizes[0]
		*count = C.int(len(supported))
		return nil
	})
}

//export ompd_get_omp_version
func ompd_get_omp_version(handle *C.ompd_address_space_handle_t, out *C.ompd_word_t) C.ompd_rc_t {
	return withSpace(handle, func(space *libompd.AddressSpace) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		version, err := space.Version()
		*out = C.ompd_word_t(version)
		return err
	})
}

//export ompd_get_omp_version_string
func ompd_get_omp_version_string(handle *C.ompd_address_space_handle_t, out **C.const_char) C.ompd_rc_t {
	return withSpace(handle, func(space *libompd.AddressSpace) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		text, err := space.VersionString()
		if err != nil {
			return err
		}
		return giveText(out, text)
	})
}
