package libomp

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// maxEmptySlots bounds those in the list of threads: some are reserved, and others were left.
const maxEmptySlots = 4096

func (r *runtime) threadCount() (int, bool) {
	globals := r.library.Globals("__kmpc_global_num_threads")
	if len(globals) == 0 {
		return 0, false
	}
	// A build with assertions tests its level of tracing first.
	count, ok := globals[len(globals)-1].Value(r.Image)
	return int(count), ok && count <= openmp.MaxThreads
}

// threadRecords ranges over the list of threads by gtid, until it has as many as the runtime counts or its walk fails.
func (r *runtime) threadRecords(list layout.Cursor) iter.Seq2[int32, target.Address] {
	return func(yield func(int32, target.Address) bool) {
		count, _ := r.threadCount()
		found := 0
		for gtid := 0; found < count && list.Err() == nil; gtid++ {
			if gtid > count+maxEmptySlots {
				list.Fail("the list of threads", openmp.Inconsistent("it has fewer than the runtime counts"))
			}
			record := list.Element(gtid).Address()
			if record == 0 {
				continue
			}
			found++
			if !yield(int32(gtid), record) {
				return
			}
		}
	}
}

func (s *sample) readThreads() {
	byPthread := map[target.Address]*stack.Trace{}
	for i := range s.traces {
		if handle := s.traces[i].Pthread; handle != 0 {
			byPthread[handle] = &s.traces[i]
		}
	}
	list := s.At(s.threadList).Element(0)
	for gtid, record := range s.threadRecords(list) {
		s.addThread(list.Moved(record), gtid, byPthread)
	}
	s.Fail(list.Err())
	openmp.PlaceAll(s.threads, s.place)
	for _, t := range s.threads {
		// Evidence: no open team has the thread, and it runs nothing but the runtime. Only a thread that opens a
		// region can give it work.
		runsApplication := t.frames != nil && openmp.CurrentSegment(t.segments) == nil
		if t.Region == 0 && s.Err == nil && !runsApplication && !s.mayLeadTeamOfLeague(t) {
			t.State = ompd.Idle
		}
	}
	s.Info.Started = len(s.threads) > 1 || len(s.Regions) > 1
}

// mayLeadTeamOfLeague is for a thread outside every region. Only a stack tells whether a teams construct is over.
func (s *sample) mayLeadTeamOfLeague(t *thread) bool {
	team := s.At(t.record).Follow(s.Fields.Thread.Team)
	return t.frames == nil && team.Address() != 0 && team.Int32(s.Fields.Team.Level) == 0
}

func (s *sample) addThread(record layout.Cursor, gtid int32, byPthread map[target.Address]*stack.Trace) {
	f := s.Fields
	descriptor := record.Inner(f.Thread.Descriptor)
	if descriptor.Int32(f.Descriptor.GTID) != gtid {
		descriptor.Fail(f.Descriptor.GTID.Name, openmp.Inconsistent("it is not the thread's place in the list"))
		return
	}
	t := &thread{Thread: &ompd.Thread{Tool: s.toolThread(record)}, record: record.Address(), gtid: gtid}
	if trace := byPthread[descriptor.Pointer(f.Descriptor.Handle)]; trace != nil {
		t.OSThread = trace.Thread.ID
		t.frames = trace.Frames
		t.syscall = trace.Syscall
		t.wholeStack = trace.Err == nil
		t.showsWhatRuns = trace.ShowsWhatRuns()
		t.segments = s.stacks.Segments(*trace)
	}
	s.threads = append(s.threads, t)
	s.Threads = append(s.Threads, t.Thread)
	s.byGTID[gtid] = t
	s.byRecord[t.record] = t
}

// place puts a thread in its regions. It gives false for a worker of a team that
// is not known. A worker keeps its last team after the region has ended.
func (s *sample) place(t *thread) bool {
	f := s.Fields
	record := s.At(t.record)
	team := record.Follow(f.Thread.Team)
	number := int(record.Inner(f.Thread.Descriptor).Int32(f.Descriptor.Number))
	if s.Failed(record) || team.Address() == 0 {
		return true
	}
	// opened are the teams in which the thread is number 0, from the innermost.
	var opened []layout.Cursor
	for number == 0 && team.Int32(f.Team.Level) > 0 && len(opened) < openmp.MaxLevels {
		opened = append(opened, team)
		number = int(team.Int32(f.Team.ParentNumber))
		team = team.Follow(f.Team.Parent)
	}
	// A thread that has opened a team is at work, even if no stack shows that.
	isInitial := team.Int32(f.Team.Level) == 0 && (len(opened) > 0 || t.hasInitialRegion(number))
	if s.Failed(record) {
		return true
	}
	region := s.teams[team.Address()]
	if isInitial {
		region = s.AddInitialRegion(team.Address())
		number = 0
	} else if !s.isMember(t, region, number) {
		return false
	}
	s.enterOpened(t, opened, region, number)
	return true
}

// hasInitialRegion is for a thread with a number in a team of level 0. In a teams construct, several have one each.
func (t *thread) hasInitialRegion(number int) bool {
	current := openmp.CurrentSegment(t.segments)
	isResting := current != nil && current.Construct == openmp.WorkerBase
	return !isResting && (number == 0 || len(t.segments) > 0)
}

// isMember follows the team's link back to a thread.
func (s *sample) isMember(t *thread, region *ompd.Region, number int) bool {
	if region == nil || number < 0 || number >= len(region.Members) {
		return false
	}
	return s.At(region.Address).Follow(s.Fields.Team.Threads).Element(number).Address() == t.record
}

// enterOpened adds the teams that a thread has opened inside a region, and enters the innermost.
func (s *sample) enterOpened(t *thread, opened []layout.Cursor, region *ompd.Region, number int) {
	for _, team := range slices.Backward(opened) {
		region = s.addTeam(team, region, number)
		if s.Failed(team) {
			return
		}
		number = 0
	}
	s.Enter(t.Thread, region, number)
	if !t.showsWhatRuns {
		// Only its stack could tell whether it works or waits.
		t.State = ""
	}
}

// addTeam returns the innermost of a team's regions, or nil if its walk fails.
// Serialized regions inside each other share one team.
func (s *sample) addTeam(team layout.Cursor, parent *ompd.Region, parentNumber int) *ompd.Region {
	f := s.Fields
	size := int(team.Int32(f.Team.Size))
	level := int(team.Int32(f.Team.Level))
	activeLevel := int(team.Int32(f.Team.ActiveLevel))
	regions := level - parent.Level
	switch {
	case size < 1 || size > openmp.MaxThreads:
		team.Fail(f.Team.Size.Name, openmp.Inconsistent("it is no size of a team"))
	case s.teams[team.Address()] != nil:
		team.Fail(f.Team.Parent.Name, openmp.Inconsistent("the team has been opened twice"))
	case regions < 1 || level > openmp.MaxLevels || regions > 1 && size > 1:
		team.Fail(f.Team.Level.Name, openmp.Inconsistent("it does not follow from the enclosing team's"))
	}
	if team.Err() != nil {
		return nil
	}
	region := parent
	for range regions {
		region = s.AddRegion(ompd.Region{
			Address:      team.Address(),
			Parent:       region.ID,
			ParentNumber: parentNumber,
			Level:        region.Level + 1,
			ActiveLevel:  activeLevel,
			Members:      make([]ompd.Member, size),
		})
		parentNumber = 0
	}
	// A serialized team keeps the place of some earlier region. The stack tells the right one.
	if size > 1 {
		region.Code = s.teamCode(s.At(team.Address()))
	}
	s.teams[team.Address()] = region
	return region
}

func (s *sample) teamCode(team layout.Cursor) ompd.Code {
	f := s.Fields
	code := s.source(team.Pointer(f.Team.Source))
	code.Address = team.Pointer(f.Team.Function)
	if s.stacks.OwnsCodeAt(code.Address) {
		// For GCC's code that is a wrapper, whose first argument is the function.
		code.Address = team.Follow(f.Team.Arguments).Element(0).Address()
	}
	return code
}

// source reads a location that the compiler has left in an ident_t.
func (r *runtime) source(ident target.Address) ompd.Code {
	const maxLength = 4096
	return parseSource(r.At(ident).Follow(r.Fields.Source.Text).Text(maxLength))
}

// parseSource reads ";file;function;line;column;;".
func parseSource(text string) ompd.Code {
	const (
		file = 1 + iota
		function
		line
		column
	)
	parts := strings.Split(text, ";")
	if len(parts) <= column || parts[0] != "" {
		return ompd.Code{}
	}
	number, err := strconv.Atoi(parts[line])
	if err != nil || number <= 0 {
		return ompd.Code{}
	}
	return ompd.Code{File: parts[file], Function: parts[function], Line: number}
}
