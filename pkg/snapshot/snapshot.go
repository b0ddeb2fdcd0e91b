// Package snapshot holds the state of a whole job as plain data, and saves,
// loads and merges it.
//
// A snapshot is safe to attach to a ticket: it has no message payloads, no raw
// memory and no environment beyond the runtimes' own settings.
package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Snapshot is one or more looks at every process of a job. Processes and passes
// may share the parts in which they are equal, so copy a part before changing it.
type Snapshot struct {
	// Stacks and Groups are stored once, and referred to by index.
	Stacks []Stack
	Groups []mpi.Group
	// Passes are in order of time. There is at least one.
	Passes []Pass
}

// Pass is one look at each process. The processes were read one after another,
// and are sorted by rank, host and pid.
type Pass struct {
	Processes []Process
	// Overlaps says that it may have begun on one node before the last pass had ended on another.
	Overlaps bool
	// Nodes are those that have InfiniBand or other RDMA ports. Core files have none.
	Nodes []Node
}

// Node is one reading of a node's ports.
type Node struct {
	Host  string
	Time  time.Time
	Ports []fabric.Port
}

// State says how a process was found.
type State string

// The states of a process.
const (
	// Live ran before and after the look.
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

// Process is one look at one process.
type Process struct {
	// Rank is in MPI_COMM_WORLD, and is Unknown without MPI.
	Rank mpi.Value
	// JobSize is the number of ranks in the job, or 0 if unknown.
	JobSize int
	// Job tells one job from another. It may be empty.
	Job           string
	PID           int
	Host, Command string
	Time          time.Time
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
	// Crash is nil unless the process is the core of one that died of its own fault.
	Crash *Crash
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

// Thread is one look at one thread.
type Thread struct {
	ID       int
	Activity target.Activity
	CPUTime  time.Duration
	// Stack indexes [Snapshot.Stacks].
	Stack int
	// Helper marks a thread that a runtime started for its own work.
	Helper bool
	// Call is nil outside MPI.
	Call *mpi.Call
	// Wait is nil unless the thread waits in a way that neither MPI nor OpenMP knows of.
	Wait *Wait
	// Fingerprint is a hash of the registers and stack contents with which the application called MPI.
	Fingerprint uint64
	// Opener is where another thread opened the OpenMP region that this one works for. It may be nil.
	Opener *Opener
}

// WaitKind says what a [Wait] is.
type WaitKind string

// The kinds of wait.
const (
	// Mutex is pthread_mutex_lock, and Joining is pthread_join. Neither has a time limit.
	Mutex   WaitKind = "mutex"
	Joining WaitKind = "join"
	// Spinning is a loop of the application's own that only reads one variable.
	Spinning WaitKind = "spin"
)

// Wait is a wait for another thread.
type Wait struct {
	Kind   WaitKind
	Object target.Address
	// Name is that of the mutex or the variable, or empty.
	Name string
	// Thread is the mutex's owner or the thread to be joined, or 0.
	Thread int
}

// Stack is a thread's frames, innermost first.
type Stack struct {
	Frames []Frame
	// Site is the application's own place: where it made its MPI call, or else
	// its innermost frame. It is zero if there is none.
	Site Site
	// Incomplete says why outer frames are missing.
	Incomplete string
}

// Site is a place in the source. Any field may be zero.
type Site struct {
	Function, File string
	Line           int
}

// Frame is one function of a stack.
type Frame struct {
	Site
	// Module is a path. Offset counts from its start, or from 0 if it is empty.
	Module string
	Offset uint64
	// Inlined marks a function that shares its machine frame with the next one, as those of an interpreter do.
	Inlined bool
	// Application is false in system libraries, MPI and OpenMP.
	Application bool
	// InMPI marks the frames of the thread's MPI call, from its entry inwards.
	InMPI bool
	// InOpenMP marks the frames of an OpenMP runtime, and of the system libraries that it has called.
	InOpenMP bool
}

// Completeness says how much of a list could be read. An empty list means
// "nothing there" only if it is Complete.
type Completeness string

// The degrees of completeness.
const (
	Complete    Completeness = "complete"
	Partial     Completeness = "partial"
	Unsupported Completeness = "unsupported"
	NotReadable Completeness = "unreadable"
)

// Outcome is the result of reading a list.
type Outcome struct {
	State Completeness
	// Reason is empty for a complete list.
	Reason string
}

// MPI is the state of a process's MPI library.
type MPI struct {
	Info mpi.Info
	// Outcome is about the list of communicators.
	Outcome
	Communicators []Communicator
}

// NoGroup is the Remote of a communicator that is no intercommunicator.
const NoGroup = -1

// Communicator is one communicator as one process sees it.
type Communicator struct {
	ID, Name string
	Rank     int
	// Local and Remote index [Snapshot.Groups].
	Local, Remote int
	Posted        mpi.Value

	Sends, Receives, Unexpected Queue
	// Channels are sorted by peer. They mean something only if Counted.
	Channels    []mpi.Channel
	Counted     bool
	Collectives []mpi.Collective
	// Window is nil unless a window owns the communicator.
	Window *mpi.Window
}

// Peers returns the index of the group that peer ranks refer to.
func (c *Communicator) Peers() int {
	if c.Remote != NoGroup {
		return c.Remote
	}
	return c.Local
}

// Queue is one message queue.
type Queue struct {
	// Outcome is never nil, and is shared by many queues.
	*Outcome
	Items []mpi.Operation
}

// Latest returns the processes of the last pass.
func (s *Snapshot) Latest() []Process { return s.Passes[len(s.Passes)-1].Processes }

// Fabric returns the last reading of each node's ports, and adds all readings to the meter that it keeps for each host.
func (s *Snapshot) Fabric() (nodes []Node, meters map[string]*fabric.Meter) {
	meters, places := map[string]*fabric.Meter{}, map[string]int{}
	for _, pass := range s.Passes {
		for _, node := range pass.Nodes {
			if meters[node.Host] == nil {
				meters[node.Host], places[node.Host], nodes = &fabric.Meter{}, len(nodes), append(nodes, node)
			}
			meters[node.Host].Add(node.Time, node.Ports)
			nodes[places[node.Host]] = node
		}
	}
	return nodes, meters
}

// Size is the number of ranks in the job, or 0 without MPI.
func (s *Snapshot) Size() int {
	size := 0
	for i := range s.Latest() {
		p := &s.Latest()[i]
		if size = max(size, p.JobSize); p.Rank.IsNumber() {
			size = max(size, int(p.Rank)+1)
		}
	}
	return size
}

// MissingRanks lists the ranks of which nothing is known.
func (s *Snapshot) MissingRanks() []int {
	known := make([]bool, s.Size())
	for i := range s.Latest() {
		if p := &s.Latest()[i]; p.Rank.IsNumber() && p.State != Unreadable {
			known[p.Rank] = true
		}
	}
	var missing []int
	for rank := range known {
		if !known[rank] {
			missing = append(missing, rank)
		}
	}
	return missing
}
