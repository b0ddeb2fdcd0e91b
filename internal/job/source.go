// Package job finds the job that a user means, and reads it: from processes on this node,
// through agents on other nodes, or from core files and snapshots.
//
// A [Query] holds what the user has named. It leads to a [Source], which takes
// snapshots wherever the job runs. A [Tracker] gives the sources of the jobs that a
// command has started. Package discover finds the ranks on one node, and package
// cluster reaches other nodes.
package job

import (
	"context"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Source takes snapshots of one running job, on this node or on others. It is not safe for concurrent use.
type Source interface {
	// ReadPass reads each process once. That shows queues and stacks, but cannot show that the job stands still.
	ReadPass(context.Context) (*snapshot.Snapshot, error)
	// Capture takes as many passes as a verdict needs.
	Capture(context.Context) (*snapshot.Snapshot, error)
}

// Observer is told what the user should see while a job is found and read.
type Observer interface {
	// Warn gets a problem that does not stop the work.
	Warn(message string)
	// Progress gets how many nodes have answered. Two zeros mean that the wait is over.
	Progress(answered, asked int)
}

// UsageError is a fault in what the user has asked for, rather than a failure to do it.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

func (e UsageError) Unwrap() error { return e.Err }

// onceWarner passes each warning on once. A job that is read again and again would repeat them.
type onceWarner struct {
	observer Observer
	given    map[string]bool
}

func newOnceWarner(observer Observer) *onceWarner {
	return &onceWarner{observer: observer, given: map[string]bool{}}
}

func (w *onceWarner) warn(message string) {
	if !w.given[message] {
		w.given[message] = true
		w.observer.Warn(message)
	}
}
