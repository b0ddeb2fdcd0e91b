package libomp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// maxGaps bounds the empty slots in the list of threads: some are reserved, and others were left.
const maxGaps = 4096

func (r *runtime) threadCount() (int, bool) {
	globals := openmp.Globals(r.Image, r.module, "__kmpc_global_num_threads")
	if len(globals) == 0 {
		return 0, false
	}
	// A build with assertions tests its level of tracing first.
	count, ok := openmp.Load(r.Image, globals[len(globals)-1])
	return int(count), ok && count <= openmp.MaxThreads
}

func (l *look) readThreads() {
	f, byHandle := l.fields, map[target.Address]*stack.Trace{}
	for i := range l.traces {
		if registers := l.traces[i].Thread.Registers; registers != nil {
			byHandle[registers.ThreadPointer] = &l.traces[i]
		}
	}
	list := l.at(l.threadList).Element(0)
	count, _ := l.threadCount()
	for global := int32(0); len(l.threads) < count && list.Err() == nil; global++ {
		record := list.Element(int(global))
		descriptor := record.Inner(f.Thread.Descriptor)
		if int(global) > count+maxGaps || record.Address() != 0 && descriptor.Int32(f.Descriptor.Global) != global {
			list.Fail("the list of threads", openmp.Inconsistent("it has fewer than the runtime counts"))
		} else if record.Address() != 0 {
			t := &thread{Thread: &ompd.Thread{Tool: l.toolThread(record)}, record: record.Address(), global: global}
			if trace := byHandle[descriptor.Pointer(f.Descriptor.Handle)]; trace != nil {
				t.OSThread, t.frames, t.visits = trace.Thread.ID, trace.Frames, l.stacks.Visits(*trace)
			}
			l.threads, l.Threads = append(l.threads, t), append(l.Threads, t.Thread)
			l.byGlobal[global], l.byRecord[t.record] = t, t
		}
	}
	l.Fail(list.Err())
	openmp.PlaceAll(l.threads, l.place)
	for _, t := range l.threads {
		if t.Region == 0 && l.Err == nil {
			t.State = ompd.Idle
		}
	}
	l.Info.Started = len(l.threads) > 1 || len(l.Regions) > 1
}

// place puts a thread in its regions, unless it is a worker of a team that is not
// known. A worker keeps its last team after the region has ended.
func (l *look) place(t *thread) bool {
	f, record := l.fields, l.at(t.record)
	team, number := record.Follow(f.Thread.Team), int(record.Inner(f.Thread.Descriptor).Int32(f.Descriptor.Number))
	if team.Address() == 0 {
		l.Fail(record.Err())
		return true
	}
	var opened []layout.Cursor
	for number == 0 && team.Int32(f.Team.Level) > 0 && len(opened) < openmp.MaxLevels {
		opened, number, team = append(opened, team), int(team.Int32(f.Team.ParentNumber)), team.Follow(f.Team.Parent)
	}
	region, outermost := l.teams[team.Address()], team.Int32(f.Team.Level) == 0
	resting := len(t.visits) > 0 && t.visits[0].Current && t.visits[0].Construct == openmp.Launch
	switch {
	case record.Err() != nil:
		l.Fail(record.Err())
		return true
	// In a teams construct, several threads have an initial region each.
	case outermost && (number == 0 || len(t.visits) > 0) && !resting:
		region, number = l.AddRegion(ompd.Region{Address: team.Address(), Members: make([]ompd.Member, 1)}), 0
	case region == nil || number < 0 || number >= len(region.Members) || team.Follow(f.Team.Threads).Element(number).Address() != t.record:
		return false
	}
	for _, inner := range slices.Backward(opened) {
		if region, number = l.addTeam(inner, region, number), 0; region == nil {
			l.Fail(record.Err())
			return true
		}
	}
	l.Enter(t.Thread, region, number)
	if t.frames == nil && region.Level > 0 {
		t.State = ""
	}
	return true
}

// addTeam returns the innermost of a team's regions. Serialized regions inside each other share one team.
func (l *look) addTeam(team layout.Cursor, parent *ompd.Region, parentNumber int) *ompd.Region {
	f := l.fields
	size, level, active := int(team.Int32(f.Team.Size)), int(team.Int32(f.Team.Level)), int(team.Int32(f.Team.ActiveLevel))
	levels := level - parent.Level
	if size < 1 || size > openmp.MaxThreads || levels < 1 || level > openmp.MaxLevels || levels > 1 && size > 1 || l.teams[team.Address()] != nil {
		team.Fail(f.Team.Level.Name, openmp.Inconsistent("it does not follow from the enclosing team's"))
	}
	if team.Err() != nil {
		return nil
	}
	region := parent
	for range levels {
		region = l.AddRegion(ompd.Region{
			Address: team.Address(), Parent: region.ID, ParentNumber: parentNumber, Level: region.Level + 1, ActiveLevel: active, Members: make([]ompd.Member, size),
		})
		parentNumber = 0
	}
	// A serialized team keeps the place of some earlier region. The stack tells the right one.
	if size > 1 {
		region.Code = l.source(team.Pointer(f.Team.Source))
		if region.Code.Address = team.Pointer(f.Team.Function); l.ModuleAt(region.Code.Address) == l.module {
			// For GCC's code that is a wrapper, whose first argument is the function.
			region.Code.Address = l.at(team.Pointer(f.Team.Arguments)).Element(0).Address()
		}
	}
	l.teams[team.Address()] = region
	return region
}

// source reads a location that the compiler has left: ";file;function;line;column;;".
func (r *runtime) source(ident target.Address) ompd.Code {
	const longest = 4096
	parts := strings.Split(r.at(ident).Follow(r.fields.Source.Text).Text(longest), ";")
	if len(parts) < 5 || parts[0] != "" {
		return ompd.Code{}
	}
	line, err := strconv.Atoi(parts[3])
	if err != nil || line <= 0 {
		return ompd.Code{}
	}
	return ompd.Code{File: parts[1], Function: parts[2], Line: line}
}
