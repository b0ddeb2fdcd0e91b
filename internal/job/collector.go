package job

import (
	"os"
	"runtime"
	"runtime/debug"
)

// postponeCollection puts the next garbage collection off until the heap has the size that some snapshot files are
// likely to need. Nearly all that is allocated before then stays in use, and would be scanned again and again.
func postponeCollection(paths []string) {
	const bytesPerByte, firstGoal, leastWorthwhile = 150, 4 << 20, 64 << 20
	var needed int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			needed += bytesPerByte * info.Size()
		}
	}
	if needed < leastWorthwhile || os.Getenv("GOGC") != "" {
		return
	}
	// Go scales the goal of its first collection by this percentage.
	usual := debug.SetGCPercent(int(100 * needed / firstGoal))
	type sentinel struct{ _ *int }
	runtime.AddCleanup(new(sentinel), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
