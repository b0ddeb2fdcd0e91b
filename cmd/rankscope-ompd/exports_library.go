package main

// #include "host.h"
import "C"

import (
	"github.com/rankscope/rankscope/internal/base/buildversion"
	"github.com/rankscope/rankscope/internal/host/libompd"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
)

// versionText is never freed, since the debugger may use it while the library is loaded.
var versionText = C.CString("rankscope " + buildversion.String() + ": OMPD for LLVM's libomp and GCC's libgomp")

//export ompd_get_api_version
func ompd_get_api_version(version *C.ompd_word_t) C.ompd_rc_t {
	if version == nil {
		return C.ompd_rc_bad_input
	}
	*version = libompd.APIVersion
	return C.ompd_rc_ok
}

//export ompd_get_version_string
func ompd_get_version_string(text **C.const_char) C.ompd_rc_t {
	if text == nil {
		return C.ompd_rc_bad_input
	}
	*text = versionText
	return C.ompd_rc_ok
}

// ompd_initialize may be called again, as LLVM's plugin for gdb does for each process.
//
//export ompd_initialize
func ompd_initialize(version C.ompd_word_t, callbacks *C.const_callbacks) C.ompd_rc_t {
	if callbacks == nil || !hasNeeded(callbacks) {
		return C.ompd_rc_bad_input
	}
	if !libompd.SupportsVersion(int64(version)) {
		return C.ompd_rc_unsupported
	}
	// The debugger's table need not outlast this call.
	session.callbacks = new(*callbacks)
	if session.library == nil {
		session.library = libompd.New(resolve.UserStore())
	}
	return C.ompd_rc_ok
}

func hasNeeded(callbacks *C.const_callbacks) bool {
	managesMemory := callbacks.alloc_memory != nil && callbacks.free_memory != nil
	readsProcess := callbacks.sizeof_type != nil && callbacks.symbol_addr_lookup != nil && callbacks.read_memory != nil
	return managesMemory && readsProcess
}

//export ompd_finalize
func ompd_finalize() C.ompd_rc_t {
	return serve(func() error {
		library := session.library
		if library == nil {
			return libompd.ErrUnsupported
		}
		for _, handle := range session.handles {
			if space, ok := handle.(*libompd.AddressSpace); ok {
				space.Release()
			}
		}
		session.library = nil
		session.offer = offer{}
		return library.Close()
	})
}

//export rankscope_ompd_offer
func rankscope_ompd_offer(
	stopNumber C.rankscope_ompd_stop_number_fn_t,
	describe C.rankscope_ompd_describe_fn_t,
) C.ompd_rc_t {
	if (stopNumber == nil) != (describe == nil) {
		return C.ompd_rc_bad_input
	}
	session.offer = offer{stopNumber: stopNumber, describe: describe}
	return C.ompd_rc_ok
}
