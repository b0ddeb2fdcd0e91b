package live

// A thread has one tracer at a time. This file decides for how long another is waited for.

import (
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// tracerName is the name of an OS thread while it holds a process. It tells others that it will let go by itself,
// whatever the program is called.
const tracerName = "rankscope-hold"

const (
	// rankscopePatience covers a stop of all ranks of a large node.
	rankscopePatience = 5 * time.Second
	// strangerPatience covers a sampling profiler, and keeps the answer prompt under a debugger.
	strangerPatience = 100 * time.Millisecond
)

// patienceWith takes the thread that traces. That is 0 if it has just let go, or is in another pid namespace.
func patienceWith(tracerThread int) time.Duration {
	stat, err := procfs.ReadStat(tracerThread, tracerThread)
	if err != nil || stat.State == 'T' {
		return strangerPatience
	}
	// The threads of an older release have only the command's name.
	if strings.HasPrefix(stat.Name, "rankscope") {
		return rankscopePatience
	}
	return strangerPatience
}
