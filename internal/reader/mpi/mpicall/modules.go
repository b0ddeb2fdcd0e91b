package mpicall

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
)

// IsLibrary reports whether a module is MPI itself, one of its bindings, or a component of Open MPI.
func IsLibrary(module *image.Module) bool {
	if !isSharedLibrary(module) {
		return false
	}
	return module.Exports("PMPI_Init", "pmpi_init_", "pmpi_init_f08_", "pmpir_init_f08_", "opal_progress") ||
		module.NameHasPrefix("mca_", "libmca_")
}

// IsSupport reports whether a module is MPI or a library that MPI stands on.
func IsSupport(module *image.Module) bool {
	if !isSharedLibrary(module) {
		return false
	}
	return IsLibrary(module) || module.NameHasPrefix(
		"libopen-rte", "libpmix", "libpmi.", "libpmi2", "libevent", "libhwloc",
		"libucp", "libucs", "libuct", "libucm", "libucc",
		"libfabric", "libpsm", "libibverbs", "librdmacm", "libhcoll", "libsharp")
}

// hasThreadPool recognises libraries that have threads of their own, which never call MPI.
func hasThreadPool(module *image.Module) bool {
	return isSharedLibrary(module) &&
		module.NameHasPrefix("libopenblas", "libscipy_openblas", "libblis", "libcuda.", "libhsa-runtime")
}

func isSharedLibrary(module *image.Module) bool {
	return module != nil && !module.IsExecutable()
}

// IsHelper reports whether MPI, or a library such as OpenBLAS, started the thread for its own work.
func IsHelper(trace stack.Trace) bool {
	if trace.Err != nil {
		// The start routine is among the frames that are missing.
		return false
	}
	for _, frame := range slices.Backward(trace.Frames) {
		if !frame.InSystemLibrary() {
			return IsSupport(frame.Module) || hasThreadPool(frame.Module)
		}
	}
	return false
}
