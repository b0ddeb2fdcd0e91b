package stack

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/image"
)

// systemLibraries start the names of those libraries' files. Each is long enough to leave out others, such as libdlb.
var systemLibraries = []string{
	"libc.so", "libc-2", "libpthread.", "libpthread-", "librt.", "librt-", "libm.so", "libm-2", "libdl.", "libdl-",
	"ld-linux", "ld-2", "ld-musl", linuxabi.VDSO,
	"libgcc_s", "libstdc++", "libc++.", "libc++abi.", "libgfortran", "libifcore", "libflang",
	"libasan.", "libtsan.", "liblsan.", "libubsan.", "libclang_rt.",
}

// InSystemLibrary reports whether a frame is in the C library, the loader, the
// vdso or a compiler's support library.
func (f *Frame) InSystemLibrary() bool {
	if f.Module != nil && f.Module.IsStaticProgram() {
		// glibc's threads begin in thread_start on arm64. Programs use that name too, but never for an outermost frame.
		isOutermost := f.Function != 0 && f.CFA == 0
		return isSystemFunction(f.Symbol) || isOutermost && f.Symbol == "thread_start"
	}
	return IsSystemLibrary(f.Module)
}

// IsSystemLibrary reports whether a module is one of those libraries. It takes nil.
func IsSystemLibrary(module *image.Module) bool {
	return module != nil && !module.IsExecutable() && module.NameHasPrefix(systemLibraries...)
}

// isSystemFunction is for a static program, where only the names that C and POSIX reserve mark the C library.
func isSystemFunction(name string) bool {
	switch name {
	case "start_thread", "clone", "clone3", "raise", "gsignal", "abort", "syscall",
		"sleep", "usleep", "nanosleep", "clock_nanosleep", "pause", "sched_yield", "read", "write", "poll", "select":
		return true
	}
	// The names that C++ and gfortran give to the application's functions start with an underscore too.
	mangled := strings.HasPrefix(name, "_Z") || strings.Contains(name, "_MOD_") || strings.Contains(name, "._omp_")
	reserved := strings.HasPrefix(name, "_") && !mangled
	return reserved || strings.HasPrefix(name, "pthread_")
}

// ShowsWhatRuns reports whether a stack goes far enough to tell whose code the thread is in. One that breaks off
// inside the system's libraries does not, since anyone may have called those.
func (t *Trace) ShowsWhatRuns() bool {
	return t.Err == nil || slices.ContainsFunc(t.Frames, func(frame Frame) bool { return !frame.InSystemLibrary() })
}
