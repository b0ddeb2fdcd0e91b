package snapshot

import (
	"cmp"
	"errors"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// Merge joins snapshots of different processes of one job. Their last passes are aligned.
func Merge(parts ...*Snapshot) (*Snapshot, error) {
	if len(parts) == 0 {
		return nil, errors.New("there are no snapshots to merge")
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	passCount := 0
	for _, part := range parts {
		passCount = max(passCount, len(part.Passes))
	}

	var b Builder
	passes := make([]Pass, passCount)
	for _, part := range parts {
		aligned := passes[passCount-len(part.Passes):]
		for i, pass := range b.adopt(part) {
			aligned[i].Processes = append(aligned[i].Processes, pass.Processes...)
			aligned[i].Nodes = append(aligned[i].Nodes, pass.Nodes...)
			aligned[i].Children = append(aligned[i].Children, pass.Children...)
		}
	}
	for i, pass := range passes {
		// Nothing says that one node waited for the others between its passes.
		pass.Overlaps = i > 0
		pass.Reach = commonReach(parts)
		if err := b.addPass(pass); err != nil {
			return nil, err
		}
	}
	merged := b.snapshotOf(parts)
	merged.Watch = mergeWatches(parts)
	merged.Profile = mergeProfiles(parts)
	return merged, nil
}

// Sequence joins snapshots of the same processes, taken in this order, into one with all their passes.
func Sequence(parts ...*Snapshot) *Snapshot {
	var b Builder
	for _, part := range parts {
		b.passes = append(b.passes, b.adopt(part)...)
	}
	return b.snapshotOf(parts)
}

// snapshotOf adds to what has been built all that the parts say about the job as a whole.
func (b *Builder) snapshotOf(parts []*Snapshot) *Snapshot {
	joined := b.Snapshot()
	joined.Arch = commonArch(parts)
	return joined
}

// commonArch passes over the parts that name no processor, such as those of ranks that have exited.
func commonArch(parts []*Snapshot) target.Arch {
	var common target.Arch
	for _, part := range parts {
		common = cmp.Or(common, part.Arch)
		if part.Arch != "" && part.Arch != common {
			return ""
		}
	}
	return common
}

func commonReach(parts []*Snapshot) Reach {
	reachOf := func(part *Snapshot) Reach { return part.Passes[len(part.Passes)-1].Reach }
	first := reachOf(parts[0])
	if slices.ContainsFunc(parts, func(part *Snapshot) bool { return reachOf(part) != first }) {
		return AnyReach
	}
	return first
}

// adopt takes in a snapshot's stacks and groups, and returns a copy of its passes that refers to them.
func (b *Builder) adopt(source *Snapshot) []Pass {
	r := renumbering{
		stacks: make([]int, len(source.Stacks)),
		groups: make([]int, len(source.Groups)),
		copies: map[*MPI]*MPI{},
	}
	for i, stack := range source.Stacks {
		r.stacks[i] = b.Stack(stack)
	}
	for i := range source.Groups {
		r.groups[i] = b.Group(&source.Groups[i])
	}
	passes := slices.Clone(source.Passes)
	for n := range passes {
		processes := slices.Clone(passes[n].Processes)
		for i := range processes {
			processes[i].Threads = r.threads(processes[i].Threads)
			processes[i].MPI = r.library(processes[i].MPI)
		}
		passes[n].Processes = processes
		passes[n].Children = r.children(passes[n].Children)
	}
	return passes
}

// renumbering gives the new index of each stack and group of an adopted snapshot.
type renumbering struct {
	stacks []int
	groups []int
	// copies keeps the passes that shared an MPI state sharing its copy.
	copies map[*MPI]*MPI
}

func (r renumbering) threads(original []Thread) []Thread {
	threads := slices.Clone(original)
	for i := range threads {
		threads[i].Stack = r.stacks[threads[i].Stack]
	}
	return threads
}

func (r renumbering) library(original *MPI) *MPI {
	if original == nil {
		return nil
	}
	if copied, known := r.copies[original]; known {
		return copied
	}
	copied := original.clone()
	for i := range copied.Communicators {
		comm := &copied.Communicators[i]
		comm.Local = r.groups[comm.Local]
		if comm.Remote != NoGroup {
			comm.Remote = r.groups[comm.Remote]
		}
	}
	r.copies[original] = copied
	return copied
}
