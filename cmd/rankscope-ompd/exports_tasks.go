package main

// #include "host.h"
import "C"

import (
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

//export ompd_get_curr_task_handle
func ompd_get_curr_task_handle(thread *C.ompd_thread_handle_t, out **C.ompd_task_handle_t) C.ompd_rc_t {
	return follow(unsafe.Pointer(thread), unsafe.Pointer(out), libompd.Thread.Task)
}

//export ompd_get_generating_task_handle
func ompd_get_generating_task_handle(task *C.ompd_task_handle_t, out **C.ompd_task_handle_t) C.ompd_rc_t {
	return follow(unsafe.Pointer(task), unsafe.Pointer(out), libompd.Task.Generating)
}

//export ompd_get_scheduling_task_handle
func ompd_get_scheduling_task_handle(task *C.ompd_task_handle_t, out **C.ompd_task_handle_t) C.ompd_rc_t {
	return follow(unsafe.Pointer(task), unsafe.Pointer(out), libompd.Task.Scheduling)
}

//export ompd_get_task_in_parallel
func ompd_get_task_in_parallel(handle *C.ompd_parallel_handle_t, number C.int, out **C.ompd_task_handle_t) C.ompd_rc_t {
	implicitTask := func(region libompd.Region) (libompd.Task, error) { return region.Task(int(number)) }
	return follow(unsafe.Pointer(handle), unsafe.Pointer(out), implicitTask)
}

//export ompd_rel_task_handle
func ompd_rel_task_handle(task *C.ompd_task_handle_t) C.ompd_rc_t {
	return release[libompd.Task](unsafe.Pointer(task))
}

//export ompd_task_handle_compare
func ompd_task_handle_compare(first, second *C.ompd_task_handle_t, out *C.int) C.ompd_rc_t {
	return compare(unsafe.Pointer(first), unsafe.Pointer(second), out, libompd.Task.Compare)
}

//export ompd_get_task_function
func ompd_get_task_function(handle *C.ompd_task_handle_t, out *C.ompd_address_t) C.ompd_rc_t {
	return withHandle(unsafe.Pointer(handle), func(task libompd.Task) error {
		if out == nil {
			return libompd.ErrBadInput
		}
		function, err := task.Function()
		*out = addressOf(uint64(function))
		return err
	})
}

//export ompd_get_task_frame
func ompd_get_task_frame(handle *C.ompd_task_handle_t, outExit, outEnter *C.ompd_frame_info_t) C.ompd_rc_t {
	return withHandle(unsafe.Pointer(handle), func(task libompd.Task) error {
		if outExit == nil || outEnter == nil {
			return libompd.ErrBadInput
		}
		exit, enter, err := task.Frames()
		*outExit = frameInfoOf(exit)
		*outEnter = frameInfoOf(enter)
		return err
	})
}

func addressOf(address uint64) C.ompd_address_t {
	return C.ompd_address_t{segment: C.ompd_segment_none, address: C.ompd_addr_t(address)}
}

func frameInfoOf(frame libompd.Frame) C.ompd_frame_info_t {
	return C.ompd_frame_info_t{frame_address: addressOf(uint64(frame.Address)), frame_flag: C.ompd_word_t(frame.Flags)}
}
