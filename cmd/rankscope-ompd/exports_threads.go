package main

// #include "host.h"
import "C"

import (
	"encoding/binary"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

func withThread(thread *C.ompd_thread_handle_t, call func(libompd.Thread) error) C.ompd_rc_t {
	return withHandle(unsafe.Pointer(thread), call)
}

// idBuffer gives the debugger's place for a native id. Every processor that can be read is little-endian.
func idBuffer(kind C.ompd_thread_id_t, size C.ompd_size_t, id unsafe.Pointer) ([]byte, error) {
	if err := libompd.CheckID(libompd.IDKind(kind), uint64(size)); err != nil {
		return nil, err
	}
	if id == nil {
		return nil, libompd.ErrBadInput
	}
	return unsafe.Slice((*byte)(id), size), nil
}

//export ompd_get_thread_handle
func ompd_get_thread_handle(
	handle *C.ompd_address_space_handle_t,
	kind C.ompd_thread_id_t,
	idSize C.ompd_size_t,
	id *C.const_void,
	out **C.ompd_thread_handle_t,
) C.ompd_rc_t {
	find := func(space *libompd.AddressSpace) (libompd.Thread, error) {
		buffer, err := idBuffer(kind, idSize, unsafe.Pointer(id))
		if err != nil {
			return libompd.Thread{}, err
		}
		var widened [C.sizeof_uint64_t]byte
		copy(widened[:], buffer)
		return space.Thread(libompd.IDKind(kind), binary.LittleEndian.Uint64(widened[:]))
	}
	return follow(unsafe.Pointer(handle), unsafe.Pointer(out), find)
}

//export ompd_get_thread_in_parallel
func ompd_get_thread_in_parallel(
	handle *C.ompd_parallel_handle_t,
	number C.int,
	out **C.ompd_thread_handle_t,
) C.ompd_rc_t {
	member := func(region libompd.Region) (libompd.Thread, error) { return region.Thread(int(number)) }
	return follow(unsafe.Pointer(handle), unsafe.Pointer(out), member)
}

//export ompd_rel_thread_handle
func ompd_rel_thread_handle(handle *C.ompd_thread_handle_t) C.ompd_rc_t {
	return release[libompd.Thread](unsafe.Pointer(handle))
}

//export ompd_thread_handle_compare
func ompd_thread_handle_compare(first, second *C.ompd_thread_handle_t, out *C.int) C.ompd_rc_t {
	return compare(unsafe.Pointer(first), unsafe.Pointer(second), out, libompd.Thread.Compare)
}

//export ompd_get_thread_id
func ompd_get_thread_id(
	handle *C.ompd_thread_handle_t,
	kind C.ompd_thread_id_t,
	idSize C.ompd_size_t,
	out unsafe.Pointer,
) C.ompd_rc_t {
	return withThread(handle, func(thread libompd.Thread) error {
		buffer, err := idBuffer(kind, idSize, out)
		if err != nil {
			return err
		}
		id, err := thread.ID(libompd.IDKind(kind))
		copy(buffer, binary.LittleEndian.AppendUint64(nil, id))
		return err
	})
}

// ompd_get_device_from_thread gives the very pointer that ompd_process_initialize gave, as the standard asks.
//
//export ompd_get_device_from_thread
func ompd_get_device_from_thread(handle *C.ompd_thread_handle_t, out **C.ompd_address_space_handle_t) C.ompd_rc_t {
	return withThread(handle, func(thread libompd.Thread) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		space, err := thread.AddressSpace()
		for pointer, known := range session.handles {
			if known == space {
				*out = (*C.ompd_address_space_handle_t)(pointer)
			}
		}
		return err
	})
}

//export ompd_enumerate_states
func ompd_enumerate_states(
	space *C.ompd_address_space_handle_t,
	current C.ompd_word_t,
	outState *C.ompd_word_t,
	outName **C.const_char,
	outMore *C.ompd_word_t,
) C.ompd_rc_t {
	return withSpace(space, func(*libompd.AddressSpace) error {
		if outState == nil || outName == nil || outMore == nil {
			return libompd.ErrBadInput
		}
		next, more, err := libompd.NextState(libompd.State(current))
		if err != nil {
			return err
		}
		*outState = C.ompd_word_t(next)
		*outMore = C.ompd_word_t(oneIf(more))
		return giveText(outName, next.String())
	})
}

func oneIf(isTrue bool) C.int {
	if isTrue {
		return 1
	}
	return 0
}

// ompd_get_state lets outWaitID be null, as the standard does.
//
//export ompd_get_state
func ompd_get_state(handle *C.ompd_thread_handle_t, outState *C.ompd_word_t, outWaitID *C.ompd_wait_id_t) C.ompd_rc_t {
	return withThread(handle, func(thread libompd.Thread) error {
		if outState == nil {
			return libompd.ErrBadInput
		}
		state, waitID, err := thread.State()
		if err != nil {
			return err
		}
		*outState = C.ompd_word_t(state)
		if outWaitID != nil {
			*outWaitID = C.ompd_wait_id_t(waitID)
		}
		return nil
	})
}
