package testjob

import (
	"errors"
	"fmt"
	"time"
)

// What it takes to believe that a job has come to rest.
const (
	// restTicks of 10 ms on a processor are far more than any test program computes after its "ready".
	restTicks = 3
	// restSwitches serves for a thread that yields so often that it gets little time.
	restSwitches = 100
	// restSpan covers many rounds of the loops that poll with short sleeps.
	restSpan = 60 * time.Millisecond
)

// AwaitRest waits until the job has reached its hang, so that a test can ask once.
//
// It goes by /proc alone, and never by rankscope's answer. A job on its way touches
// new pages, waits for the disk, or starts and ends threads. It is at rest once none
// of that has happened while every runnable thread had ample chance to go on.
func (j *Job) AwaitRest() {
	j.t.Helper()
	var lastChange activity
	Eventually(j.t, func() error {
		now := j.activity()
		if err := now.changeSince(lastChange); err != nil {
			lastChange = now
			return err
		}
		return now.chanceSince(lastChange)
	})
}

// activity is one reading of every thread of a job, by id.
type activity struct {
	time    time.Time
	threads map[int]threadActivity
}

type threadActivity struct {
	state    string
	faults   uint
	ticks    uint
	switches uint64
	// heldByTest tells a thread that a test keeps in state D from one that waits for the disk.
	heldByTest bool
}

func (j *Job) activity() activity {
	reading := activity{time: time.Now(), threads: map[int]threadActivity{}}
	for _, pid := range j.processes() {
		for _, thread := range livingThreads(pid) {
			reading.threads[thread.PID] = threadActivity{
				state:    thread.State,
				faults:   thread.MinFlt + thread.MajFlt,
				ticks:    thread.UTime + thread.STime,
				switches: thread.contextSwitches(),

				heldByTest: thread.State == "D" && thread.awaitsChildOrFUSE(),
			}
		}
	}
	return reading
}

// changeSince returns a sign that the job is still on its way, or nil.
func (a activity) changeSince(earlier activity) error {
	if earlier.threads == nil || len(a.threads) != len(earlier.threads) {
		return errors.New("threads start or end")
	}
	for id, thread := range a.threads {
		before, known := earlier.threads[id]
		switch {
		case !known:
			return fmt.Errorf("thread %d is new", id)
		case thread.faults != before.faults:
			return fmt.Errorf("thread %d touches new pages", id)
		case thread.state == "D" && !thread.heldByTest:
			return fmt.Errorf("thread %d waits for the kernel", id)
		}
	}
	return nil
}

// chanceSince returns nil if every thread that could go on has had the time for it.
func (a activity) chanceSince(earlier activity) error {
	if a.time.Sub(earlier.time) < restSpan {
		return errors.New("a sleeping thread may be about to wake")
	}
	for id, thread := range a.threads {
		before := earlier.threads[id]
		hasRun := thread.ticks-before.ticks >= restTicks || thread.switches-before.switches >= restSwitches
		if thread.state == "R" && !hasRun {
			return fmt.Errorf("thread %d has hardly run", id)
		}
	}
	return nil
}
