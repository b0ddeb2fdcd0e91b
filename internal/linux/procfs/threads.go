package procfs

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Observation is what the scheduler says of a thread.
type Observation struct {
	ID int
	// Stat has the exact processor time, where the kernel has that. It is valid if Err is nil.
	Stat Stat
	Err  error
	// Channel is the kernel's function in which it sleeps, if it does so interruptibly.
	Channel string
}

// Observe reads one thread.
func Observe(pid, tid int) Observation { return observeWith(readFile, pid, tid) }

// ObserveAll reads the threads of a process in the order of their ids, except some.
// One time limit covers all of that, which costs far less than one for each file. Only if that runs out does each
// file get its own.
func ObserveAll(pid int, except []int) ([]Observation, error) {
	observations, err := withLimit(Path(pid, "task/*"), func() ([]Observation, error) {
		return observeAllWith(readNames, ReadWithoutLimit, pid, except)
	})
	if err != nil {
		return observeAllWith(readNamesWithLimit, readFile, pid, except)
	}
	return observations, nil
}

func observeAllWith(list folderReader, read fileReader, pid int, except []int) ([]Observation, error) {
	tids, err := numberedEntriesWith(list, Path(pid, "task"))
	var observations []Observation
	for _, tid := range tids {
		if !slices.Contains(except, tid) {
			observations = append(observations, observeWith(read, pid, tid))
		}
	}
	return observations, err
}

func observeWith(read fileReader, pid, tid int) Observation {
	o := Observation{ID: tid}
	o.Stat, o.Err = readStatWith(read, pid, tid)
	if o.Err != nil || o.Stat.Dead() {
		return o
	}
	// The time in stat is only in ticks of the clock.
	if exact, ok := RunTime(pid, tid); ok {
		o.Stat.CPUTime = exact
	}
	if o.Stat.State == 'S' {
		o.Channel = waitChannelWith(read, pid, tid)
	}
	return o
}

// RunTime is a thread's exact time on a processor. Kernels without scheduler statistics give false.
func RunTime(pid, tid int) (time.Duration, bool) {
	ran, _ := SchedulerTimes(pid, tid)
	return ran, ran > 0
}

// SchedulerTimes also says for how long the thread has waited for a processor. Those kernels give zeros.
func SchedulerTimes(pid, tid int) (ran, queued time.Duration) {
	// This file only shows three counters, and takes no lock.
	text, _ := ReadWithoutLimit(taskPath(pid, tid, "schedstat"))
	first, rest, _ := strings.Cut(text, " ")
	second, _, _ := strings.Cut(rest, " ")
	ranNanoseconds, _ := strconv.ParseInt(first, 10, 64)
	queuedNanoseconds, _ := strconv.ParseInt(second, 10, 64)
	return time.Duration(ranNanoseconds), time.Duration(queuedNanoseconds)
}
