package main

// This file has what the library gives away in the debugger's memory: handles, texts and arrays.

// #include "host.h"
import "C"

import (
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

// allocate gives count elements, which is at least one.
func allocate[T any](count int) ([]T, error) {
	var element T
	var block unsafe.Pointer
	size := C.ompd_size_t(count) * C.ompd_size_t(unsafe.Sizeof(element))
	code := C.host_allocate(session.callbacks, size, &block)
	if code != C.ompd_rc_ok || block == nil {
		return nil, errNoMemory
	}
	return unsafe.Slice((*T)(block), count), nil
}

func free(block unsafe.Pointer) error {
	if C.host_free(session.callbacks, block) != C.ompd_rc_ok {
		return errCallback
	}
	return nil
}

// giveText stores a copy that the debugger must free.
func giveText(out **C.const_char, text string) error {
	block, err := allocate[byte](len(text) + 1)
	if err != nil {
		return err
	}
	copy(block, text+"\x00")
	*out = (*C.const_char)(unsafe.Pointer(&block[0]))
	return nil
}

// giveHandle stores the address of a new block. Only that address matters: it leads to the handle until it is released.
func giveHandle(out unsafe.Pointer, handle libompd.Handle) error {
	block, err := allocate[uint64](1)
	if err != nil {
		return err
	}
	pointer := unsafe.Pointer(&block[0])
	session.handles[pointer] = handle
	*(*unsafe.Pointer)(out) = pointer
	return nil
}

// withHandle runs a call on a handle. One that is null, released or of another kind is stale.
func withHandle[H libompd.Handle](pointer unsafe.Pointer, call func(H) error) C.ompd_rc_t {
	return serve(func() error {
		handle, ok := session.handles[pointer].(H)
		if !ok {
			return libompd.ErrStaleHandle
		}
		return call(handle)
	})
}

// follow runs a call that leads from one handle to another.
func follow[From, To libompd.Handle](pointer, out unsafe.Pointer, step func(From) (To, error)) C.ompd_rc_t {
	return withHandle(pointer, func(from From) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		to, err := step(from)
		if err != nil {
			return err
		}
		return giveHandle(out, to)
	})
}

// compare runs a call that orders two handles.
func compare[H libompd.Handle](first, second unsafe.Pointer, out *C.int, order func(H, H) (int, error)) C.ompd_rc_t {
	return withHandle(first, func(a H) error {
		b, ok := session.handles[second].(H)
		if !ok {
			return libompd.ErrStaleHandle
		}
		if out == nil {
			return libompd.ErrBadInput
		}
		result, err := order(a, b)
		*out = C.int(result)
		return err
	})
}

// release runs a call that releases a handle, even one whose thread, region or task has ended.
func release[H libompd.Handle](pointer unsafe.Pointer) C.ompd_rc_t {
	return withHandle(pointer, func(H) error { return forget(pointer) })
}

func forget(handle unsafe.Pointer) error {
	delete(session.handles, handle)
	return free(handle)
}
