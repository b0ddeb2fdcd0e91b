package stack

import (
	"slices"
	"strings"

	"errors"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrNoThreads is the error for a target that does not implement [target.Threads].
var ErrNoThreads = errors.New("the target does not give its threads")

// All unwinds every thread of a process, the main one first.
func (u *Unwinder) All(img *image.Image) ([]Trace, error) {
	host, ok := img.Target.(target.Threads)
	if !ok {
		return nil, ErrNoThreads
	}
	threads, err := host.Threads()
	traces := make([]Trace, len(threads))
	for i, thread := range threads {
		traces[i] = u.Unwind(img, thread)
	}
	return traces, err
}

// InSystemLibrary reports whether a frame is in the C library, the loader, the
// vdso or a compiler's support library.
func (f *Frame) InSystemLibrary() bool {
	// In a static program, those have the names that C and POSIX reserve.
	if f.Module != nil && f.Module.IsStaticProgram() {
		name := f.Symbol
		return strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "_Z") && !strings.Contains(name, "_MOD_") || strings.HasPrefix(name, "pthread_") ||
			slices.Contains([]string{"start_thread", "clone", "clone3", "raise", "abort"}, name)
	}
	return f.Module != nil && !f.Module.IsExecutable() && f.Module.NameHasPrefix(
		"libc.so", "libc-2", "libpthread", "librt.", "librt-", "libm.so", "libm-2", "libdl", "ld-linux", "ld-2", "ld-musl", "[vdso]",
		"libgcc_s", "libstdc++", "libc++", "libgfortran", "libifcore", "libflang")
}
