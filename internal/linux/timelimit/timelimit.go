// Package timelimit gives up on system calls that sleep for too long, as they do on a file system that does not
// answer. Nothing can interrupt such a call, so it is made on another goroutine, and left behind.
package timelimit

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// ErrStuck is the error of a call that was given up, or that would have waited for the same as one which was.
var ErrStuck = errors.New("the kernel has not answered in time")

// leftBehind has the resources for which a call still waits. Like the threads of those calls, it is the process's.
var leftBehind sync.Map

type result[T any] struct {
	value T
	err   error
}

// Call returns what call does, or [ErrStuck] once that has slept in the kernel for the time of patience. Time in which
// it works, or waits for a processor, does not count. resource names what it may wait for.
//
// call may go on later, so it must write to nothing that its caller uses.
func Call[T any](resource string, patience time.Duration, call func() (T, error)) (T, error) {
	var none T
	if _, isStuck := leftBehind.Load(resource); isStuck {
		return none, ErrStuck
	}
	var thread atomic.Int64
	done := make(chan result[T], 1)
	go func() {
		runtime.LockOSThread()
		thread.Store(int64(threadID()))
		value, err := call()
		runtime.UnlockOSThread()
		done <- result[T]{value: value, err: err}
	}()

	// It takes two looks to see that a thread has not moved.
	looks := time.NewTicker(patience / 2)
	defer looks.Stop()
	previous := ""
	for {
		select {
		case ended := <-done:
			return ended.value, ended.err
		case <-looks.C:
		}
		sleep := describeSleep(int(thread.Load()))
		if sleep != "" && sleep == previous && len(done) == 0 {
			leaveBehind(resource, done)
			return none, ErrStuck
		}
		previous = sleep
	}
}

func leaveBehind[T any](resource string, done <-chan result[T]) {
	leftBehind.Store(resource, true)
	go func() {
		<-done
		leftBehind.Delete(resource)
	}()
}
