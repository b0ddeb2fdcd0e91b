package diagnose

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Verdict is the answer in one word.
type Verdict string

// The verdicts.
const (
	// Deadlock means that some threads can never be released.
	Deadlock Verdict = "deadlock"
	// Stalled means that threads stay blocked, or that nothing moves, and that something could still act.
	Stalled Verdict = "stalled"
	// Running means that messages move, or that threads compute and nothing waits.
	Running Verdict = "running"
	// Unknown means that missing ranks or unreadable state leave it open.
	Unknown Verdict = "unknown"
)

// Kind is the shape or the cause of a hang.
type Kind string

// The kinds of finding.
const (
	Cycle                Kind = "cycle"
	CollectiveAbsent     Kind = "collective-absent"
	CollectiveMismatch   Kind = "collective-mismatch"
	PeerGone             Kind = "peer-gone"
	TagMismatch          Kind = "tag-mismatch"
	CommunicatorMismatch Kind = "communicator-mismatch"
	NeedsBuffering       Kind = "needs-buffering"
	FreedRequest         Kind = "freed-request"
	LockCycle            Kind = "lock-cycle"
	SelfLock             Kind = "self-lock"
	BarrierAbsent        Kind = "barrier-absent"
	IterationUnposted    Kind = "iteration-unposted"
	WorkersLost          Kind = "workers-lost"
	SlowRank             Kind = "slow-rank"
	SlowThread           Kind = "slow-thread"
	Polling              Kind = "polling"
	StoppedRank          Kind = "stopped-rank"
	StoppedLauncher      Kind = "stopped-launcher"
	Transport            Kind = "transport"
	Crashed              Kind = "crashed"
	ScriptEnded          Kind = "script-ended"
	ScriptError          Kind = "script-error"
	// WrongLauncher says that each process is rank 0 of 1.
	WrongLauncher Kind = "wrong-launcher"
	// Standstill and Imbalance come only from a watch, and do not make a job stalled.
	Standstill Kind = "standstill"
	Imbalance  Kind = "imbalance"
	// Incomplete names what is missing for a verdict.
	Incomplete Kind = "incomplete"
)

// Finding is one thing that is wrong.
type Finding struct {
	Kind Kind
	// Summary is one sentence, and a second if it holds only on a condition.
	Summary string
	// Advice is one more, on the usual cause or the next step.
	Advice string
}

// Report is the diagnosis of a job.
type Report struct {
	Verdict Verdict
	// Confirmed says of a deadlock that evidence rules out any progress.
	Confirmed bool
	// Unchanged is how long every thread of a live deadlock has been seen in the same wait.
	Unchanged time.Duration
	// Evidence is one sentence on what the verdict rests on.
	Evidence string
	// Culprits are the sorted ranks to look at, without their victims. Of several worlds they are those of the first,
	// and [Report.United] has all.
	Culprits []int
	// Findings are in order of how much they explain.
	Findings []Finding
	// Processes parallel those of the snapshot's last pass.
	Processes []Process
	// Children are those of that pass.
	Children []Child

	// progressed says that the verdict rests on messages that moved between the passes.
	progressed bool
	// united is nil unless the job has several worlds.
	united *Report
}

// Settled reports whether more passes over the job would add nothing.
func (r *Report) Settled() bool {
	return r.Confirmed || (r.Verdict == Running && r.progressed)
}

// Process is the diagnosis of one process.
type Process struct {
	*snapshot.Process
	// Threads are the application's own, without the runtimes' helpers and idle workers.
	Threads []Thread
}

// Focus returns the thread that stands for the process: its first one in MPI or torch.distributed,
// else its main thread. It is nil for a process without threads.
func (p *Process) Focus() *Thread {
	for i := range p.Threads {
		if p.Threads[i].Call != nil || p.Threads[i].Distributed != nil {
			return &p.Threads[i]
		}
	}
	if len(p.Threads) == 0 {
		return nil
	}
	return &p.Threads[0]
}

// State is a thread's part in the verdict.
type State string

// The states of a thread.
const (
	// Free is in no wait that is known to hold it.
	Free State = "free"
	// Blocked waits, but can still be released.
	Blocked State = "blocked"
	// Deadlocked can never be released.
	Deadlocked State = "deadlocked"
)

// Thread is the diagnosis of one thread.
type Thread struct {
	*snapshot.Thread
	// Number is the thread's in its innermost OpenMP team, or Unknown.
	Number mpi.Value
	// In is the MPI call or the construct that it is in, such as "omp barrier", or empty.
	In string
	// Site is the user's own line.
	Site snapshot.Site
	// LineErased says that a tail call has erased that line, so that Site has at most a function.
	LineErased bool
	// LibraryCall is what that line has called. It is nil for no call, and for a direct one of MPI or OpenMP.
	LibraryCall *snapshot.LibraryCall
	State       State
	Culprit     bool
	// Doing says in a few words what the thread waits for, or what it does instead.
	Doing string
	// WaitsFor are the world ranks that it waits for, sorted, with Unknown for those of other worlds. Threads may
	// share the slice.
	WaitsFor []mpi.Value
	// WaitsForThreads are the ids of the threads of its own process that it is known to wait for.
	WaitsForThreads []int
	// Collective says that WaitsFor are the members that a collective lacks.
	Collective bool
	// Inferred says that Doing and WaitsFor come from the arguments of its call, and not from the library.
	Inferred bool
	// Joint is nil unless a library makes one step of the ranks at the thread's line. They share it.
	Joint *JointWait
}

// JointWait is the wait of all ranks at one line of the user's code, taken as one.
type JointWait struct {
	// In lists their MPI calls.
	In string
	// WaitsFor are the world ranks elsewhere that any of them waits for, sorted.
	WaitsFor []mpi.Value
}
