package libgomp

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// readThreads builds the regions from the threads that opened them. A worker
// keeps its last team after the region has ended, so its own word is not enough.
func (l *look) readThreads() {
	f := l.fields
	for i, trace := range l.traces {
		registers := trace.Thread.Registers
		if registers == nil || registers.ThreadPointer == 0 {
			l.Fail(fmt.Errorf("%w: the registers of thread %d are not known", ompd.ErrUnsupported, trace.Thread.ID))
			continue
		}
		record := l.at(registers.ThreadPointer.Add(l.threadOffset))
		pooled := record.Pointer(f.Thread.Pool) != 0 || record.Inner(f.Thread.State).Pointer(f.State.Team) != 0
		if l.Fail(record.Err()); record.Err() == nil && (pooled || i == 0 || record.Pointer(f.Thread.Task) != 0) {
			t := &thread{Thread: &ompd.Thread{OSThread: trace.Thread.ID}, record: record.Address(), trace: trace, visits: l.stacks.Visits(trace)}
			t.word = l.awaitedWord(t)
			l.threads, l.Threads, l.Info.Started = append(l.threads, t), append(l.Threads, t.Thread), l.Info.Started || pooled
		}
	}
	openmp.PlaceAll(l.threads, l.place)
	for _, t := range l.threads {
		if t.Region == 0 && (l.Err == nil || l.atDock(t)) {
			t.State = ompd.Idle
		}
	}
}

func (l *look) atDock(t *thread) bool {
	pool := l.at(t.record).Pointer(l.fields.Thread.Pool)
	return pool != 0 && t.word == pool.Add(l.fields.Pool.Dock.Offset)
}

// place puts a thread in its regions, unless it is a worker of a team that is not known.
func (l *look) place(t *thread) bool {
	f := l.fields
	// opened are the states in which it is thread 0, from the innermost.
	var opened []layout.Cursor
	state := l.at(t.record).Inner(f.Thread.State)
	for state.Uint32(f.State.Number) == 0 && state.Uint32(f.State.Level) > 0 && len(opened) < openmp.MaxLevels {
		opened, state = append(opened, state), state.Follow(f.State.Team).Inner(f.Team.Outer)
	}
	number, region := int(state.Uint32(f.State.Number)), l.teams[state.Pointer(f.State.Team)]
	switch {
	case state.Err() != nil:
		l.Fail(state.Err())
		return true
	case number == 0:
		region = l.initialRegion(state.Pointer(f.State.Team))
	case region == nil || number >= len(region.Members) || region.Members[number].OSThread != 0 || l.atDock(t) && len(opened) == 0:
		return false
	}
	for _, inner := range slices.Backward(opened) {
		if region, number = l.addTeam(inner, region, number), 0; region == nil {
			l.Fail(state.Err())
			return true
		}
	}
	l.Enter(t.Thread, region, number)
	return true
}

// initialRegion has a team only if a task needed one.
func (l *look) initialRegion(team target.Address) *ompd.Region {
	region := l.AddRegion(ompd.Region{Address: team, Members: make([]ompd.Member, 1)})
	if team != 0 {
		l.teams[team] = region
	}
	return region
}

func (l *look) addTeam(state layout.Cursor, parent *ompd.Region, parentNumber int) *ompd.Region {
	f := l.fields
	team := state.Follow(f.State.Team)
	size, level, active := team.Uint32(f.Team.Size), int(state.Uint32(f.State.Level)), int(state.Uint32(f.State.ActiveLevel))
	if size == 0 || size > openmp.MaxThreads || size != team.Uint32(f.Team.Total) || l.teams[team.Address()] != nil {
		team.Fail(f.Team.Size.Name, openmp.Inconsistent("it differs from its barrier's"))
	} else if level != parent.Level+1 || active != parent.ActiveLevel+min(int(size)-1, 1) {
		state.Fail(f.State.Level.Name, openmp.Inconsistent("it does not follow from the enclosing region's"))
	}
	if team.Err() != nil {
		return nil
	}
	l.teams[team.Address()] = l.AddRegion(ompd.Region{
		Address: team.Address(), Parent: parent.ID, ParentNumber: parentNumber, Level: level, ActiveLevel: active, Members: make([]ompd.Member, size),
	})
	return l.teams[team.Address()]
}

// findLost marks the members of a team that no thread of the process can become.
// A fork copies the pool's records, and only the thread that called it.
func (l *look) findLost(region *ompd.Region) {
	if !slices.ContainsFunc(region.Members, func(m ompd.Member) bool { return m.OSThread == 0 }) || l.Err != nil {
		return
	}
	placed := map[int]bool{}
	for _, t := range l.threads {
		placed[t.OSThread] = t.Region != 0
	}
	if slices.ContainsFunc(l.traces, func(trace stack.Trace) bool { return !placed[trace.Thread.ID] && l.mayBeWorker(trace) }) {
		return
	}
	for i := range region.Members {
		region.Members[i].Lost = region.Members[i].OSThread == 0
	}
}

func (l *look) mayBeWorker(trace stack.Trace) bool {
	for _, frame := range slices.Backward(trace.Frames) {
		if !frame.InSystemLibrary() {
			return frame.Module == l.module || trace.Err != nil
		}
	}
	return true
}
