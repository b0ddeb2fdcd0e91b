package procfs

// A read of /proc waits for locks of the process, which a thread can hold while it sleeps on a dead file system.

import (
	"errors"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/linux/timelimit"
)

// ErrStuck is wrapped by the error of a read that was given up. The process lives.
var ErrStuck = timelimit.ErrStuck

const (
	longestPatience  = 200 * time.Millisecond
	shortestPatience = 4 * time.Millisecond
)

// failures counts the reads that were given up in quick succession. Each halves the patience with the next, so that
// the waits for many processes do not add up.
var failures struct {
	sync.Mutex
	count int
	last  time.Time
}

func patience() time.Duration {
	failures.Lock()
	defer failures.Unlock()
	if failures.count > 0 && time.Since(failures.last) > time.Second {
		failures.count = 0
	}
	return max(longestPatience>>failures.count, shortestPatience)
}

// withLimit calls read, which may go on after its time is up.
func withLimit[T any](resource string, read func() (T, error)) (T, error) {
	limit := patience()
	start := time.Now()
	value, err := timelimit.Call(resource, limit, read)
	if errors.Is(err, ErrStuck) && time.Since(start) >= limit {
		failures.Lock()
		defer failures.Unlock()
		failures.count++
		failures.last = time.Now()
	}
	return value, err
}

// WithMemoryLock calls read, which needs the lock on the address space of a process or thread, with a time limit.
// read may go on later, so it must write to nothing that its caller uses.
func WithMemoryLock[T any](id int, read func() (T, error)) (T, error) {
	return withLimit(resourceOf(Path(id, "maps")), read)
}

// resourceOf is the same for the files of a process that wait for the lock on its address space.
func resourceOf(file string) string {
	switch name := path.Base(file); name {
	case "maps", "environ", "cmdline":
		return strings.TrimSuffix(file, name)
	default:
		return file
	}
}
