package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// These are states of the type "MPI call" that are no call.
const (
	outsideMPI = "outside MPI"
	notRead    = "not read"
)

type processKey struct {
	host string
	pid  int
}

func keyOf(process *snapshot.Process) processKey {
	return processKey{host: process.Host, pid: process.PID}
}

func compareProcessKeys(a, b processKey) int {
	return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.pid, b.pid))
}

// rankTrack is what the trace last said of a process.
type rankTrack struct {
	container *trace.Container
	// threads is keyed by thread id.
	threads map[int]*threadTrack
	depths  QueueDepths
}

// unseenThreads gives the sorted ids of the threads that a pass has not shown.
func (t *rankTrack) unseenThreads(pass int) []int {
	var ids []int
	for id, thread := range t.threads {
		if thread.lastPass != pass {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// threadTrack is what the trace last said of a thread.
type threadTrack struct {
	container               *trace.Container
	call, site, openMPState string
	// lastPass is the number of the last pass that showed the thread.
	lastPass int
}

func (r *Recorder) recordProcess(s *snapshot.Snapshot, process *snapshot.Process) {
	switch process.State {
	case snapshot.Unreadable:
		// markUnreadThreads covers it, together with the processes that the pass lacks.
	case snapshot.Exited:
		r.recordExit(process)
	default:
		rank := r.rankOf(process)
		r.recordThreads(s, process, rank)
		r.recordDepths(process, rank)
	}
}

func (r *Recorder) recordExit(process *snapshot.Process) {
	if rank, known := r.ranks[keyOf(process)]; known {
		r.destroy(rank.container)
		delete(r.ranks, keyOf(process))
	}
}

// rankOf creates a process's container when it is first seen.
func (r *Recorder) rankOf(process *snapshot.Process) *rankTrack {
	if rank, known := r.ranks[keyOf(process)]; known {
		return rank
	}
	name := fmt.Sprint("pid-", process.PID)
	switch world, rank := snapshot.SplitRank(process.Rank); {
	case rank != process.Rank:
		name = fmt.Sprintf("world-%d-rank-%d", world, rank)
	case rank.IsNumber():
		name = fmt.Sprint("rank-", rank)
	}
	node := r.nodeOf(process.Host)
	rank := &rankTrack{
		container: r.events.Create(r.now, name, r.types.rank, node.container),
		threads:   map[int]*threadTrack{},
		depths:    UnknownDepths(),
	}
	r.ranks[keyOf(process)] = rank
	return rank
}

func (r *Recorder) recordThreads(s *snapshot.Snapshot, process *snapshot.Process, rank *rankTrack) {
	for i := range process.Threads {
		thread := &process.Threads[i]
		if thread.Helper {
			continue
		}
		track := r.threadOf(rank, thread.ID, i == 0)
		track.lastPass = r.passes
		r.recordStates(s, process, thread, track)
	}
	// The process was read, so a thread that it no longer shows has ended.
	for _, id := range rank.unseenThreads(r.passes) {
		r.destroy(rank.threads[id].container)
		delete(rank.threads, id)
	}
}

// threadOf creates a thread's container when it is first seen.
func (r *Recorder) threadOf(rank *rankTrack, id int, isMain bool) *threadTrack {
	if track, known := rank.threads[id]; known {
		return track
	}
	name := fmt.Sprintf("%s.tid-%d", rank.container.Name, id)
	if isMain {
		name = rank.container.Name + ".main"
	}
	track := &threadTrack{container: r.events.Create(r.now, name, r.types.thread, rank.container)}
	rank.threads[id] = track
	return track
}

func (r *Recorder) recordStates(
	s *snapshot.Snapshot, process *snapshot.Process, thread *snapshot.Thread, track *threadTrack,
) {
	onlyOpenMP := process.MPI == nil && process.OpenMP != nil && process.Distributed == nil
	switch {
	case thread.Distributed != nil:
		r.setCall(track, thread.Distributed.Name, s.Stacks[thread.Stack].UserLine().String())
	case thread.Call != nil:
		r.setCall(track, cmp.Or(thread.Call.Name, "in MPI"), s.Stacks[thread.Stack].UserLine().String())
	case process.State == snapshot.Stopped:
		r.setCall(track, "stopped", "")
	case !onlyOpenMP:
		r.setCall(track, outsideMPI, "")
	}
	openMPState := ""
	if openMPThread := process.OpenMP.Thread(thread.ID); openMPThread != nil {
		openMPState = string(openMPThread.State)
	}
	r.setOpenMPState(track, openMPState)
}

// markUnreadThreads ends the states of the ranks that a pass has not read, since they may have moved on.
func (r *Recorder) markUnreadThreads() {
	for _, key := range slices.SortedFunc(maps.Keys(r.ranks), compareProcessKeys) {
		rank := r.ranks[key]
		for _, id := range rank.unseenThreads(r.passes) {
			r.setCall(rank.threads[id], notRead, "")
			r.setOpenMPState(rank.threads[id], "")
		}
	}
}

func (r *Recorder) recordDepths(process *snapshot.Process, rank *rankTrack) {
	depths := DepthsOf(process)
	r.setDepth(r.types.sends, rank.container, &rank.depths.Sends, depths.Sends)
	r.setDepth(r.types.receives, rank.container, &rank.depths.Receives, depths.Receives)
	r.setDepth(r.types.unexpected, rank.container, &rank.depths.Unexpected, depths.Unexpected)
}

func (r *Recorder) setDepth(variable *trace.Type, rank *trace.Container, recorded *int, depth int) {
	if depth != UnknownDepth && depth != *recorded {
		*recorded = depth
		r.setVariable(variable, rank, float64(depth))
	}
}

// containerOf gives nil for a process that is nil, or is not in the trace.
func (r *Recorder) containerOf(process *snapshot.Process) *trace.Container {
	if process == nil {
		return nil
	}
	rank, known := r.ranks[keyOf(process)]
	if !known {
		return nil
	}
	return rank.container
}
