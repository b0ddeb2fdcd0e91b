package view_test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func teamText(openMP *snapshot.OpenMP) string {
	s := rendertest.Job(1)
	process := &s.Latest()[0]
	process.Threads = nil
	process.OpenMP = openMP
	return view.TeamTreeText(s, process, view.Options{})
}

func TestLikeThreadsOfATeamShareALine(t *testing.T) {
	openMP := rendertest.Team(ompd.Barrier, ompd.Working, ompd.Barrier)
	openMP.Regions[1].Missing = []int{1}
	rendertest.Equal(t, `initial region
└─ thread 0
   └─ parallel region (level 1, 3 threads)  missing from the barrier: thread 1
      ├─ threads [0,2]  at a barrier
      └─ thread 1  working`, teamText(openMP))
}

func TestALockIsListedWithItsOwnerAndWaiters(t *testing.T) {
	openMP := rendertest.Team(ompd.Working, ompd.WaitingForLock)
	openMP.Threads[1].Lock = 0x40
	openMP.Locks = []ompd.Lock{
		{Address: 0x40, Kind: ompd.SimpleLock, Owner: 100, OwnerInferred: true, Waiters: []int{101}},
	}
	rendertest.Equal(t, `initial region
└─ thread 0
   └─ parallel region (level 1, 2 threads)
      ├─ thread 0  working
      └─ thread 1  waits for lock #1
lock #1: held by thread 0 (inferred); awaited by thread 1`, teamText(openMP))
}

func TestTasksStandBelowTheirThreadOrAreCountedWithWhatHoldsThem(t *testing.T) {
	openMP := rendertest.Team(ompd.Taskwait)
	openMP.Threads[0].Task = 1
	use := ompd.Code{Function: "use"}
	openMP.Tasks = []ompd.Task{
		{ID: 1, Region: 2, Status: ompd.Running, Explicit: true, Tied: true, Code: ompd.Code{Function: "make"}},
		{ID: 2, Region: 2, Status: ompd.Held, Explicit: true, Code: use, Predecessors: []ompd.TaskID{1}},
		{ID: 3, Region: 2, Status: ompd.Held, Explicit: true, Code: use, Predecessors: []ompd.TaskID{1}},
	}
	rendertest.Equal(t, `initial region
└─ thread 0
   └─ parallel region (level 1, serialized)
      ├─ thread 0  waits in taskwait
      │  └─ in task  make
      └─ 2 tasks held  use  untied
         └─ by  make (running)`, teamText(openMP))
}

func TestKindsFromALaterReleaseAreShownByTheirNames(t *testing.T) {
	openMP := rendertest.Team("doacross", ompd.WaitingForLock)
	openMP.Threads[1].Lock = 0x40
	openMP.Threads[1].Region = 0
	openMP.Locks = []ompd.Lock{{Address: 0x40, Kind: "ticket", Waiters: []int{101}}}
	rendertest.Equal(t, `initial region
└─ thread 0
   └─ parallel region (level 1, 2 threads)
      ├─ thread 0  doacross
      └─ thread 1  waits for ticket #1
ticket #1: its owner is not recorded; awaited by tid 101`, teamText(openMP))
}

func TestARuntimeThatIsAbsentOrPartlyReadSaysSo(t *testing.T) {
	rendertest.Equal(t, "No OpenMP runtime was found in the process.", teamText(nil))

	openMP := &snapshot.OpenMP{
		Info:    ompd.Info{Implementation: "libgomp"},
		Outcome: snapshot.Outcome{State: snapshot.Partial, Reason: "a list is damaged"},
	}
	want := "libgomp is loaded, and has not opened a parallel region yet.\nThis is incomplete. A list is damaged."
	rendertest.Equal(t, want, teamText(openMP))
}
