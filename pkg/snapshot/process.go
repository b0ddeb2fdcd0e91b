package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// State says how a process was found.
type State string

// The states of a process.
const (
	// Live ran before and after the sample.
	Live State = "live"
	// Stopped had been stopped by a signal.
	Stopped State = "stopped"
	// Frozen is a core file, or a process that a debugger holds.
	Frozen State = "frozen"
	// Exited is known to have ended.
	Exited State = "exited"
	// Unreadable exists, but could not be read. Its Problems say why.
	Unreadable State = "unreadable"
)

// Process is one sample of one process.
type Process struct {
	// Rank is in MPI_COMM_WORLD, and is Unknown without MPI. If each of a launcher's processes is rank 0 of 1,
	// it is the launcher's number, and so are JobSize and the world ranks in the process's groups.
	Rank mpi.Value
	// JobSize is the number of ranks there, or 0 if unknown.
	JobSize int
	// Job tells one job from another, and the worlds of one job from each other. It may be empty.
	Job string
	// Kinship is nil unless the process's world is known to be one of several.
	Kinship *Kinship
	PID     int
	Host    string
	Command string
	Time    time.Time
	// Paused is how long the process was kept from running.
	Paused time.Duration
	State  State
	// Problems are warnings for the user.
	Problems []string
	// Modules says where the files named by this process's frames are loaded.
	Modules []Module
	// Threads has the main thread first.
	Threads []Thread
	// MPI is nil if the process has loaded none.
	MPI *MPI
	// OpenMP is nil if the process has loaded none.
	OpenMP *OpenMP
	// Distributed is nil unless the process uses torch.distributed.
	Distributed *Distributed
	// Crash is nil unless the process is the core of one that died of its own fault.
	Crash *Crash
	// Script is nil unless the process runs a Python script that has ended, or is handling an exception.
	Script *Script
	// Network is nil if nothing is known of it.
	Network *Network
	// Usage is nil unless the job is watched over time.
	Usage *Usage
	// Load is nil in most passes even then.
	Load *ProcessLoad
	// Launcher is nil unless something is wrong with the processes that have launched this rank.
	Launcher *Launcher
	// Variables is nil unless the values of the program's were asked for.
	Variables *Variables
	// Abilities are the ways in which the program could end a wait that its peer does not.
	Abilities Abilities
}

// Launcher describes the processes above a rank on its node, such as mpirun and its proxy.
type Launcher struct {
	// Stopped are those that a signal has stopped, the nearest first.
	Stopped []Peer
}

// Abilities says which functions a program is able to call.
type Abilities struct {
	// CancelsRequests stands for MPI_Cancel, and CancelsThreads for pthread_cancel.
	CancelsRequests bool
	CancelsThreads  bool
	// CancelsAnywhere stands for pthread_setcanceltype, after which a thread can be cancelled in any wait.
	CancelsAnywhere bool
	// HooksIntoProgress stands for the extensions by which a function of the program runs whenever MPI waits.
	HooksIntoProgress bool
	// Kills stands for kill. It is known only of a compiled program, and of a rank only while it sleeps outside MPI.
	Kills bool
	// StartsSends stands for the calls that leave a send under way, StartsOtherRequests for generalized requests and
	// nonblocking I/O, and JoinsOtherJobs for MPI_Comm_spawn and its kind. They are known only of an inferred wait.
	StartsSends         bool
	StartsOtherRequests bool
	JoinsOtherJobs      bool

	// The rest are known only while a thread of the application sleeps outside MPI.

	// HandlesSignals says that a signal from outside, or from a timer, may run a handler of the program's.
	HandlesSignals bool
	// SetsTimers says that the program may have a timer. Without a handler, its signal ends the process.
	SetsTimers bool
	// IsCalledBack says that the program's code may be run by something other than its threads, such as PMIx's thread.
	IsCalledBack bool
}

// Module is a loaded file.
type Module struct {
	Path  string
	Start target.Address
}

// PC returns the address of one of the process's frames.
func (p *Process) PC(frame Frame) target.Address {
	for _, module := range p.Modules {
		if module.Path == frame.Module {
			return module.Start + target.Address(frame.Offset)
		}
	}
	return target.Address(frame.Offset)
}

// Communicators returns the process's communicators; without MPI there are none.
func (p *Process) Communicators() []Communicator {
	if p.MPI == nil {
		return nil
	}
	return p.MPI.Communicators
}

// IgnoresLauncher reports whether a process is one of several that a launcher has started, but is rank 0 of 1 in its
// MPI. That comes of the launcher of another MPI. It is no fault in a process that talks by torch.distributed.
func (p *Process) IgnoresLauncher() bool {
	_, rank := SplitRank(p.Rank)
	isOneOfSeveral := p.JobSize > 1 || rank > 0
	isAlone := p.MPI != nil && p.MPI.Info.Size == 1
	return isOneOfSeveral && isAlone && p.Distributed == nil
}

// accountsForRank reports whether the process has a rank, and keeps that rank from being missing.
func (p *Process) accountsForRank() bool {
	return p.Rank.IsNumber() && p.State != Unreadable
}

// thread finds a thread by its id. It may give nil.
func (p *Process) thread(id int) *Thread {
	for i := range p.Threads {
		if p.Threads[i].ID == id {
			return &p.Threads[i]
		}
	}
	return nil
}

// Thread is one sample of one thread.
type Thread struct {
	ID       int
	Activity target.Activity
	CPUTime  time.Duration
	// Stack indexes [Snapshot.Stacks].
	Stack int
	// Helper marks a thread that a runtime started for its own work.
	Helper bool
	// LacksRegisters marks a thread of which a debugger gave only some registers, so that a wait may be missed.
	LacksRegisters bool
	// JustWoke marks a runnable thread that was seen asleep after the pass before had ended.
	JustWoke bool
	// Undisturbed marks a thread that waits for another process, and has not woken since before the pass began.
	Undisturbed bool
	// Wakeups rises whenever the thread is known to have woken and slept again since the pass before.
	Wakeups uint32
	// Call is nil outside MPI.
	Call *mpi.Call
	// Distributed is nil outside torch.distributed.
	Distributed *DistributedCall
	// Wait is nil unless the thread waits in a way that neither MPI nor OpenMP knows of.
	Wait *Wait
	// Fingerprint is a hash of the registers and stack contents with which the application called MPI.
	Fingerprint uint64
	// Opener is where another thread opened the OpenMP region that this one works for. It may be nil.
	Opener *Opener
	// Caught is nil unless the thread is in a handler for a fatal signal, at the same fault as in earlier passes.
	Caught *Crash
	// Callout is nil unless the thread's MPI call has passed control to other code.
	Callout *Callout
	// Poll is nil unless the thread tests for something, or stands in a loop that does.
	Poll *mpi.Poll
	// System is nil unless the thread is known to sleep in a system call.
	System *SystemCall
}

// Callout is what an MPI call runs in place of its wait: an operator, a callback, a wrapper or a system call.
type Callout struct {
	// Site is in the function that MPI has called, and Module is the path of its file. Either may be zero.
	Site   Site
	Module string
	// System is the function of the C library that the thread is in, such as "open", or empty.
	System string
}
