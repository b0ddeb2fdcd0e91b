// Package simjob simulates the snapshots of very large hung jobs, as Open MPI's ob1 would give them.
package simjob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// RanksPerNode is the size of each part.
const RanksPerNode = 100

// Shape is one way to hang.
type Shape struct {
	Name string
	// Culprits are those of a job of some size.
	Culprits func(size int) []int
	hang     func(*rank)
}

// Job merges a part for each node, with the two passes that confirm a deadlock. Its size is a multiple of [RanksPerNode].
func (s Shape) Job(size int) (*snapshot.Snapshot, error) {
	var parts []*snapshot.Snapshot
	for node := range size / RanksPerNode {
		part, err := s.part(node, size)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	merged, err := snapshot.Merge(parts...)
	if err == nil {
		// As with --slurm, the second pass waits for the first on all nodes.
		merged.Passes[1].Overlaps = false
	}
	return merged, err
}

func (s Shape) part(node, size int) (*snapshot.Snapshot, error) {
	var b snapshot.Builder
	random := rand.New(rand.NewPCG(uint64(node), 1))
	host, pid, now := fmt.Sprintf("node%05d", node), 2000+random.IntN(4_000_000), time.Unix(1_800_000_000, random.Int64N(2e9))
	jitter := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	var first, second []snapshot.Process
	for number := node * RanksPerNode; number < (node+1)*RanksPerNode; number++ {
		pid, now = pid+1+random.IntN(4), now.Add(jitter(3*time.Millisecond))
		r := newRank(&b, random, number, size, pid, host)
		s.hang(r)
		r.Time, r.Paused, r.Threads[0].CPUTime = now, jitter(time.Millisecond), time.Hour+jitter(10*time.Second)
		for i := range r.Threads[1:] {
			r.Threads[1+i].CPUTime = jitter(20 * time.Millisecond)
		}
		again := r.Process
		again.Time, again.Paused, again.Threads = now.Add(time.Second+jitter(50*time.Millisecond)), jitter(time.Millisecond), slices.Clone(r.Threads)
		again.Threads[0].CPUTime += 900*time.Millisecond + jitter(100*time.Millisecond)
		first, second = append(first, r.Process), append(second, again)
	}
	for _, pass := range [][]snapshot.Process{first, second} {
		if err := b.AddPass(pass); err != nil {
			return nil, err
		}
	}
	return b.Snapshot(), nil
}

// rank is a process under construction.
type rank struct {
	snapshot.Process
	builder      *snapshot.Builder
	random       *rand.Rand
	number, size int
	// Each mapping lies at a random place, and each rank's heap has had another history.
	requests, buffers target.Address
}

const program, library = "/home/user/solver", "/opt/openmpi/lib/libmpi.so.40"

func newRank(b *snapshot.Builder, random *rand.Rand, number, size, pid int, host string) *rank {
	somewhere := func(base target.Address) target.Address { return base + target.Address(random.Int64N(1<<28)<<12) }
	r := &rank{builder: b, random: random, number: number, size: size}
	executable, libraries := somewhere(0x555555554000), somewhere(0x7f0000000000)
	r.requests, r.buffers = executable+target.Address(random.Int64N(1<<18)<<7), libraries-target.Address(random.Int64N(1<<12)<<12)
	helper := b.Stack(snapshot.Stack{Frames: []snapshot.Frame{{Site: snapshot.Site{Function: "epoll_wait"}, Module: "/lib/libc.so.6", Offset: 0x108f26}}})
	tid := pid + RanksPerNode*3 + random.IntN(RanksPerNode)
	r.Process = snapshot.Process{
		Rank: mpi.Value(number), JobSize: size, Job: "simulated", PID: pid, Host: host, Command: program, State: snapshot.Live,
		Modules: []snapshot.Module{{Path: library, Start: libraries + 0x2f0000}, {Path: program, Start: executable}, {Path: "/lib/libc.so.6", Start: libraries}},
		Threads: []snapshot.Thread{
			{ID: pid, Activity: target.Runnable, Fingerprint: random.Uint64()},
			{ID: tid, Activity: target.Sleeping, Stack: helper, Helper: true},
			{ID: tid + 1 + random.IntN(RanksPerNode), Activity: target.Sleeping, Stack: helper, Helper: true},
		},
		MPI: &snapshot.MPI{Outcome: snapshot.Outcome{State: snapshot.Complete}, Info: mpi.Info{
			Implementation: "Open MPI", Version: "(simulated)", Transport: "ob1", Phase: mpi.Running, ThreadLevel: mpi.ThreadSingle,
			Rank: mpi.Value(number), Size: mpi.Value(size), Host: host,
		}},
	}
	r.join("0", "MPI_COMM_WORLD", 0, size, 1)
	r.join("1", "MPI_COMM_SELF", number, 1, 0)
	return r
}

func (r *rank) world() *snapshot.Communicator { return &r.MPI.Communicators[0] }

func (r *rank) join(id, name string, first, count, stride int) *snapshot.Communicator {
	empty := snapshot.Queue{Outcome: &r.MPI.Outcome}
	r.MPI.Communicators = append(r.MPI.Communicators, snapshot.Communicator{
		ID: id, Name: name, Rank: (r.number - first) / max(stride, 1), Remote: snapshot.NoGroup, Counted: true, Sends: empty, Receives: empty, Unexpected: empty,
		Local: r.builder.Group(&mpi.Group{Runs: []mpi.Run{{Count: count, World: mpi.Value(first), Stride: stride}}}),
	})
	return &r.MPI.Communicators[len(r.MPI.Communicators)-1]
}

// count gives a channel its counters. Channels stay sorted.
func count(comm *snapshot.Communicator, peer, sent, received int) {
	at := slices.IndexFunc(comm.Channels, func(c mpi.Channel) bool { return int(c.Peer) > peer })
	if at < 0 {
		at = len(comm.Channels)
	}
	comm.Channels = slices.Insert(comm.Channels, at, mpi.Channel{Peer: int32(peer), Sent: uint16(sent), Received: uint16(received)})
}

// operation is on the world.
func (r *rank) operation(kind mpi.Kind, peer, tag, sequence int) mpi.Operation {
	op := mpi.Operation{
		Kind: kind, Status: mpi.Pending, Count: mpi.Unknown, Awaited: mpi.No, Sequence: mpi.Value(sequence), Internal: tag < 0,
		Envelope: mpi.Envelope{Peer: mpi.Value(peer), PeerWorld: mpi.Value(peer), Tag: mpi.Value(tag), Bytes: 2048},
	}
	if kind != mpi.Message {
		r.requests, r.buffers = r.requests-0x380, r.buffers+2048
		op.Request, op.Buffer, op.Count, op.Datatype = r.requests, r.buffers, 256, "MPI_DOUBLE"
	}
	return op
}

// block puts the main thread into a call that awaits the pending receives. Ranks are caught at various places inside it.
func (r *rank) block(name string, line int) {
	call := &mpi.Call{Thread: r.PID, Name: name, Inner: name, State: mpi.CallWaiting, Idles: true}
	for i, op := range r.world().Receives.Items {
		if op.Open() {
			r.world().Receives.Items[i].Awaited, call.Awaits.Requests = mpi.Yes, append(call.Awaits.Requests, op.Request)
		}
	}
	site := snapshot.Site{Function: "step", File: "solver.c", Line: line}
	r.Threads[0].Call, r.Threads[0].Stack = call, r.builder.Stack(snapshot.Stack{Site: site, Frames: []snapshot.Frame{
		{Site: snapshot.Site{Function: "opal_progress"}, Module: library, Offset: 0x2e6d0 + 3*r.random.Uint64N(100), InMPI: true},
		{Site: snapshot.Site{Function: name}, Module: library, Offset: 0x8f000, InMPI: true},
		{Site: site, Module: program, Offset: uint64(0x1000 + line), Application: true},
	}})
}
