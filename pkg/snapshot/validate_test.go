package snapshot

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// validJob has one process with one of everything that refers to something else.
func validJob() *Snapshot {
	queue := Queue{Outcome: &Outcome{State: Complete}}
	s := jobOf([]int{0})
	s.Stacks = []Stack{{}}
	s.Groups = []mpi.Group{{Runs: []mpi.Run{{Count: 2, Stride: 1}}}}
	p := &s.Latest()[0]
	p.Threads = []Thread{{ID: 7}}
	p.MPI.Communicators = []Communicator{{Remote: NoGroup, Sends: queue, Receives: queue, Unexpected: queue}}
	p.OpenMP = &OpenMP{
		Threads: []ompd.Thread{{OSThread: 7, Region: 1}},
		Regions: []ompd.Region{{ID: 1, Members: []ompd.Member{{OSThread: 7}}}},
		Tasks:   []ompd.Task{{ID: 1, Region: 1}},
	}
	return s
}

// refusesEach spoils one piece of a valid job in each way, and expects the error that is the way's key.
func refusesEach[T any](t *testing.T, piece func(*Snapshot) *T, spoilers map[string]func(*T)) {
	t.Helper()
	if err := validJob().validate(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range spoilers {
		s := validJob()
		spoil(piece(s))
		_, err := readBytes(encoded(s))
		wantError(t, err, want)
	}
}

func TestAnImpossibleJobIsRefusedWithItsCause(t *testing.T) {
	refusesEach(t, func(s *Snapshot) *Snapshot { return s }, map[string]func(*Snapshot){
		"it holds no process":                func(s *Snapshot) { s.Passes = nil },
		"pid 1000 is not in order of rank":   func(s *Snapshot) { s.Passes = jobOf([]int{1, 0}).Passes },
		"rank 1 appears twice":               func(s *Snapshot) { s.Passes = jobOf([]int{1, 1}).Passes },
		"group 0 has an impossible run":      func(s *Snapshot) { s.Groups[0].Runs[0].Count = -1 },
		"group 0 goes on at member 5":        func(s *Snapshot) { s.Groups[0].Runs[0].Local = 5 },
		"a member with an impossible rank":   func(s *Snapshot) { s.Groups[0].Runs[0].Stride = -1 },
		"the stack of thread 7 does not":     func(s *Snapshot) { s.Stacks = nil },
		"the group of a communicator does n": func(s *Snapshot) { s.Groups = nil },
	})
}

func TestAnImpossibleProcessIsRefusedWithItsCause(t *testing.T) {
	empty := &mpi.Group{Runs: []mpi.Run{{}}}
	refusesEach(t, func(s *Snapshot) *Process { return &s.Latest()[0] }, map[string]func(*Process){
		"in pid 1000, the rank -1": func(p *Process) { p.Rank = -1 },
		"the job size":             func(p *Process) { p.JobSize = MaxRanks + 1 },
		"the crashed thread 8":     func(p *Process) { p.Crash = &Crash{Thread: 8} },
		"a queue does not say":     func(p *Process) { p.MPI.Communicators[0].Sends.Outcome = nil },
		"the remote group":         func(p *Process) { p.MPI.Communicators[0].Remote = 1 },
		"the access group":         func(p *Process) { p.MPI.Communicators[0].Window = &mpi.Window{Access: empty} },
		"the exposure group":       func(p *Process) { p.MPI.Communicators[0].Window = &mpi.Window{Exposure: empty} },
	})
}

func TestImpossibleOpenMPStateIsRefusedWithItsCause(t *testing.T) {
	refusesEach(t, func(s *Snapshot) *OpenMP { return s.Latest()[0].OpenMP }, map[string]func(*OpenMP){
		"region 1 has the id 2":        func(o *OpenMP) { o.Regions[0].ID = 2 },
		"region 1 does not come after": func(o *OpenMP) { o.Regions[0].Parent = 1 },
		"that opened region 1":         func(o *OpenMP) { o.Regions[0].Parent = -1 },
		"region 1 has no team":         func(o *OpenMP) { o.Regions[0].Members = nil },
		"region 1 misses thread 1":     func(o *OpenMP) { o.Regions[0].Missing = []int{1} },
		"task 1 has the id 2":          func(o *OpenMP) { o.Tasks[0].ID = 2 },
		"task 1 does not come after":   func(o *OpenMP) { o.Tasks[0].Parent = 1 },
		"the region of task 1":         func(o *OpenMP) { o.Tasks[0].Region = 2 },
		"a predecessor of task 1":      func(o *OpenMP) { o.Tasks[0].Predecessors = []ompd.TaskID{2} },
		"thread 7 is not in the team":  func(o *OpenMP) { o.Threads[0].Number = 1 },
		"a task that thread 7 awaits":  func(o *OpenMP) { o.Threads[0].Awaits = []ompd.TaskID{0} },
		"waits outside any region":     func(o *OpenMP) { o.Threads[0] = ompd.Thread{State: ompd.Barrier} },
	})
}
