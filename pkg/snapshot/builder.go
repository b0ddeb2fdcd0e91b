package snapshot

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Builder assembles a snapshot, storing each stack and group once. The zero
// value is ready, and it is safe for concurrent use.
type Builder struct {
	mu             sync.Mutex
	snapshot       Snapshot
	stacks, groups map[string]int
}

func intern[T Stack | mpi.Group](index *map[string]int, list *[]T, key []byte, item T) int {
	if known, ok := (*index)[string(key)]; ok {
		return known
	}
	if *index == nil {
		*index = map[string]int{}
	}
	(*index)[string(key)], *list = len(*list), append(*list, item)
	return len(*list) - 1
}

// Stack returns the index of a stack.
func (b *Builder) Stack(stack Stack) int {
	key := fmt.Appendln(nil, stack.Site, stack.Incomplete)
	for _, frame := range stack.Frames {
		key = append(append(binary.AppendUvarint(key, frame.Offset), frame.Module...), 0)
		key = append(append(binary.AppendUvarint(key, uint64(frame.Line)), frame.Function...), 0)
		key = append(append(key, frame.File...), 0)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return intern(&b.stacks, &b.snapshot.Stacks, key, stack)
}

// Group returns the index of a group, or [NoGroup] for nil.
func (b *Builder) Group(group *mpi.Group) int {
	if group == nil {
		return NoGroup
	}
	var key []byte
	for _, run := range group.Runs {
		key = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(key, int64(run.Count)), int64(run.World)), int64(run.Stride))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return intern(&b.groups, &b.snapshot.Groups, key, *group)
}

// AddPass appends a pass, and takes ownership of the processes. It refuses
// processes of different jobs, and a rank that appears twice.
func (b *Builder) AddPass(processes []Process, nodes ...Node) error {
	slices.SortStableFunc(processes, func(a, b Process) int {
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Host, b.Host), cmp.Compare(a.PID, b.PID))
	})
	if err := checkOneJob(processes); err != nil {
		return err
	}
	completeSends(processes)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.snapshot.Passes = append(b.snapshot.Passes, Pass{Processes: processes, Nodes: nodes})
	return nil
}

// ErrDifferentJobs is wrapped by the error for processes that cannot be one job.
var ErrDifferentJobs = errors.New("the processes are not of one job")

func checkOneJob(sorted []Process) error {
	var first *Process
	size := 0
	for i := range sorted {
		p := &sorted[i]
		if first == nil && p.Job != "" {
			first = p
		}
		if p.Job != "" && p.Job != first.Job {
			return fmt.Errorf("%w: pid %d is of job %s and pid %d of job %s. Give one job at a time", ErrDifferentJobs, first.PID, first.Job, p.PID, p.Job)
		}
		if size = cmp.Or(size, p.JobSize); p.JobSize != 0 && p.JobSize != size {
			return fmt.Errorf("%w: one has %d ranks, and that of pid %d has %d. Give one job at a time", ErrDifferentJobs, size, p.PID, p.JobSize)
		}
		if i > 0 && p.Rank.IsNumber() && sorted[i-1].Rank == p.Rank {
			return fmt.Errorf("%w: rank %d appears twice, as pid %d and pid %d. Give each rank once", ErrDifferentJobs, p.Rank, sorted[i-1].PID, p.PID)
		}
	}
	return nil
}

// Snapshot returns what has been added so far.
func (b *Builder) Snapshot() *Snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	snapshot := b.snapshot
	return &snapshot
}

// Merge joins snapshots of different processes of one job. Their last passes are aligned.
func Merge(parts ...*Snapshot) (*Snapshot, error) {
	if len(parts) == 0 {
		return nil, errors.New("there are no snapshots to merge")
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	var b Builder
	longest := slices.MaxFunc(parts, func(a, b *Snapshot) int { return cmp.Compare(len(a.Passes), len(b.Passes)) })
	passes := make([]Pass, len(longest.Passes))
	for _, part := range parts {
		for i, pass := range b.adopt(part) {
			merged := &passes[len(passes)-len(part.Passes)+i]
			merged.Processes, merged.Nodes = append(merged.Processes, pass.Processes...), append(merged.Nodes, pass.Nodes...)
		}
	}
	for i, pass := range passes {
		if err := b.AddPass(pass.Processes, pass.Nodes...); err != nil {
			return nil, err
		}
		b.snapshot.Passes[i].Overlaps = i > 0
	}
	return b.Snapshot(), nil
}

// Sequence joins snapshots of the same processes, taken in this order, into one with all their passes.
func Sequence(parts ...*Snapshot) *Snapshot {
	var b Builder
	for _, part := range parts {
		b.snapshot.Passes = append(b.snapshot.Passes, b.adopt(part)...)
	}
	return b.Snapshot()
}

// adopt takes in a part's stacks and groups, and returns a copy of its passes that refers to them.
func (b *Builder) adopt(part *Snapshot) []Pass {
	stacks, groups := make([]int, len(part.Stacks)), make([]int, len(part.Groups))
	for i, stack := range part.Stacks {
		stacks[i] = b.Stack(stack)
	}
	for i := range part.Groups {
		groups[i] = b.Group(&part.Groups[i])
	}
	passes, copies := make([]Pass, len(part.Passes)), map[*MPI]*MPI{}
	for n, pass := range part.Passes {
		passes[n].Overlaps, passes[n].Nodes = pass.Overlaps, pass.Nodes
		for _, p := range pass.Processes {
			p.Threads = slices.Clone(p.Threads)
			for i := range p.Threads {
				p.Threads[i].Stack = stacks[p.Threads[i].Stack]
			}
			if p.MPI != nil && copies[p.MPI] == nil {
				copied := &MPI{p.MPI.Info, p.MPI.Outcome, slices.Clone(p.MPI.Communicators)}
				for i := range copied.Communicators {
					comm := &copied.Communicators[i]
					if comm.Local = groups[comm.Local]; comm.Remote != NoGroup {
						comm.Remote = groups[comm.Remote]
					}
				}
				copies[p.MPI] = copied
			}
			p.MPI = copies[p.MPI]
			passes[n].Processes = append(passes[n].Processes, p)
		}
	}
	return passes
}

// Communicators returns the process's communicators; without MPI there are none.
func (p *Process) Communicators() []Communicator {
	if p.MPI == nil {
		return nil
	}
	return p.MPI.Communicators
}
