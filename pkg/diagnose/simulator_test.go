package diagnose_test

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file runs programs by MPI's own rules: messages keep their order, match
// by source and tag, and are taken in only inside a call. It knows no graph.

// transfer is one send, receive or probe of a program.
type transfer struct {
	kind      mpi.Kind
	peer, tag mpi.Value
	// synchronous says that a send ends only once it is matched.
	synchronous bool
}

// statement starts some transfers, then waits for all that are open, or for any, or not at all.
type statement struct {
	call      string
	transfers []transfer
	// wait is 'a' for all, '1' for any, 'o' for its own, and 0 for none.
	wait byte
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
	from, to int
	answer   bool
	send     *request
}

type rank struct {
	program []statement
	// next is the statement that the rank is in, or about to enter.
	next           int
	inside         bool
	open           []*request
	unexpected     []packet
	sent, received []int
	posted         int
	cpu            time.Duration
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
		w.ranks = append(w.ranks, &rank{program: program, sent: make([]int, len(programs)), received: make([]int, len(programs))})
	}
	return w
}

func (r *rank) finalizing() bool { return r.next == len(r.program) }

func (r *rank) hasReturnedFrom(statement int) bool {
	return r.next > statement+1 || r.next > statement && !r.program[statement].continues
}

func matches(receive *request, p packet) bool {
	return receive.kind != mpi.Send && !receive.done && (receive.peer == mpi.Any || int(receive.peer) == p.from) &&
		(receive.tag == p.send.tag || receive.tag == mpi.Any && p.send.tag >= 0)
}

// match reports whether the message is used up, which it is not by a probe.
func (w *world) match(receive *request, p packet) bool {
	if receive.done = true; receive.kind == mpi.Probe {
		return false
	}
	if p.send.synchronous {
		w.network = append(w.network, packet{from: p.to, to: p.from, answer: true, send: p.send})
	}
	return true
}

func (w *world) start(n int, t transfer) {
	r := w.ranks[n]
	// A library uses its requests again, so addresses repeat.
	req := &request{transfer: t, address: 64}
	for slices.ContainsFunc(r.open, func(other *request) bool { return other.address == req.address }) {
		req.address += 64
	}
	if r.open = append(r.open, req); t.kind == mpi.Send {
		r.sent[t.peer]++
		req.sequence, req.done, w.network = r.sent[t.peer], !t.synchronous, append(w.network, packet{from: n, to: int(t.peer), send: req})
		return
	}
	req.sequence, r.posted = r.posted, r.posted+1
	if i := slices.IndexFunc(r.unexpected, func(p packet) bool { return matches(req, p) }); i >= 0 && w.match(req, r.unexpected[i]) {
		r.unexpected = slices.Delete(r.unexpected, i, i+1)
	}
}

// deliver takes in the first packet from one rank to another, and reports whether there was one.
func (w *world) deliver(from, to int) bool {
	r, i := w.ranks[to], slices.IndexFunc(w.network, func(p packet) bool { return p.from == from && p.to == to })
	if i < 0 || !r.inside && !r.finalizing() {
		return false
	}
	p := w.network[i]
	if w.network = slices.Delete(w.network, i, i+1); p.answer {
		p.send.done = true
		return true
	}
	r.received[from]++
	for _, receive := range r.open {
		if matches(receive, p) && w.match(receive, p) {
			return true
		}
	}
	r.unexpected = append(r.unexpected, p)
	return true
}

// awaited lists what the present statement still waits for.
func (r *rank) awaited() []*request {
	s, candidates := r.program[r.next], r.open
	if s.wait == 0 {
		return nil
	}
	if s.wait == 'o' {
		candidates = r.open[len(r.open)-len(s.transfers):]
	}
	pending := slices.DeleteFunc(slices.Clone(candidates), func(req *request) bool { return req.done })
	if s.wait == '1' && len(pending) < len(candidates) {
		return nil
	}
	return pending
}

// step gives a rank the processor, and reports whether it entered or left a call.
func (w *world) step(n int) bool {
	r := w.ranks[n]
	r.cpu, w.clock = r.cpu+diagnose.ChanceToRun, w.clock+time.Millisecond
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
		if s := r.program[r.next]; s.wait == 'o' {
			r.open = r.open[:len(r.open)-len(s.transfers)]
		} else if s.wait != 0 {
			r.open = slices.DeleteFunc(r.open, func(req *request) bool { return req.done })
		}
		if r.inside, r.next = false, r.next+1; r.program[r.next-1].continues {
			w.step(n)
		}
	}
	return true
}

// settle runs until nothing can happen, in an order that pick chooses.
func (w *world) settle(pick func(n int) int) {
	for moved := true; moved; {
		moved = false
		first := pick(len(w.ranks))
		for i := range w.ranks {
			n := (first + i) % len(w.ranks)
			moved = w.step(n) || moved
			for j := range w.ranks {
				moved = w.deliver((first+j)%len(w.ranks), n) || moved
			}
		}
	}
}

// look shows a rank as a reader would.
func (w *world) look(n int, b *snapshot.Builder) snapshot.Process {
	r, group := w.ranks[n], &mpi.Group{Runs: []mpi.Run{{Count: len(w.ranks), Stride: 1}}}
	complete := snapshot.Queue{Outcome: &snapshot.Outcome{State: snapshot.Complete}}
	comm := snapshot.Communicator{
		ID: "0", Name: "MPI_COMM_WORLD", Rank: n, Local: b.Group(group), Remote: snapshot.NoGroup, Posted: mpi.Value(r.posted), Counted: true,
		Sends: complete, Receives: complete, Unexpected: complete,
	}
	for peer := range w.ranks {
		comm.Channels = append(comm.Channels, mpi.Channel{Peer: int32(peer), Sent: uint16(r.sent[peer]), Received: uint16(r.received[peer])})
	}
	for _, req := range r.open {
		op, queue := operation(req, req.kind, req.peer), &comm.Receives
		if op.Request = req.address; req.kind == mpi.Send {
			queue = &comm.Sends
		}
		if req.done {
			op.Status = mpi.Complete
		}
		queue.Items = append(queue.Items, op)
	}
	for _, p := range r.unexpected {
		op := operation(p.send, mpi.Message, mpi.Value(p.from))
		if p.send.synchronous {
			op.SenderRequest = p.send.address
		}
		comm.Unexpected.Items = append(comm.Unexpected.Items, op)
	}
	// Every statement has the same place, as in a loop.
	thread := snapshot.Thread{ID: 100 + n, Activity: target.Runnable, CPUTime: r.cpu, Stack: b.Stack(snapshot.Stack{Site: snapshot.Site{Function: "main"}}), Call: r.call()}
	state := &snapshot.MPI{Info: mpi.Info{Phase: mpi.Running, ThreadLevel: mpi.ThreadSingle}, Outcome: *complete.Outcome, Communicators: []snapshot.Communicator{comm}}
	if r.finalizing() {
		state.Info.Phase = mpi.Finalizing
	}
	return snapshot.Process{
		Rank: mpi.Value(n), JobSize: len(w.ranks), PID: thread.ID, State: snapshot.Live, Time: time.Time{}.Add(w.clock), Threads: []snapshot.Thread{thread}, MPI: state,
	}
}

func operation(req *request, kind mpi.Kind, peer mpi.Value) mpi.Operation {
	op := mpi.Operation{
		Kind: kind, Status: mpi.Pending, Envelope: mpi.Envelope{Peer: peer, PeerWorld: peer, Tag: req.tag, Bytes: 4},
		Sequence: mpi.Value(req.sequence), Internal: req.tag.IsNumber() && req.tag < 0,
	}
	if kind == mpi.Send {
		op.Mode = map[bool]mpi.Mode{true: mpi.Synchronous, false: mpi.Standard}[req.synchronous]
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
	call := &mpi.Call{Name: s.call, Inner: s.call, State: mpi.CallBusy, Awaits: mpi.Awaited{Any: s.wait == '1'}}
	for _, req := range r.awaited() {
		call.State, call.Awaits.Requests = mpi.CallWaiting, append(call.Awaits.Requests, req.address)
	}
	return call
}
