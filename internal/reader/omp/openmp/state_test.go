package openmp

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func addTeam(s *State, parent *ompd.Region, parentNumber, size int) *ompd.Region {
	return s.AddRegion(ompd.Region{
		Parent:       parent.ID,
		ParentNumber: parentNumber,
		Level:        parent.Level + 1,
		Members:      make([]ompd.Member, size),
	})
}

func TestThreadZeroIsAlsoAMemberOfTheEnclosingRegion(t *testing.T) {
	var s State
	initial := s.AddInitialRegion(0)
	outer := addTeam(&s, initial, 0, 2)
	inner := addTeam(&s, outer, 1, 2)
	s.Enter(&ompd.Thread{OSThread: 71}, inner, 0)
	same(t, "inner", []ompd.Member{{OSThread: 71}, {}}, inner.Members)
	same(t, "outer", []ompd.Member{{}, {OSThread: 71}}, outer.Members)
	same(t, "initial", []ompd.Member{{}}, initial.Members)
}

func TestAThreadAtAnotherBarrierIsMissing(t *testing.T) {
	var s State
	region := addTeam(&s, s.AddInitialRegion(0), 0, 4)
	for number, kind := range []ompd.BarrierKind{ompd.InnerBarrier, ompd.FinalBarrier, "", ompd.InnerBarrier} {
		s.Threads = append(s.Threads, &ompd.Thread{Region: region.ID, Number: number, Barrier: kind})
	}
	s.Finish()
	same(t, "barrier", ompd.InnerBarrier, region.Barrier)
	same(t, "missing", []int{1, 2}, region.Missing)
}

func TestWaitersOfOneLockShareItsRecord(t *testing.T) {
	var s State
	first := &ompd.Thread{OSThread: 71}
	s.AwaitLock(first, ompd.Lock{Address: 0x1000, Kind: ompd.CriticalLock})
	s.AwaitLock(&ompd.Thread{OSThread: 72}, ompd.Lock{Address: 0x1000, Kind: ompd.CriticalLock})
	same(t, "locks", []*ompd.Lock{{Address: 0x1000, Kind: ompd.CriticalLock, Waiters: []int{71, 72}}}, s.Locks)
	same(t, "state", ompd.Critical, first.State)
}

func TestWorkersArePlacedAfterThoseWhoOpenedTheirTeams(t *testing.T) {
	var order []int
	// Each can be placed only after the one before it, and 9 never.
	PlaceAll([]int{2, 9, 1, 0}, func(n int) bool {
		if n != len(order) {
			return false
		}
		order = append(order, n)
		return true
	})
	same(t, "order", []int{0, 1, 2}, order)
}

func TestOnlyATaskThatTheRuntimeCalledShowsTheFinalBarrier(t *testing.T) {
	const taskFunction, regionFunction target.Address = 0x1000, 0x2000
	var s State
	thread := &ompd.Thread{}
	s.SetCurrentTask(thread, s.AddTask(ompd.Task{Explicit: true, Code: ompd.Code{Address: taskFunction}}))
	calling := func(function target.Address) []Segment {
		frames := []stack.Frame{{Function: function}, {}}
		return []Segment{{Entry: withoutArgument(WorkerBase), Frames: frames, Inner: 1, Outer: 1}}
	}
	same(t, "called by the runtime", ompd.FinalBarrier, s.BarrierBelowTask(thread, calling(taskFunction), false))
	same(t, "called by the region", "", s.BarrierBelowTask(thread, calling(regionFunction), false))
	same(t, "deferred", ompd.FinalBarrier, s.BarrierBelowTask(thread, calling(regionFunction), true))
}

func TestARegionWithoutAForkSiteIsPassedOver(t *testing.T) {
	inner := &ompd.Region{}
	outer := &ompd.Region{Code: ompd.Code{Address: 0x1000}}
	matchSites([]*ompd.Region{inner, outer}, []forkSite{{code: outer.Code}}, []stack.Frame{{SP: 0x7000}})
	same(t, "frames", []target.Address{0, 0x7000}, []target.Address{inner.Frame, outer.Frame})
}

func TestTheEnvironmentGivesOnlySettingsThatWereNotRead(t *testing.T) {
	var s State
	s.AddSetting("stacksize-var", "4096B")
	s.inferSettings(map[string]string{"OMP_STACKSIZE": "1G", "OMP_PROC_BIND": "SPREAD, Master"})
	want := []ompd.Setting{
		{Name: "stacksize-var", Value: "4096B"},
		{Name: "bind-list", Value: "spread,primary", Inferred: true},
	}
	same(t, "settings", want, s.Settings)
}

func TestTheVersionIsTheDateInTheSameText(t *testing.T) {
	const label = "API version: "
	same(t, "after a number", 201611, versionAfter([]byte("API version: 5.0 (201611)\x00"), label))
	same(t, "in the next text", 0, versionAfter([]byte("API version: %d\x00201611"), label))
}
