package diagnose

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// process is a process of the last pass.
type process struct {
	*Process
	// earlier has its samples from the other passes, the oldest first.
	earlier []*snapshot.Process
	// threads parallel Process.Threads.
	threads []thread
	// threadsByID is nil for a process with few threads.
	threadsByID map[int]*thread
	requests    requestIndex
	// kin is nil unless the process is a child.
	kin *kinship

	// sender is the condition that the process can start new communication.
	sender *node
	// background is the condition that its application or its library can. It is nil until a wait needs it.
	background *node
	// canceller is the condition that a thread can cancel another's wait. It is nil unless that matters.
	canceller *node
	// shared is nil until a thread waits for others of the process.
	shared *sharedWaits
}

// sample returns the process as the last pass has it, with all its threads.
func (p *process) sample() *snapshot.Process {
	return p.Process.Process
}

// addThreads takes in the application's threads. A runtime's helpers and idle OpenMP workers can release nobody.
//
// Evidence: a helper's start routine is the runtime's, and it runs no other code. An idle worker is in the runtime's
// pool, and only a thread that acts can give it work.
func (p *process) addThreads(stacks []snapshot.Stack, memory *jobMemory) {
	all := p.sample().Threads
	count := 0
	for i := range all {
		if p.isApplications(&all[i]) {
			count++
		}
	}
	if count > 0 {
		p.Threads = memory.results.Take(count)[:0]
	}
	for i := range all {
		if !p.isApplications(&all[i]) {
			continue
		}
		stack := &stacks[all[i].Stack]
		p.Threads = append(p.Threads, Thread{
			Thread:      &all[i],
			Number:      mpi.Unknown,
			Site:        stack.UserLine().Site,
			LineErased:  stack.UserLine().Erased,
			LibraryCall: libraryCallOf(stack),
			State:       Free,
		})
	}

	p.threads = memory.threads.Take(count)
	for i := range p.threads {
		t := &p.threads[i]
		t.Thread = &p.Threads[i]
		t.process = p
		t.omp = p.OpenMP.Thread(t.ID)
		t.placeInTeam()
	}

	const few = 8
	if len(p.threads) > few {
		p.threadsByID = make(map[int]*thread, len(p.threads))
		for i := range p.threads {
			p.threadsByID[p.threads[i].ID] = &p.threads[i]
		}
	}
}

func (p *process) isApplications(sample *snapshot.Thread) bool {
	omp := p.OpenMP.Thread(sample.ID)
	isIdleWorker := omp != nil && omp.State == ompd.Idle
	return !sample.Helper && !isIdleWorker
}

// threadByID gives nil for a thread that is not the application's.
func (p *process) threadByID(id int) *thread {
	if p.threadsByID != nil {
		return p.threadsByID[id]
	}
	for i := range p.threads {
		if p.threads[i].ID == id {
			return &p.threads[i]
		}
	}
	return nil
}

// hasThread reports whether any of the application's threads passes a test.
func (p *process) hasThread(test func(*thread) bool) bool {
	for i := range p.threads {
		if test(&p.threads[i]) {
			return true
		}
	}
	return false
}

func (p *process) phase() mpi.Phase {
	if p.MPI == nil {
		return mpi.NotInitialized
	}
	return p.MPI.Info.Phase
}

// inMPI reports whether the process is driving its transports.
func (p *process) inMPI() bool {
	return p.hasThread(func(t *thread) bool {
		return !t.runsOwnCode()
	})
}

// gone reports whether the process will never communicate again. It needs the graph to be built.
func (p *process) gone() bool {
	return !p.sender.runnable && len(p.sender.needs) == 0
}
