package job

import (
	"os"
	"runtime"
	"runtime/debug"
)

// postponeCollection puts the next garbage collection off until the heap has the size that some snapshot files are
// likely to need. Nearly all that is allocated before then stays in use, and would be scanned again and again.
func postponeCollection(paths []string) {
	const bytesPerByte, leastWorthwhile, most = 150, 64 << 20, 8 << 30
	var needed int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil {
			needed += bytesPerByte * info.Size()
		}
	}
	if needed < leastWorthwhile || os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	usualLimit := debug.SetMemoryLimit(min(needed, most))
	usualPercent := debug.SetGCPercent(-1)
	restore := func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(usualLimit)
	}
	// The first collection frees this at once.
	type sentinel struct{ _ *int }
	runtime.AddCleanup(new(sentinel), restore, usualPercent)
}
