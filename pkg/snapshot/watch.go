package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Watch sums up the looks that were taken at a job over time. It ends with the snapshot's last pass.
type Watch struct {
	// Duration lies between the first look and the last.
	Duration time.Duration
	// Period is how long a rank must have stood still for that to be worth a finding.
	Period time.Duration
	Looks  int
	// End is empty for a watch that has lasted as long as it was meant to.
	End WatchEnd
	// Progress has the pauses in which no message moved and no wait ended. Work has those in which nothing at all
	// happened: no process computed, read or wrote either.
	Progress, Work Pauses
	// Processes are sorted as those of a pass are.
	Processes []Watched
}

// WatchEnd says what has cut a [Watch] short.
type WatchEnd string

// The early ends of a watch.
const (
	WatchInterrupted WatchEnd = "interrupted"
	JobEnded         WatchEnd = "job-ended"
)

// Pauses describes the times between the looks that have found a change.
type Pauses struct {
	Changes int
	// First lies before the first change, Longest between two of them, and Current after the last.
	First, Longest, Current time.Duration
}

// Watched is what a [Watch] has seen of one process.
type Watched struct {
	Rank mpi.Value
	Host string
	PID  int
	// Conduct is what it did between the last two looks.
	Conduct Conduct
	// Still is for how long it has stood still, and Quiet for how long none of its messages has moved.
	Still, Quiet time.Duration
	// Looks have found it alive. So many of them found it Computing, and so many Waiting in MPI.
	Looks, Computing, Waiting int
}

// Conduct is what a process did between two looks. A snapshot of a later release may have more than these.
type Conduct string

// The kinds of conduct.
const (
	// StandsStill means that each thread has stayed in its wait, and no message has moved.
	StandsStill Conduct = "stands-still"
	Computes    Conduct = "computes"
	// Talks means that its messages have moved.
	Talks Conduct = "talks"
	// Works is any other sign of life, such as input, output or a child that computes.
	Works Conduct = "works"
	// IsStopped stands still because a signal or a cgroup holds it.
	IsStopped Conduct = "stopped"
	HasExited Conduct = "exited"
	// NotJudged could have moved without showing it.
	NotJudged Conduct = "unknown"
)

// Usage has counters of the kernel's for work that leaves no trace in a stack. Only their changes have a meaning.
type Usage struct {
	Threads []ThreadUsage
	// These add up the descendants that are not of the job. OffspringTraces changes as they read, write or end.
	OffspringTime   time.Duration
	OffspringTraces uint64
}

// ThreadUsage is one thread's part of a [Usage].
type ThreadUsage struct {
	ID int
	// Sleeps counts how often it has given up the processor to wait.
	Sleeps uint64
	// Bytes counts what it has read and written.
	Bytes uint64
	// Fingerprint is a hash of the registers and stack contents with which it went to sleep, or 0.
	Fingerprint uint64
}

// mergeWatches gives nil unless each part was watched. What it says of the job holds for all parts.
func mergeWatches(parts []*Snapshot) *Watch {
	if slices.ContainsFunc(parts, func(part *Snapshot) bool { return part.Watch == nil }) {
		return nil
	}
	merged := *parts[0].Watch
	merged.Processes = slices.Clone(merged.Processes)
	for _, part := range parts[1:] {
		watch := part.Watch
		merged.Duration = min(merged.Duration, watch.Duration)
		merged.Looks = min(merged.Looks, watch.Looks)
		if merged.End != watch.End {
			merged.End = WatchInterrupted
		}
		merged.Progress = withLaterChange(merged.Progress, watch.Progress)
		merged.Work = withLaterChange(merged.Work, watch.Work)
		merged.Processes = append(merged.Processes, watch.Processes...)
	}
	slices.SortFunc(merged.Processes, func(a, b Watched) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
	})
	return &merged
}

func withLaterChange(a, b Pauses) Pauses {
	if b.Changes > 0 && (a.Changes == 0 || b.Current < a.Current) {
		return b
	}
	return a
}
