package main

// #include "host.h"
import "C"

import (
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

//export ompd_get_curr_parallel_handle
func ompd_get_curr_parallel_handle(thread *C.ompd_thread_handle_t, out **C.ompd_parallel_handle_t) C.ompd_rc_t {
	return follow(unsafe.Pointer(thread), unsafe.Pointer(out), libompd.Thread.Region)
}

//export ompd_get_enclosing_parallel_handle
func ompd_get_enclosing_parallel_handle(region *C.ompd_parallel_handle_t, out **C.ompd_parallel_handle_t) C.ompd_rc_t {
	return follow(unsafe.Pointer(region), unsafe.Pointer(out), libompd.Region.Enclosing)
}

//export ompd_get_task_parallel_handle
func ompd_get_task_parallel_handle(task *C.ompd_task_handle_t, out **C.ompd_parallel_handle_t) C.ompd_rc_t {
	return follow(unsafe.Pointer(task), unsafe.Pointer(out), libompd.Task.Region)
}

//export ompd_rel_parallel_handle
func ompd_rel_parallel_handle(region *C.ompd_parallel_handle_t) C.ompd_rc_t {
	return release[libompd.Region](unsafe.Pointer(region))
}

//export ompd_parallel_handle_compare
func ompd_parallel_handle_compare(first, second *C.ompd_parallel_handle_t, out *C.int) C.ompd_rc_t {
	return compare(unsafe.Pointer(first), unsafe.Pointer(second), out, libompd.Region.Compare)
}
