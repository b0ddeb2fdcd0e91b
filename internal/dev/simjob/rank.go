package simjob

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	programPath = "/home/user/solver"
	libmpiPath  = "/opt/openmpi/lib/libmpi.so.40"
	libcPath    = "/lib/libc.so.6"
)

// rounds is how many steps each job has made before it hangs.
const rounds = 48_211

// Each message is 256 doubles.
const (
	messageCount = 256
	messageBytes = 8 * messageCount
)

// rank is a process under construction.
type rank struct {
	snapshot.Process
	node   *node
	number int
	// lastRequest and lastBuffer are those of the last operation.
	lastRequest target.Address
	lastBuffer  target.Address
}

// randomOffset is a multiple of 1<<alignmentBits, with that many random bits.
func (n *node) randomOffset(randomBits, alignmentBits int) target.Address {
	return target.Address(n.random.Int64N(1<<randomBits) << alignmentBits)
}

func newRank(n *node, number int) *rank {
	// Each mapping lies at a random page, and each rank's heap has had another history.
	const pageBits = 12
	program := 0x555555554000 + n.randomOffset(28, pageBits)
	libraries := 0x7f0000000000 + n.randomOffset(28, pageBits)
	r := &rank{
		node:        n,
		number:      number,
		lastRequest: program + n.randomOffset(18, 7),
		lastBuffer:  libraries - n.randomOffset(12, pageBits),
	}
	r.Process = snapshot.Process{
		Rank:    mpi.Value(number),
		JobSize: n.jobSize,
		Job:     "simulated",
		PID:     n.lastPID,
		Host:    n.host,
		Command: programPath,
		State:   snapshot.Live,
		Modules: []snapshot.Module{
			{Path: libmpiPath, Start: libraries + 0x2f0000},
			{Path: programPath, Start: program},
			{Path: libcPath, Start: libraries},
		},
		Threads: n.newThreads(),
		MPI:     n.newLibrary(number),
	}
	r.addCommunicator("0", "MPI_COMM_WORLD", mpi.Run{Count: n.jobSize, Stride: 1})
	r.addCommunicator("1", "MPI_COMM_SELF", mpi.Run{Count: 1, World: r.Rank})
	return r
}

// newThreads gives the main thread and Open MPI's two helpers, which start after all ranks have.
func (n *node) newThreads() []snapshot.Thread {
	epollWait := snapshot.Frame{Site: snapshot.Site{Function: "epoll_wait"}, Module: libcPath, Offset: 0x108f26}
	helperStack := n.builder.Stack(snapshot.Stack{Frames: []snapshot.Frame{epollWait}})
	firstHelper := n.lastPID + 3*RanksPerNode + n.random.IntN(RanksPerNode)
	fingerprint := n.random.Uint64()
	secondHelper := firstHelper + 1 + n.random.IntN(RanksPerNode)
	return []snapshot.Thread{
		{ID: n.lastPID, Activity: target.Runnable, Fingerprint: fingerprint},
		{ID: firstHelper, Activity: target.Sleeping, Stack: helperStack, Helper: true},
		{ID: secondHelper, Activity: target.Sleeping, Stack: helperStack, Helper: true},
	}
}

func (n *node) newLibrary(number int) *snapshot.MPI {
	return &snapshot.MPI{
		Outcome: snapshot.Outcome{State: snapshot.Complete},
		Info: mpi.Info{
			Implementation: "Open MPI",
			Version:        "(simulated)",
			Transport:      "ob1",
			Phase:          mpi.Running,
			ThreadLevel:    mpi.ThreadSingle,
			Rank:           mpi.Value(number),
			Size:           mpi.Value(n.jobSize),
			Host:           n.host,
		},
	}
}

func (r *rank) mainThread() *snapshot.Thread {
	return &r.Threads[0]
}

// world is valid until the next communicator is added.
func (r *rank) world() *snapshot.Communicator {
	return &r.MPI.Communicators[0]
}

func (r *rank) addCommunicator(id, name string, members mpi.Run) *snapshot.Communicator {
	empty := snapshot.Queue{Outcome: &r.MPI.Outcome}
	r.MPI.Communicators = append(r.MPI.Communicators, snapshot.Communicator{
		ID:         id,
		Name:       name,
		Rank:       (r.number - int(members.World)) / max(members.Stride, 1),
		Local:      r.node.builder.Group(&mpi.Group{Runs: []mpi.Run{members}}),
		Remote:     snapshot.NoGroup,
		Counted:    true,
		Sends:      empty,
		Receives:   empty,
		Unexpected: empty,
	})
	return &r.MPI.Communicators[len(r.MPI.Communicators)-1]
}

// addChannel keeps the channels sorted by peer.
func addChannel(comm *snapshot.Communicator, peer, sent, received int) {
	index := slices.IndexFunc(comm.Channels, func(c mpi.Channel) bool { return int(c.Peer) > peer })
	if index < 0 {
		index = len(comm.Channels)
	}
	channel := mpi.Channel{Peer: int32(peer), Sent: uint16(sent), Received: uint16(received)}
	comm.Channels = slices.Insert(comm.Channels, index, channel)
}

func newOperation(kind mpi.Kind, peer, tag, sequence int) mpi.Operation {
	return mpi.Operation{
		Kind:   kind,
		Status: mpi.Pending,
		Envelope: mpi.Envelope{
			Peer:      mpi.Value(peer),
			PeerWorld: mpi.Value(peer),
			Tag:       mpi.Value(tag),
			Bytes:     messageBytes,
		},
		Count:    mpi.Unknown,
		Awaited:  mpi.No,
		Sequence: mpi.Value(sequence),
		Internal: tag < 0,
	}
}

// addUnexpected adds a message to the world.
func (r *rank) addUnexpected(peer, tag, sequence int) {
	queue := &r.world().Unexpected
	queue.Items = append(queue.Items, newOperation(mpi.Message, peer, tag, sequence))
}

// addReceive adds a receive to the world. The result is valid until the next is added.
func (r *rank) addReceive(peer, tag, sequence int) *mpi.Operation {
	const requestSize = 0x380
	r.lastRequest -= requestSize
	r.lastBuffer += messageBytes
	receive := newOperation(mpi.Receive, peer, tag, sequence)
	receive.Request = r.lastRequest
	receive.Buffer = r.lastBuffer
	receive.Count = messageCount
	receive.Datatype = "MPI_DOUBLE"
	queue := &r.world().Receives
	queue.Items = append(queue.Items, receive)
	return &queue.Items[len(queue.Items)-1]
}

// blockIn puts the main thread into a call that awaits the pending receives.
func (r *rank) blockIn(name string, line int) *mpi.Call {
	call := &mpi.Call{Thread: r.PID, Name: name, Inner: name, State: mpi.CallWaiting, Idles: true}
	receives := r.world().Receives.Items
	for i := range receives {
		if receive := &receives[i]; receive.Open() {
			receive.Awaited = mpi.Yes
			call.Awaits.Requests = append(call.Awaits.Requests, receive.Request)
		}
	}
	// Ranks are caught at various instructions of the progress loop.
	inProgress := 0x2e6d0 + 3*r.node.random.Uint64N(100)
	site := snapshot.Site{Function: "step", File: "solver.c", Line: line}
	r.mainThread().Call = call
	r.mainThread().Stack = r.node.builder.Stack(snapshot.Stack{Site: site, Frames: []snapshot.Frame{
		{Site: snapshot.Site{Function: "opal_progress"}, Module: libmpiPath, Offset: inProgress, InMPI: true},
		{Site: snapshot.Site{Function: name}, Module: libmpiPath, Offset: 0x8f000, InMPI: true},
		{Site: site, Module: programPath, Offset: uint64(0x1000 + line), Application: true},
	}})
	return call
}
