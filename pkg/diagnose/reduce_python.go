package diagnose

// The master and the idle workers of mpi4py.futures poll for each other whether or not anything is wrong.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

func isFrameOfPool(frame snapshot.Frame) bool {
	return strings.Contains(frame.File, "/mpi4py/futures/")
}

// servesPool reports whether a thread's innermost Python frame is of mpi4py.futures.
func (j *job) servesPool(t *thread) bool {
	frames := j.stackOf(t).Frames
	i := slices.IndexFunc(frames, func(frame snapshot.Frame) bool { return strings.HasSuffix(frame.File, ".py") })
	return i >= 0 && isFrameOfPool(frames[i])
}

// runsPoolTask reports whether a thread is in a function that a worker of mpi4py.futures has called.
func (j *job) runsPoolTask(t *thread) bool {
	isWorker := func(frame snapshot.Frame) bool { return isFrameOfPool(frame) && frame.Function == "server_exec" }
	return !j.servesPool(t) && slices.ContainsFunc(j.stackOf(t).Frames, isWorker)
}

// blameStuckTasks moves the blame for a stall from the pool's own loops to the tasks that wait in MPI.
func (c *conclusion) blameStuckTasks() {
	var blamed, tasks []*thread
	for t := range c.threads {
		if t.Culprit && !c.servesPool(t) {
			return
		}
		if t.Culprit {
			blamed = append(blamed, t)
		}
	}
	if len(blamed) > 0 {
		tasks = having(c.blocked, func(t *thread) bool { return t.waitsInMPI() && c.runsPoolTask(t) })
	}
	if len(tasks) == 0 {
		return
	}
	for _, t := range blamed {
		t.Culprit = false
	}
	c.culprits = nil
	c.blameThreads(tasks)
	c.stuckTasks = tasks
}
