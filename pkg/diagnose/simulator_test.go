package diagnose_test

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file runs programs by MPI's own rules: messages keep their order, match by source and tag, and are taken in only
// inside a call. It knows no graph.

// transfer is one send, receive or probe of a program.
type transfer struct {
	kind mpi.Kind
	peer mpi.Value
	tag  mpi.Value
	// synchronous says that a send ends only once it is matched.
	synchronous bool
}

// waitMode says which requests a statement waits for.
type waitMode uint8

const (
	waitForNone waitMode = iota
	waitForOwn
	waitForAllOpen
	waitForAnyOpen
)

// statement starts some transfers, and then waits.
type statement struct {
	call      string
	transfers []transfer
	wait      waitMode
	// continues says that the next statement is part of the same call.
	continues bool
}

type request struct {
	transfer
	address  target.Address
	sequence int
	done     bool
}

// packet is a message, or the answer to one.
type packet struct {
	from   int
	to     int
	answer bool
	send   *request
}

type rank struct {
	program []statement
	// next is the statement that the rank is inside, or about to enter.
	next       int
	inside     bool
	open       []*request
	unexpected []packet
	// sent and received count messages by peer, and posted counts receives and probes.
	sent     []int
	received []int
	posted   int
	cpu      time.Duration
}

type world struct {
	ranks []*rank
	// network has the packets in the order of their sending.
	network []packet
	clock   time.Duration
}

func newWorld(programs [][]statement) *world {
	w := &world{}
	for _, program := range programs {
		w.ranks = append(w.ranks, &rank{
			program:  program,
			sent:     make([]int, len(programs)),
			received: make([]int, len(programs)),
		})
	}
	return w
}

func (r *rank) finalizing() bool {
	return r.next == len(r.program)
}

func (r *rank) hasReturnedFrom(statement int) bool {
	if r.next <= statement {
		return false
	}
	return r.next > statement+1 || !r.program[statement].continues
}

func matches(receive *request, p packet) bool {
	if receive.kind == mpi.Send || receive.done {
		return false
	}
	sourceMatches := receive.peer == mpi.Any || int(receive.peer) == p.from
	// MPI_ANY_TAG does not match the negative tags of collectives.
	tagMatches := receive.tag == p.send.tag || (receive.tag == mpi.Any && p.send.tag >= 0)
	return sourceMatches && tagMatches
}

// complete ends a receive that a message matches. It reports whether that uses the message up, which a probe does not.
func (w *world) complete(receive *request, p packet) bool {
	receive.done = true
	if receive.kind == mpi.Probe {
		return false
	}
	if p.send.synchronous {
		w.network = append(w.network, packet{from: p.to, to: p.from, answer: true, send: p.send})
	}
	return true
}

// newRequest takes the lowest free address. A library uses its requests again, so addresses repeat.
func (r *rank) newRequest(t transfer) *request {
	const size = 64
	req := &request{transfer: t, address: size}
	for slices.ContainsFunc(r.open, func(other *request) bool { return other.address == req.address }) {
		req.address += size
	}
	r.open = append(r.open, req)
	return req
}

func (w *world) start(n int, t transfer) {
	r := w.ranks[n]
	req := r.newRequest(t)
	if t.kind == mpi.Send {
		r.sent[t.peer]++
		req.sequence = r.sent[t.peer]
		req.done = !t.synchronous
		w.network = append(w.network, packet{from: n, to: int(t.peer), send: req})
		return
	}
	req.sequence = r.posted
	r.posted++
	i := slices.IndexFunc(r.unexpected, func(p packet) bool { return matches(req, p) })
	if i < 0 {
		return
	}
	usedUp := w.complete(req, r.unexpected[i])
	if usedUp {
		r.unexpected = slices.Delete(r.unexpected, i, i+1)
	}
}

// deliver takes in the first packet from one rank to another, and reports whether there was one.
func (w *world) deliver(from, to int) bool {
	r := w.ranks[to]
	inMPI := r.inside || r.finalizing()
	i := slices.IndexFunc(w.network, func(p packet) bool { return p.from == from && p.to == to })
	if i < 0 || !inMPI {
		return false
	}
	p := w.network[i]
	w.network = slices.Delete(w.network, i, i+1)
	if p.answer {
		p.send.done = true
		return true
	}
	r.received[from]++
	for _, receive := range r.open {
		if !matches(receive, p) {
			continue
		}
		usedUp := w.complete(receive, p)
		if usedUp {
			return true
		}
	}
	r.unexpected = append(r.unexpected, p)
	return true
}

func isDone(req *request) bool {
	return req.done
}

// awaited lists what the present statement still waits for.
func (r *rank) awaited() []*request {
	s := r.program[r.next]
	candidates := r.open
	switch s.wait {
	case waitForNone:
		return nil
	case waitForOwn:
		candidates = r.open[len(r.open)-len(s.transfers):]
	case waitForAnyOpen:
		if slices.ContainsFunc(candidates, isDone) {
			return nil
		}
	case waitForAllOpen:
	}
	return slices.DeleteFunc(slices.Clone(candidates), isDone)
}

// step gives a rank the processor, and reports whether it entered or left a call.
func (w *world) step(n int) bool {
	r := w.ranks[n]
	r.cpu += diagnose.ChanceToRun
	w.clock += time.Millisecond
	switch {
	case r.finalizing():
		return false
	case !r.inside:
		r.inside = true
		for _, t := range r.program[r.next].transfers {
			w.start(n, t)
		}
	case len(r.awaited()) > 0:
		return false
	default:
		w.leaveStatement(n)
	}
	return true
}

func (w *world) leaveStatement(n int) {
	r := w.ranks[n]
	s := r.program[r.next]
	switch s.wait {
	case waitForOwn:
		r.open = r.open[:len(r.open)-len(s.transfers)]
	case waitForAllOpen, waitForAnyOpen:
		r.open = slices.DeleteFunc(r.open, isDone)
	case waitForNone:
	}
	r.inside = false
	r.next++
	if s.continues {
		w.step(n)
	}
}

// settle runs until nothing can happen. pickFirst chooses the rank that begins each round.
func (w *world) settle(pickFirst func(size int) int) {
	size := len(w.ranks)
	for moved := true; moved; {
		moved = false
		first := pickFirst(size)
		for i := range size {
			n := (first + i) % size
			moved = w.step(n) || moved
			for j := range size {
				moved = w.deliver((first+j)%size, n) || moved
			}
		}
	}
}

// sample shows a rank as a reader would.
func (w *world) sample(n int, b *snapshot.Builder) snapshot.Process {
	r := w.ranks[n]
	comm := r.communicator()
	comm.Rank = n
	comm.Local = b.Group(ranksUpTo(len(w.ranks)))
	state := &snapshot.MPI{
		Info:          mpi.Info{Phase: mpi.Running, ThreadLevel: mpi.ThreadSingle},
		Outcome:       snapshot.Outcome{State: snapshot.Complete},
		Communicators: []snapshot.Communicator{comm},
	}
	if r.finalizing() {
		state.Info.Phase = mpi.Finalizing
	}
	thread := snapshot.Thread{
		ID:       100 + n,
		Activity: target.Runnable,
		CPUTime:  r.cpu,
		// Every statement has the same place, as in a loop.
		Stack: b.Stack(snapshot.Stack{Site: snapshot.Site{Function: "main"}}),
		Call:  r.call(),
	}
	return snapshot.Process{
		Rank:    mpi.Value(n),
		JobSize: len(w.ranks),
		PID:     thread.ID,
		State:   snapshot.Live,
		Time:    time.Time{}.Add(w.clock),
		Threads: []snapshot.Thread{thread},
		MPI:     state,
	}
}

func (r *rank) communicator() snapshot.Communicator {
	empty := snapshot.Queue{Outcome: &snapshot.Outcome{State: snapshot.Complete}}
	comm := snapshot.Communicator{
		ID:         "0",
		Name:       "MPI_COMM_WORLD",
		Remote:     snapshot.NoGroup,
		Posted:     mpi.Value(r.posted),
		Counted:    true,
		Sends:      empty,
		Receives:   empty,
		Unexpected: empty,
	}
	for peer := range r.sent {
		channel := mpi.Channel{Peer: int32(peer), Sent: uint16(r.sent[peer]), Received: uint16(r.received[peer])}
		comm.Channels = append(comm.Channels, channel)
	}
	for _, req := range r.open {
		op := req.operation(req.kind, req.peer)
		op.Request = req.address
		if req.done {
			op.Status = mpi.Complete
		}
		if req.kind == mpi.Send {
			comm.Sends.Items = append(comm.Sends.Items, op)
		} else {
			comm.Receives.Items = append(comm.Receives.Items, op)
		}
	}
	for _, p := range r.unexpected {
		op := p.send.operation(mpi.Message, mpi.Value(p.from))
		if p.send.synchronous {
			op.SenderRequest = p.send.address
		}
		comm.Unexpected.Items = append(comm.Unexpected.Items, op)
	}
	return comm
}

func (req *request) operation(kind mpi.Kind, peer mpi.Value) mpi.Operation {
	op := pendingOperation(kind, peer, req.tag)
	op.Sequence = mpi.Value(req.sequence)
	op.Internal = req.tag.IsNumber() && req.tag < 0
	switch {
	case kind == mpi.Send && req.synchronous:
		op.Mode = mpi.Synchronous
	case kind == mpi.Send:
		op.Mode = mpi.Standard
	}
	return op
}

func (r *rank) call() *mpi.Call {
	if r.finalizing() {
		return &mpi.Call{Name: "MPI_Finalize", Inner: "MPI_Finalize", State: mpi.CallUnknown}
	}
	if !r.inside {
		return nil
	}
	s := r.program[r.next]
	call := &mpi.Call{Name: s.call, Inner: s.call, State: mpi.CallBusy}
	call.Awaits.Any = s.wait == waitForAnyOpen
	for _, req := range r.awaited() {
		call.State = mpi.CallWaiting
		call.Awaits.Requests = append(call.Awaits.Requests, req.address)
	}
	return call
}
