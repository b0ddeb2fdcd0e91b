package libgomp

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Places in a small memory. The offsets are those in the debug information of GCC 13's libgomp.
const (
	team        target.Address = 0x1000
	generation                 = team + 132
	awaited                    = team + 192
	taskLock                   = team + 1280
	firstQueued                = team + 1304
	taskCount                  = team + 1320
	queuedCount                = team + 1324

	taskA target.Address = 0x2000
	taskB target.Address = 0x2200

	teamNodeOffset = 112
	threadsOffset  = 160
	kindOffset     = 216
)

type memory []byte

func (memory) Arch() target.Arch { return target.AMD64 }

func (m memory) ReadMemory(p []byte, address target.Address) error {
	if address < team || address > target.Address(len(m)) || copy(p, m[address:]) < len(p) {
		return target.ErrUnreadable
	}
	return nil
}

func (m memory) setInt(at target.Address, value uint32) { binary.LittleEndian.PutUint32(m[at:], value) }

func (m memory) setPointer(at, value target.Address) {
	binary.LittleEndian.PutUint64(m[at:], uint64(value))
}

// withTwoQueuedTasks gives the memory of a team at rest.
func withTwoQueuedTasks() memory {
	m := make(memory, 0x4000)
	for task, other := range map[target.Address]target.Address{taskA: taskB, taskB: taskA} {
		m.setPointer(task+teamNodeOffset, other+teamNodeOffset)
		m.setPointer(task+teamNodeOffset+8, other+teamNodeOffset)
		m.setInt(task+threadsOffset, 4)
		m.setInt(task+kindOffset, kindWaiting)
	}
	m.setPointer(firstQueued, taskA+teamNodeOffset)
	m.setInt(taskCount, 2)
	m.setInt(queuedCount, 2)
	return m
}

// sampleOf has read nothing but a team of two.
func sampleOf(t *testing.T, m memory) (*sample, *ompd.Region) {
	t.Helper()
	img, err := image.New(m, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	b := resolve.NewBuilder(declarations())
	b.MeasuredSpan("gomp_thread.ts", 16, 72)
	b.Measured("gomp_thread.task", 88)
	b.Measured("gomp_task.final_task", 221)
	assume(b, true)
	r := &runtime{Process: reader.Process{Image: img}, stacks: openmp.NewStacks(img, nil)}
	r.Fields = bindFields(layout.Table{Entries: b.Entries})
	s := newSample(r, &openmp.State{}, nil)
	return s, s.AddRegion(ompd.Region{Address: team, Level: 1, Members: make([]ompd.Member, 2)})
}

func expectInconsistent(t *testing.T, s *sample, want bool) {
	t.Helper()
	if want && !errors.Is(s.Err, ompd.ErrInconsistent) || !want && s.Err != nil {
		t.Errorf("the error is %v, but inconsistent should be %t", s.Err, want)
	}
}

func TestTasksInTheTeamsQueueAreReady(t *testing.T) {
	s, _ := sampleOf(t, withTwoQueuedTasks())
	s.readTasks()
	var queued []target.Address
	for _, task := range s.Tasks {
		if task.Status == ompd.Queued {
			queued = append(queued, task.Address)
		}
	}
	if s.Err != nil || !slices.Equal(queued, []target.Address{taskA, taskB}) {
		t.Errorf("queued are %v, with the error %v", queued, s.Err)
	}
}

func TestAQueueThatContradictsItselfIsReported(t *testing.T) {
	for name, damage := range map[string]func(memory){
		"no link back":      func(m memory) { m.setPointer(taskB+teamNodeOffset+8, taskB) },
		"one more counted":  func(m memory) { m.setInt(queuedCount, 3) },
		"too few tasks":     func(m memory) { m.setInt(taskCount, 1) },
		"no kind of task":   func(m memory) { m.setInt(taskA+kindOffset, 77) },
		"no state of mutex": func(m memory) { m.setInt(taskLock, 0x2000) },
	} {
		t.Run(name, func(t *testing.T) {
			m := withTwoQueuedTasks()
			damage(m)
			s, _ := sampleOf(t, m)
			s.readTasks()
			expectInconsistent(t, s, true)
		})
	}
}

func TestCountsMayLagWhileAThreadHoldsTheTaskLock(t *testing.T) {
	m := withTwoQueuedTasks()
	m.setInt(queuedCount, 1)
	m.setInt(taskLock, 1)
	s, _ := sampleOf(t, m)
	s.readTasks()
	expectInconsistent(t, s, false)
}

func TestAWaitBesideTheBarrierIsReported(t *testing.T) {
	for word, want := range map[target.Address]bool{generation: false, generation - 8: true, taskLock: false} {
		s, region := sampleOf(t, withTwoQueuedTasks())
		s.checkAwaitedWord(&thread{Thread: &ompd.Thread{Region: region.ID}, awaited: word})
		expectInconsistent(t, s, want)
	}
}

func TestABarrierHoldsOnlyThoseThatItHasCounted(t *testing.T) {
	// With a count of 2 the barrier has been reset, and the thread has yet to wake.
	for count, want := range map[uint32]bool{1: true, 2: false} {
		m := withTwoQueuedTasks()
		m.setInt(awaited, count)
		m.setInt(awaited+4, 2)
		s, region := sampleOf(t, m)
		waiter := &ompd.Thread{Region: region.ID, State: ompd.Barrier, Barrier: ompd.InnerBarrier}
		s.threads = []*thread{{Thread: waiter}}
		s.confirmBarriers()
		if waiter.Held != want || s.Err != nil {
			t.Errorf("with %d awaited, held is %t, and the error %v", count, waiter.Held, s.Err)
		}
	}
}
