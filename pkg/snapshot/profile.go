package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Profile counts where looks at a running job have found its threads.
type Profile struct {
	// Duration is the time that the Looks stand for.
	Duration time.Duration
	Looks    int
	// End is empty if the job was sampled for as long as was meant.
	End WatchEnd
	// Stacks lack the offsets of the frames that have a name, and of the innermost.
	Stacks    []Stack
	Processes []Profiled
}

// Profiled is what a [Profile] has seen of one process. Its host and pid are those of a process of the last pass.
type Profiled struct {
	Host string
	PID  int
	// Looks counts those that found it alive. Of these, Waiting counts those that found it waiting in MPI, and
	// Stopped those that found it stopped by a signal.
	Looks, Waiting, Stopped int
	// Samples are those of the program's own threads.
	Samples []StackCount
	// Awaited has the ranks that it waited for. Only some looks show those, and AwaitingLooks counts them.
	Awaited       []AwaitedCount
	AwaitingLooks int

	// The rest is what has happened in the time of Span, which is 0 if it is not known.
	Span time.Duration
	// Cores adds up the threads that may run on the same ones.
	Cores       []CoreUse
	MajorFaults uint64
	// SwappedBytes is the most that was swapped out at one time.
	SwappedBytes uint64
}

// StackCount says how often a thread of a process was found at one place.
type StackCount struct {
	// Both are indexes into [Profile.Stacks]. Stack is the thread's own, and Logical the one that
	// [Snapshot.LogicalStack] gives.
	Stack, Logical int
	// Call is the thread's MPI call, or empty.
	Call  string
	Count int
}

// AwaitedCount says how often a process waited for one rank of its world, or for any or all of several.
type AwaitedCount struct {
	Ranks mpi.Group
	Count int
}

// CoreUse is the time for which threads have had a processor, and that for which they have waited for one.
type CoreUse struct {
	// Cores are those on which they may run, as in "0-3,8".
	Cores       string
	Ran, Queued time.Duration
}

// ProcessLoad has counters of the kernel's for what a process lacks. They count from its start.
type ProcessLoad struct {
	Time time.Time
	// Threads is empty if the kernel keeps no statistics of its scheduler.
	Threads                   []ThreadLoad
	MajorFaults, SwappedBytes uint64
}

// ThreadLoad is one thread's part of a [ProcessLoad].
type ThreadLoad struct {
	ID int
	CoreUse
}

// mergeProfiles takes those of different processes. It gives nil if no part has one.
func mergeProfiles(parts []*Snapshot) *Profile {
	var merged *Profile
	var stacks Builder
	for _, part := range parts {
		profile := part.Profile
		if profile == nil {
			continue
		}
		if merged == nil {
			merged = &Profile{}
		}
		if profile.Duration >= merged.Duration {
			merged.Duration = profile.Duration
			merged.End = profile.End
		}
		merged.Looks = max(merged.Looks, profile.Looks)
		merged.Processes = append(merged.Processes, profile.renumbered(&stacks)...)
		merged.Stacks = stacks.stacks.items
	}
	return merged
}

// renumbered gives a copy of the processes that refers to a builder's stacks.
func (p *Profile) renumbered(stacks *Builder) []Profiled {
	indexes := make([]int, len(p.Stacks))
	for i, stack := range p.Stacks {
		indexes[i] = stacks.Stack(stack)
	}
	processes := slices.Clone(p.Processes)
	for i := range processes {
		samples := slices.Clone(processes[i].Samples)
		for n := range samples {
			samples[n].Stack = indexes[samples[n].Stack]
			samples[n].Logical = indexes[samples[n].Logical]
		}
		processes[i].Samples = samples
	}
	return processes
}

// validate accepts nil.
func (p *Profile) validate() error {
	if p == nil {
		return nil
	}
	for i := range p.Processes {
		process := &p.Processes[i]
		for _, sample := range process.Samples {
			if !isIndex(sample.Stack, p.Stacks) || !isIndex(sample.Logical, p.Stacks) || sample.Count < 1 {
				return errors.New("its profile has an impossible sample")
			}
		}
		for n := range process.Awaited {
			if err := validateGroup(&process.Awaited[n].Ranks); err != nil {
				return fmt.Errorf("a group of its profile %w", err)
			}
		}
	}
	return nil
}
