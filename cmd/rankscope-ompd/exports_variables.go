package main

// #include "host.h"
import "C"

import (
	"strings"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

//export ompd_get_display_control_vars
func ompd_get_display_control_vars(handle *C.ompd_address_space_handle_t, out **C.const_text) C.ompd_rc_t {
	return withSpace(handle, func(space *libompd.AddressSpace) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		pairs, err := space.DisplayVariables()
		if err != nil {
			return err
		}
		return giveList(out, pairs)
	})
}

// giveList stores one block: a pointer to each text, a null pointer, and then the texts.
func giveList(out **C.const_text, texts []string) error {
	pointerCount := len(texts) + 1
	start := pointerCount * C.sizeof_uintptr_t
	characters := strings.Join(texts, "\x00") + "\x00"
	block, err := allocate[byte](start + len(characters))
	if err != nil {
		return err
	}
	clear(block)
	copy(block[start:], characters)
	pointers := unsafe.Slice((**byte)(unsafe.Pointer(&block[0])), pointerCount)
	for i, text := range texts {
		pointers[i] = &block[start]
		start += len(text) + 1
	}
	*out = (*C.const_text)(unsafe.Pointer(&block[0]))
	return nil
}

//export ompd_rel_display_control_vars
func ompd_rel_display_control_vars(list **C.const_text) C.ompd_rc_t {
	return serve(func() error {
		if list == nil || *list == nil {
			return libompd.ErrBadInput
		}
		block := unsafe.Pointer(*list)
		*list = nil
		return free(block)
	})
}

//export ompd_enumerate_icvs
func ompd_enumerate_icvs(
	space *C.ompd_address_space_handle_t,
	current C.ompd_icv_id_t,
	outID *C.ompd_icv_id_t,
	outName **C.const_char,
	outScope *C.ompd_scope_t,
	outMore *C.int,
) C.ompd_rc_t {
	return withSpace(space, func(*libompd.AddressSpace) error {
		if outID == nil || outName == nil || outScope == nil || outMore == nil {
			return libompd.ErrBadInput
		}
		next, more, err := libompd.NextICV(uint64(current))
		if err != nil {
			return err
		}
		*outID = C.ompd_icv_id_t(next.ID)
		*outScope = C.ompd_scope_t(next.Scope)
		*outMore = oneIf(more)
		return giveText(outName, next.Name)
	})
}

//export ompd_get_icv_from_scope
func ompd_get_icv_from_scope(
	pointer unsafe.Pointer,
	scope C.ompd_scope_t,
	id C.ompd_icv_id_t,
	out *C.ompd_word_t,
) C.ompd_rc_t {
	return withHandle(pointer, func(handle libompd.Handle) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		number, err := libompd.Number(handle, libompd.Scope(scope), uint64(id))
		*out = C.ompd_word_t(number)
		return err
	})
}

//export ompd_get_icv_string_from_scope
func ompd_get_icv_string_from_scope(
	pointer unsafe.Pointer,
	scope C.ompd_scope_t,
	id C.ompd_icv_id_t,
	out **C.const_char,
) C.ompd_rc_t {
	return withHandle(pointer, func(handle libompd.Handle) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		text, err := libompd.Text(handle, libompd.Scope(scope), uint64(id))
		if err != nil {
			return err
		}
		return giveText(out, text)
	})
}

// ompd_get_tool_data gives the two members of one union.
//
//export ompd_get_tool_data
func ompd_get_tool_data(
	pointer unsafe.Pointer,
	scope C.ompd_scope_t,
	outValue *C.ompd_word_t,
	outPointer *C.ompd_address_t,
) C.ompd_rc_t {
	return withHandle(pointer, func(handle libompd.Handle) error {
		if outValue == nil || outPointer == nil {
			return libompd.ErrBadInput
		}
		data, err := libompd.ToolData(handle, libompd.Scope(scope))
		*outValue = C.ompd_word_t(data)
		*outPointer = addressOf(data)
		return err
	})
}
