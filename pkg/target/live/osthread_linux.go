package live

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// threadEnd says what becomes of the OS thread that ran some work.
type threadEnd struct {
	tid int
	// kept is false for a thread that is about to exit.
	kept bool
}

// onDisposableThread runs work on a locked OS thread, and ends that thread
// unless work returns true. Ending the tracer is the only way to release a
// tracee that never stopped, which would otherwise freeze later.
func onDisposableThread(work func() (reusable bool)) {
	done := make(chan threadEnd)
	go func() {
		growStack(0)
		runtime.LockOSThread()
		end := threadEnd{tid: unix.Gettid()}
		// This is deferred because work may call runtime.Goexit.
		defer func() { done <- end }()
		if end.tid == unix.Getpid() {
			// Go never ends the main thread. Holding it forces the work elsewhere.
			onDisposableThread(work)
			end.kept = true
		} else {
			end.kept = work()
		}
		// Go ends a thread whose goroutine exits while it is locked.
		if end.kept {
			runtime.UnlockOSThread()
		}
	}()
	end := <-done
	if !end.kept {
		awaitThreadExit(end.tid)
	}
}

// nameThread renames the OS thread, which must be locked.
func nameThread(name string) (restore func()) {
	var previous, next [16]byte
	copy(next[:len(next)-1], name)
	_ = unix.Prctl(unix.PR_GET_NAME, uintptr(unsafe.Pointer(&previous)), 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(&next)), 0, 0, 0)
	return func() { _ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(&previous)), 0, 0, 0) }
}

// awaitThreadExit waits for a thread of this process to go, since only then are its tracees free.
func awaitThreadExit(tid int) {
	deadline := time.Now().Add(time.Second)
	for time.Now().Before(deadline) {
		if _, err := procfs.ReadStat(unix.Getpid(), tid); err != nil {
			return
		}
		time.Sleep(50 * time.Microsecond)
	}
}

// growStack makes a fresh goroutine's stack large at once. Go would otherwise double it step
// by step, and copy it each time, while the process stands still. The index keeps the compiler
// from dropping the array.
//
//go:noinline
func growStack(index int) byte {
	var room [24 << 10]byte
	return room[index]
}
