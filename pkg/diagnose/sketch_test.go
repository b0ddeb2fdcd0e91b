package diagnose_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// The tests of single rules sketch a small job by hand, and take passes of it. At first every thread computes in
// main.c:41, and every queue is empty.

// sketch is the present state of a job, and the passes that were taken of it.
type sketch struct {
	t       *testing.T
	builder snapshot.Builder
	procs   []*proc
	now     time.Time
	// ports are read in each pass.
	ports []snapshot.Node
}

// proc is one process of a sketch.
type proc struct {
	snapshot.Process
	job *sketch
	// missing leaves it out of the passes, and starved gives its threads no processor time between them.
	missing bool
	starved bool
	// requests counts those that were made, to give each its own address.
	requests int
}

// passInterval is the time between two passes.
const passInterval = 100 * time.Millisecond

// countedJob is like one of Open MPI's ob1, which counts the messages between each pair of ranks.
func countedJob(t *testing.T, size int) *sketch {
	job := uncountedJob(t, size)
	for _, p := range job.procs {
		p.world().Counted = true
	}
	return job
}

// uncountedJob is like one of MPICH, in which nothing shows what is in flight.
func uncountedJob(t *testing.T, size int) *sketch {
	job := unreadJob(t, size)
	for _, p := range job.procs {
		p.MPI.Outcome = snapshot.Outcome{State: snapshot.Complete}
		p.addCommunicator("0", "MPI_COMM_WORLD")
	}
	return job
}

// unreadJob has a library of which only the calls are known.
func unreadJob(t *testing.T, size int) *sketch {
	job := &sketch{t: t}
	for rank := range size {
		p := job.addProcess(1)
		p.Rank = mpi.Value(rank)
		p.JobSize = size
		p.MPI = &snapshot.MPI{
			Info:    mpi.Info{Implementation: "Some MPI", Phase: mpi.Running, ThreadLevel: mpi.ThreadSingle},
			Outcome: snapshot.Outcome{State: snapshot.Unsupported, Reason: "its queues cannot be read"},
		}
	}
	return job
}

// threadedProcess is a job of one process without MPI. Its threads have the ids 100, 101 and so on.
func threadedProcess(t *testing.T, threads int) (*sketch, *proc) {
	job := &sketch{t: t}
	return job, job.addProcess(threads)
}

// openMPProcess is like threadedProcess, with all threads at work in one parallel region.
func openMPProcess(t *testing.T, threads int) (*sketch, *proc) {
	job, p := threadedProcess(t, threads)
	p.openRegion()
	return job, p
}

func (s *sketch) addProcess(threads int) *proc {
	p := &proc{job: s}
	p.Rank = mpi.Unknown
	p.PID = 100 * (len(s.procs) + 1)
	p.State = snapshot.Live
	for range threads {
		p.addThread()
	}
	s.procs = append(s.procs, p)
	return p
}

func (s *sketch) rank(rank int) *proc {
	return s.procs[rank]
}

// takePasses records the present state some times over.
func (s *sketch) takePasses(count int) {
	s.t.Helper()
	for range count {
		s.now = s.now.Add(passInterval)
		var samples []snapshot.Process
		for _, p := range s.procs {
			p.run()
			if !p.missing {
				samples = append(samples, p.sample())
			}
		}
		if err := s.builder.AddPass(samples, s.ports...); err != nil {
			s.t.Fatal(err)
		}
	}
}

// afterPasses takes some more passes, and diagnoses all that were taken.
func (s *sketch) afterPasses(count int) *diagnose.Report {
	s.t.Helper()
	s.takePasses(count)
	return diagnose.Explain(s.builder.Snapshot())
}

// fromCores diagnoses one pass in which no process can run.
func (s *sketch) fromCores() *diagnose.Report {
	s.t.Helper()
	for _, p := range s.procs {
		if p.State == snapshot.Live {
			p.State = snapshot.Frozen
		}
	}
	return s.afterPasses(1)
}

// fromSeparateCaptures diagnoses passes in which the last rank was read an hour after the others.
func (s *sketch) fromSeparateCaptures(passes int) *diagnose.Report {
	s.t.Helper()
	s.takePasses(passes)
	merged := s.builder.Snapshot()
	for i := range merged.Passes {
		pass := &merged.Passes[i]
		pass.Overlaps = true
		last := &pass.Processes[len(pass.Processes)-1]
		last.Time = last.Time.Add(time.Hour)
	}
	return diagnose.Explain(merged)
}

func (p *proc) run() {
	p.Time = p.job.now
	for i := range p.Threads {
		if thread := &p.Threads[i]; thread.Activity == target.Runnable && !p.starved {
			thread.CPUTime += passInterval
		}
	}
}

// sample copies the parts that a test may change between passes.
func (p *proc) sample() snapshot.Process {
	sample := p.Process
	sample.Threads = slices.Clone(p.Threads)
	if p.MPI != nil {
		sample.MPI = new(*p.MPI)
		sample.MPI.Communicators = slices.Clone(p.MPI.Communicators)
		for i := range sample.MPI.Communicators {
			comm := &sample.MPI.Communicators[i]
			comm.Channels = slices.Clone(comm.Channels)
			comm.Sends.Items = slices.Clone(comm.Sends.Items)
			comm.Receives.Items = slices.Clone(comm.Receives.Items)
		}
	}
	if p.OpenMP != nil {
		sample.OpenMP = new(*p.OpenMP)
		sample.OpenMP.Threads = slices.Clone(p.OpenMP.Threads)
	}
	return sample
}

func (p *proc) addThread() *snapshot.Thread {
	stack := snapshot.Stack{Site: snapshot.Site{Function: "main", File: "/src/main.c", Line: 41}}
	p.Threads = append(p.Threads, snapshot.Thread{
		ID:       p.PID + len(p.Threads),
		Activity: target.Runnable,
		Stack:    p.job.builder.Stack(stack),
	})
	return &p.Threads[len(p.Threads)-1]
}

func (p *proc) setStack(stack snapshot.Stack) {
	p.Threads[0].Stack = p.job.builder.Stack(stack)
}

// addCommunicator adds one with the members of the world, and makes it the one that later operations are on.
func (p *proc) addCommunicator(id, name string) *snapshot.Communicator {
	empty := snapshot.Queue{Outcome: &snapshot.Outcome{State: snapshot.Complete}}
	p.MPI.Communicators = append(p.MPI.Communicators, snapshot.Communicator{
		ID:         id,
		Name:       name,
		Rank:       int(p.Rank),
		Local:      p.job.builder.Group(ranksUpTo(p.JobSize)),
		Remote:     snapshot.NoGroup,
		Counted:    len(p.MPI.Communicators) > 0 && p.world().Counted,
		Sends:      empty,
		Receives:   empty,
		Unexpected: empty,
	})
	return p.comm()
}

func ranksUpTo(size int) *mpi.Group {
	return &mpi.Group{Runs: []mpi.Run{{Count: size, Stride: 1}}}
}

func (p *proc) world() *snapshot.Communicator {
	return &p.MPI.Communicators[0]
}

// comm is the communicator that was added last.
func (p *proc) comm() *snapshot.Communicator {
	return &p.MPI.Communicators[len(p.MPI.Communicators)-1]
}

// stepTag is the tag of the library's own messages, which are the steps of collectives.
const stepTag = -12

func (p *proc) newRequest() target.Address {
	p.requests++
	return target.Address(0x1000 * p.requests)
}

func pendingOperation(kind mpi.Kind, peer, tag mpi.Value) mpi.Operation {
	return mpi.Operation{
		Kind:     kind,
		Status:   mpi.Pending,
		Envelope: mpi.Envelope{Peer: peer, PeerWorld: peer, Tag: tag, Bytes: 8},
		Internal: tag == stepTag,
		Sequence: 1,
	}
}

// receive posts one. The result can be changed until the next is posted.
func (p *proc) receive(source, tag mpi.Value) *mpi.Operation {
	op := pendingOperation(mpi.Receive, source, tag)
	op.Request = p.newRequest()
	queue := &p.comm().Receives
	queue.Items = append(queue.Items, op)
	return &queue.Items[len(queue.Items)-1]
}

// sendInFlight starts a standard send whose message has not reached its receiver.
func (p *proc) sendInFlight(destination, tag mpi.Value) *mpi.Operation {
	op := pendingOperation(mpi.Send, destination, tag)
	op.Request = p.newRequest()
	op.Mode = mpi.Standard
	if destination.IsNumber() {
		p.channel(destination).Sent++
	}
	queue := &p.comm().Sends
	queue.Items = append(queue.Items, op)
	return &queue.Items[len(queue.Items)-1]
}

// send starts a standard send whose message waits in the unexpected queue of its receiver.
func (p *proc) send(destination, tag mpi.Value) *mpi.Operation {
	op := p.sendInFlight(destination, tag)
	p.job.rank(int(destination)).takeIn(p.Rank, tag).SenderRequest = op.Request
	return op
}

// sendEagerly delivers a message whose send is complete.
func (p *proc) sendEagerly(destination, tag mpi.Value) {
	p.channel(destination).Sent++
	p.job.rank(int(destination)).takeIn(p.Rank, tag)
}

func (p *proc) takeIn(source, tag mpi.Value) *mpi.Operation {
	p.channel(source).Received++
	queue := &p.comm().Unexpected
	queue.Items = append(queue.Items, pendingOperation(mpi.Message, source, tag))
	return &queue.Items[len(queue.Items)-1]
}

func (p *proc) channel(peer mpi.Value) *mpi.Channel {
	comm := p.comm()
	i, found := slices.BinarySearchFunc(comm.Channels, peer, func(c mpi.Channel, peer mpi.Value) int {
		return cmp.Compare(mpi.Value(c.Peer), peer)
	})
	if !found {
		comm.Channels = slices.Insert(comm.Channels, i, mpi.Channel{Peer: int32(peer)})
	}
	return &comm.Channels[i]
}

// block puts the main thread into a call that waits for all of some operations.
func (p *proc) block(name string, awaited ...*mpi.Operation) *mpi.Call {
	call := p.enter(name, mpi.CallWaiting)
	for _, op := range awaited {
		call.Awaits.Requests = append(call.Awaits.Requests, op.Request)
	}
	return call
}

// blockInReceive puts the main thread into an MPI_Recv for tag 7.
func (p *proc) blockInReceive(source mpi.Value) *mpi.Operation {
	op := p.receive(source, 7)
	p.block("MPI_Recv", op)
	return op
}

// blockInCollective puts the main thread into a collective whose pending step is a receive from a peer.
func (p *proc) blockInCollective(name string, peer mpi.Value) *mpi.Call {
	call := p.block(name, p.receive(peer, stepTag))
	call.Arguments = &mpi.Arguments{Communicator: p.comm().ID, Root: mpi.Unknown}
	return call
}

// enterUnseen puts the main thread into a call on a communicator, without any request that shows what it waits for.
func (p *proc) enterUnseen(name string) *mpi.Call {
	call := p.enter(name, mpi.CallUnknown)
	call.Arguments = &mpi.Arguments{Communicator: p.comm().ID, Root: mpi.Unknown}
	return call
}

func (p *proc) enter(name string, state mpi.CallState) *mpi.Call {
	p.Threads[0].Call = &mpi.Call{Thread: p.PID, Name: name, Inner: name, State: state, Idles: true}
	return p.Threads[0].Call
}

// startCollective starts a nonblocking one whose present step is a receive from a peer, and returns its request.
func (p *proc) startCollective(instance int64, peer mpi.Value) *mpi.Operation {
	started := mpi.Collective{Request: p.newRequest(), Instance: instance}
	started.Awaits.Requests = []target.Address{p.receive(peer, stepTag).Request}
	p.comm().Collectives = append(p.comm().Collectives, started)
	return &mpi.Operation{Request: started.Request}
}

func (p *proc) enterFinalize() {
	p.enter("MPI_Finalize", mpi.CallUnknown)
	p.MPI.Info.Phase = mpi.Finalizing
}

func (p *proc) exit() {
	p.State = snapshot.Exited
	p.Threads = nil
	p.MPI = nil
}

// lockMutex makes a thread wait for a mutex of another. Both are counted from 0.
func (p *proc) lockMutex(thread int, name string, owner int) {
	p.Threads[thread].Wait = &snapshot.Wait{
		Kind:   snapshot.Mutex,
		Object: target.Address(0x100 * (owner + 1)),
		Name:   name,
		Thread: p.PID + owner,
	}
}

func (p *proc) join(thread, joined int) {
	p.Threads[thread].Wait = &snapshot.Wait{Kind: snapshot.Joining, Thread: p.PID + joined}
}

// openRegion puts all threads into one team, whose directive is at main.c:30.
func (p *proc) openRegion() {
	p.OpenMP = &snapshot.OpenMP{
		Info:    ompd.Info{Implementation: "libgomp", Started: true},
		Outcome: snapshot.Outcome{State: snapshot.Complete},
	}
	team := ompd.Region{ID: 1, Address: 0x7000, Code: ompd.Code{Function: "main", File: "/src/main.c", Line: 30}}
	for number, thread := range p.Threads {
		team.Members = append(team.Members, ompd.Member{OSThread: thread.ID})
		p.OpenMP.Threads = append(p.OpenMP.Threads, ompd.Thread{
			OSThread: thread.ID,
			Region:   team.ID,
			Number:   number,
			State:    ompd.Working,
		})
	}
	p.OpenMP.Regions = []ompd.Region{team}
}

// waitInOpenMP puts a thread into a wait that the runtime's counters show not to be over.
func (p *proc) waitInOpenMP(thread int, state ompd.State) *ompd.Thread {
	omp := &p.OpenMP.Threads[thread]
	omp.State = state
	omp.Held = true
	return omp
}

func (p *proc) waitAtBarrier(thread int, kind ompd.BarrierKind) {
	p.waitInOpenMP(thread, ompd.Barrier).Barrier = kind
}

// waitForLock makes a thread wait for a new OpenMP lock, named "guard", that another holds.
func (p *proc) waitForLock(thread int, kind ompd.LockKind, owner int) *ompd.Lock {
	state := ompd.WaitingForLock
	if kind == ompd.CriticalLock {
		state = ompd.Critical
	}
	lock := ompd.Lock{Address: p.newRequest(), Kind: kind, Name: "guard", Owner: p.PID + owner}
	p.waitInOpenMP(thread, state).Lock = lock.Address
	p.OpenMP.Locks = append(p.OpenMP.Locks, lock)
	return &p.OpenMP.Locks[len(p.OpenMP.Locks)-1]
}

// addTask adds a tied, explicit task of the team.
func (p *proc) addTask(task ompd.Task) ompd.TaskID {
	task.ID = ompd.TaskID(len(p.OpenMP.Tasks) + 1)
	task.Region = 1
	task.Explicit = true
	task.Tied = true
	p.OpenMP.Tasks = append(p.OpenMP.Tasks, task)
	return task.ID
}
