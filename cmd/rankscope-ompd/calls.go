package main

// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/rankscope/rankscope/internal/host/libompd"
)

// session is global because the interface has no object for the library itself. The standard has the debugger make one
// call at a time. It has no lock, since a callback may release a handle: Python's collector does.
var session = struct {
	// library is nil before ompd_initialize, and after ompd_finalize.
	library *libompd.Library
	// callbacks and handles outlast ompd_finalize, because debuggers release handles late.
	callbacks *C.ompd_callbacks_t
	handles   map[unsafe.Pointer]libompd.Handle
	offer     offer
	// lastReason is the last one that the debugger has printed.
	lastReason string
}{handles: map[unsafe.Pointer]libompd.Handle{}}

var (
	errCallback = errors.New("a callback of the debugger has failed")
	errNoMemory = errors.New("the debugger has no memory to give")
)

// serve runs one call of the interface. A panic in a reader must not end the debugger.
func serve(call func() error) (code C.ompd_rc_t) {
	defer func() {
		if cause := recover(); cause != nil {
			code = resultCode(fmt.Errorf("internal error: %v", cause))
		}
	}()
	return resultCode(call())
}

// resultCode turns an error into the interface's code. If the error says more than that, the debugger prints it.
func resultCode(err error) C.ompd_rc_t {
	if err == nil {
		return C.ompd_rc_ok
	}
	codes := map[error]C.ompd_rc_t{
		libompd.ErrUnavailable:  C.ompd_rc_unavailable,
		libompd.ErrStaleHandle:  C.ompd_rc_stale_handle,
		libompd.ErrBadInput:     C.ompd_rc_bad_input,
		libompd.ErrUnsupported:  C.ompd_rc_unsupported,
		libompd.ErrIncompatible: C.ompd_rc_incompatible,
		libompd.ErrIncomplete:   C.ompd_rc_incomplete,
		errCallback:             C.ompd_rc_callback_error,
		errNoMemory:             C.ompd_rc_nomem,
	}
	if code, saysNoMore := codes[err]; saysNoMore {
		return code
	}
	printReason("rankscope: " + err.Error())
	if errors.Is(err, libompd.ErrIncompatible) {
		return C.ompd_rc_incompatible
	}
	return C.ompd_rc_error
}

// printReason does not repeat itself, since one fault fails the calls for every thread.
func printReason(reason string) {
	if session.callbacks == nil || reason == session.lastReason {
		return
	}
	session.lastReason = reason
	text := C.CString(reason)
	defer C.free(unsafe.Pointer(text))
	C.host_print(session.callbacks, text)
}
