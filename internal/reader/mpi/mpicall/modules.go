package mpicall

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/proc/image"
)

// The families of libraries. A file belongs to one if its name starts with it, and goes on with no letter.
var (
	// cxxBindings call the program's operators and callbacks, as MPI itself does.
	cxxBindings = []string{"libmpi_cxx", "libmpicxx", "libmpichcxx"}
	// lowerLayers are parts of an MPI, and the libraries for start-up, transports and collectives that it stands on.
	lowerLayers = []string{
		"libmpi_gtl", "libopen-rte", "libprrte", "libpmi", "libpmix",
		"libucp", "libucs", "libuct", "libucm", "libucc", "libhcoll", "hmca", "libocoms", "libsharp_coll",
		"libfabric", "libpsm", "libibverbs", "librdmacm", "libmlx", "libefa", "libcxi",
		"libxpmem", "libpals",
	}
	// commonLibraries serve MPI, but programs have their own uses for them.
	commonLibraries = []string{"libevent", "libhwloc"}
	// threadPools have threads that run only the library's own code. A GPU's driver is not among them: its threads run
	// the host functions that the program, or MPI, puts on a stream.
	threadPools = []string{"libopenblas", "libopenblasp", "libopenblaso", "libscipy_openblas", "libblis"}
)

// IsLibrary reports whether a module is MPI itself, one of its bindings, or a component of Open MPI.
func IsLibrary(module *image.Module) bool {
	if !isSharedLibrary(module) {
		return false
	}
	return hasBindings(module) || module.Exports("opal_progress") || module.NameHasPrefix("mca_", "libmca_")
}

// hasBindings reports whether a module has MPI's functions for some language. A profiler may define the same names, as
// Darshan does, so of two modules with one name only that counts which has an implementation's internals too.
func hasBindings(module *image.Module) bool {
	names := []string{"PMPI_Init", "pmpi_init_", "pmpi_init_f08_", "pmpir_init_f08_"}
	if module == nil || !module.Exports(names...) {
		return false
	}
	internals := []string{"ompi_request_functions", "ompi_init_f", "MPIR_Dup_fn", "mpirinitf_"}
	return module.Exports(internals...) || slices.ContainsFunc(names, module.AloneExports)
}

// IsSupport reports whether a module is MPI or a library that MPI stands on.
func IsSupport(module *image.Module) bool {
	return isMachinery(module) || isOfFamily(module, commonLibraries)
}

// isMachinery reports whether a module's code is MPI's wherever it shows inside a call.
func isMachinery(module *image.Module) bool {
	isMPI := IsLibrary(module) || isOfFamily(module, cxxBindings)
	return isMPI || isOfFamily(module, lowerLayers) || isNetworkProvider(module)
}

// isNetworkProvider recognises the plug-ins of libibverbs and libfabric.
func isNetworkProvider(module *image.Module) bool {
	if !isSharedLibrary(module) {
		return false
	}
	return strings.Contains(module.Name(), "-rdmav") || strings.HasSuffix(module.Name(), "-fi.so")
}

func isOfFamily(module *image.Module, families []string) bool {
	if !isSharedLibrary(module) {
		return false
	}
	name := module.Name()
	return slices.ContainsFunc(families, func(family string) bool {
		rest, found := strings.CutPrefix(name, family)
		return found && strings.IndexFunc(rest, unicode.IsLetter) != 0
	})
}

func isSharedLibrary(module *image.Module) bool {
	return module != nil && !module.IsExecutable()
}

// holdsStaticMPI reports whether a module is a program into which MPI is linked. There a module says nothing of whose
// code a function is.
func holdsStaticMPI(img *image.Image, module *image.Module) bool {
	if module == nil || !module.IsExecutable() {
		return false
	}
	return slices.ContainsFunc([]string{"PMPI_Init", "PMPI_Init_thread"}, func(name string) bool {
		init, _ := img.Lookup(name)
		return init.Module == module
	})
}

// isWrapper reports whether a module's function has the name of an MPI call, and is not MPI's own.
func isWrapper(img *image.Image, module *image.Module, symbol string) bool {
	if module == nil || isMachinery(module) {
		return false
	}
	name, isBinding := callName(img, symbol)
	if !isBinding || !holdsStaticMPI(img, module) {
		return isBinding
	}
	// MPI's own function is another name for the one of its profiling interface.
	plain, _ := img.Lookup(name)
	profiled, _ := img.Lookup("P" + name)
	return symbol == name && profiled.Address != 0 && plain.Address != profiled.Address
}
