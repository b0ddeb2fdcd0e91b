package diagnose

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// endKind says what stands at the end of a chain of waits.
type endKind uint8

const (
	notAnEnd endKind = iota
	// endWorking is a thread outside any known wait.
	endWorking
	endPolling
	endStopped
	// endInFlight is a message, or a handshake, that is on its way.
	endInFlight
	// endMoving is a thread whose wait is over or has changed between passes.
	endMoving
	// endOutside is something that the job does not control: I/O, another job.
	endOutside
	endMissing
	// endOpaque is state that could not be read or is not understood.
	endOpaque
)

type analysis struct {
	graph
	snapshot  *snapshot.Snapshot
	join      *snapshot.Join
	report    *Report
	processes []process
	byRank    []*process
	// frozen says that no process could run, so that one pass is all there is.
	frozen bool
	// apart says that nothing shows a moment at which all processes were as they are seen.
	apart bool

	missingRanks map[mpi.Value]*node
	wildcards    map[int]*node
	counted      map[snapshot.Key]bool
	deaf         map[snapshot.Key]*node
	goneMembers  map[int][]int
	meetings     []*meeting
	elsewhere    *elsewhere
	finalizeAll  *node
	// progressed reports whether any message of the job has moved.
	progressed func() bool
}

// process is a process of the last pass, with its earlier looks.
type process struct {
	*Process
	// earlier has the oldest first, and ends with the pass before the last.
	earlier []*snapshot.Process
	threads []thread
	// sender holds if the process can start new communication.
	sender *node
	// background holds if the library can start some by itself.
	background  *node
	operations  operations
	collectives map[target.Address]*nonblocking

	// threadIndex is nil for a process with few threads.
	threadIndex map[int]*thread
	// anyThread, teams and tasks are nodes that are made when a wait needs them.
	anyThread *node
	teams     map[ompd.RegionID]*node
	tasks     []*node
	barriers  map[barrierKey]*barrier
}

// operation is an entry of a queue, with its communicator.
type operation struct {
	*mpi.Operation
	comm *snapshot.Communicator
}

type nonblocking struct {
	mpi.Collective
	comm *snapshot.Communicator
	node *node
}

type thread struct {
	*Thread
	process *process
	node    *node
	// awaits are the point-to-point operations behind its wait, and started the
	// nonblocking collectives among what it awaits.
	awaits  []operation
	started []*nonblocking
	meeting *meeting
	// local says that it waits for threads of its own process: at a barrier, or for a lock.
	local, ownerInferred bool
	// unproven says that its wait lacks the evidence that confirms a deadlock.
	unproven                 bool
	finalizing, initializing bool
	// inferred says that only its call's arguments show which collective it is in.
	inferred bool

	omp     *ompd.Thread
	barrier *barrier
	lock    string
	lockID  target.Address
	owner   *thread
}

func newAnalysis(s *snapshot.Snapshot) *analysis {
	latest := s.Latest()
	a := &analysis{
		snapshot: s, join: s.Join(), report: &Report{Processes: make([]Process, len(latest))},
		processes: make([]process, len(latest)), byRank: make([]*process, s.Size()),
		frozen:       !slices.ContainsFunc(latest, func(p snapshot.Process) bool { return p.State == snapshot.Live }),
		missingRanks: map[mpi.Value]*node{}, wildcards: map[int]*node{}, counted: map[snapshot.Key]bool{}, goneMembers: map[int][]int{},
		deaf: map[snapshot.Key]*node{},
	}
	for i := range latest {
		p := &a.processes[i]
		p.Process = &a.report.Processes[i]
		if p.Process.Process = &latest[i]; p.Rank.IsNumber() && p.State != snapshot.Unreadable {
			a.byRank[p.Rank] = p
		}
		a.addThreads(p)
	}
	a.findEarlierLooks()
	a.progressed = sync.OnceValue(func() bool { return slices.ContainsFunc(a.processes, func(p process) bool { return p.progressed() }) })
	a.apart = !a.frozen && s.Passes[len(s.Passes)-1].Overlaps && (!a.looksShareAMoment() || a.progressed())
	return a
}

func (a *analysis) addThreads(p *process) {
	all := p.Process.Process.Threads
	for i := range all {
		if omp := p.OpenMP.Thread(all[i].ID); !all[i].Helper && (omp == nil || omp.State != ompd.Idle) {
			p.Threads = append(p.Threads, Thread{Thread: &all[i], Number: mpi.Unknown, Site: a.snapshot.Stacks[all[i].Stack].Site, State: Free})
		}
	}
	const few = 8
	if p.threads = make([]thread, len(p.Threads)); len(p.threads) > few {
		p.threadIndex = make(map[int]*thread, len(p.threads))
	}
	for i := range p.threads {
		t := &p.threads[i]
		if t.Thread, t.process, t.omp = &p.Threads[i], p, p.OpenMP.Thread(p.Threads[i].ID); p.threadIndex != nil {
			p.threadIndex[t.ID] = t
		}
		if t.In = t.construct(); t.omp != nil && t.omp.Region != 0 && p.OpenMP.Info.Started {
			t.Number = mpi.Value(t.omp.Number)
			// A worker has no frame of the application's left there.
			if code := p.OpenMP.Region(t.omp.Region).Code; t.omp.State == ompd.Barrier && t.omp.Barrier != ompd.InnerBarrier && code.File != "" {
				t.Site = snapshot.Site{Function: code.Function, File: code.File, Line: code.Line}
			}
		}
		t.node = a.add(node{thread: t, process: p})
	}
	p.sender = a.add(node{any: true, process: p})
}

// byID gives nil for a thread that is not the application's.
func (p *process) byID(id int) *thread {
	for i := 0; p.threadIndex == nil && i < len(p.threads); i++ {
		if p.threads[i].ID == id {
			return &p.threads[i]
		}
	}
	return p.threadIndex[id]
}

// findEarlierLooks pairs processes across passes, which are all sorted by rank, host and pid.
func (a *analysis) findEarlierLooks() {
	for _, pass := range a.snapshot.Passes[:len(a.snapshot.Passes)-1] {
		for i, j := 0, 0; i < len(pass.Processes) && j < len(a.processes); {
			look, p := &pass.Processes[i], &a.processes[j]
			order := cmp.Or(cmp.Compare(look.Rank, p.Rank), cmp.Compare(look.Host, p.Host), cmp.Compare(look.PID, p.PID))
			if order == 0 && look.State != snapshot.Unreadable {
				p.earlier = append(p.earlier, look)
			}
			if order <= 0 {
				i++
			} else {
				j++
			}
		}
	}
}

func (a *analysis) rank(rank mpi.Value) *process {
	if rank < 0 || rank >= mpi.Value(len(a.byRank)) {
		return nil
	}
	return a.byRank[rank]
}

// connect gives every node its release condition.
func (a *analysis) connect() {
	for t := range a.threads {
		a.connectThread(t)
	}
	for i := range a.processes {
		a.connectSender(&a.processes[i])
	}
	a.connectMeetings()
}

func (a *analysis) threads(yield func(*thread) bool) {
	for i := range a.processes {
		for j := range a.processes[i].threads {
			if !yield(&a.processes[i].threads[j]) {
				return
			}
		}
	}
}

// release marks a thread as able to act, for a reason.
func (t *thread) release(why endKind) { t.node.free, t.node.end = true, why }

func (a *analysis) connectThread(t *thread) {
	switch {
	case t.process.State == snapshot.Stopped && !a.frozen:
		t.release(endStopped)
	case t.waitsLocally() && (t.Call == nil || t.Call.State == mpi.CallInCallback):
		a.connectLocalWait(t)
	case t.Call != nil:
		a.connectCall(t)
	// Not even a call can be recognised in a library that has no name.
	case t.process.MPI != nil && t.process.MPI.Info.Implementation == "" && t.process.MPI.State != snapshot.Complete:
		t.release(endOpaque)
	// Only a static program without symbols has no frame that is known to be the C library's.
	case t.Activity != target.Runnable && isBare(a.snapshot.Stacks[t.Stack].Frames):
		t.release(endOpaque)
	case a.polls(t):
		t.release(endPolling)
	case a.snapshot.Stacks[t.Stack].Incomplete != "" && t.Site == (snapshot.Site{}) && t.Activity != target.InIO:
		t.release(endOpaque)
	case t.hasLeftMPI():
		t.release(endMoving)
	default:
		t.release(endWorking)
	}
}

func isBare(frames []snapshot.Frame) bool {
	return len(frames) > 1 && !slices.ContainsFunc(frames, func(f snapshot.Frame) bool { return !f.Application || f.Function != "" })
}

// connectSender says which threads could make an MPI call.
func (a *analysis) connectSender(p *process) {
	if p.State == snapshot.Exited {
		return
	}
	if len(p.threads) == 0 {
		p.sender.free, p.sender.end = true, endOpaque
		return
	}
	level, inMPI := mpi.ThreadMultiple, 0
	if p.MPI != nil && p.MPI.Info.ThreadLevel != "" {
		level = p.MPI.Info.ThreadLevel
	}
	for i := range p.threads {
		if t := &p.threads[i]; t.Call != nil {
			if inMPI++; t.finalizing {
				return
			}
		}
	}
	if p.MPI != nil && p.MPI.Info.Phase == mpi.Finalized {
		return
	}
	// Below THREAD_MULTIPLE a call keeps the other threads out. While there is
	// none any thread counts, because programs often take more than they asked for.
	for i := range p.threads {
		if t := &p.threads[i]; level == mpi.ThreadMultiple || inMPI != 1 || t.Call != nil {
			p.sender.needs = append(p.sender.needs, t.node)
		}
	}
}

// gone reports whether the process will never communicate again.
func (p *process) gone() bool { return !p.sender.free && len(p.sender.needs) == 0 }

// inMPI reports whether the process is driving its transports.
func (p *process) inMPI() bool {
	return slices.ContainsFunc(p.threads, func(t thread) bool { return t.Call != nil && t.Call.State != mpi.CallInCallback })
}
