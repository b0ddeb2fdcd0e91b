package diagnose_test

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// The tags of the steps of the simulated collectives.
const (
	barrierTag = -16
	bcastTag   = -17
)

// programWriter draws programs for the simulator.
type programWriter struct {
	t *rapid.T
	// calls has the calls of each rank. A call is one statement, or two.
	calls [][][]statement
}

// drawPrograms writes programs that match, then spoils some, so that many runs finish and many do not.
func drawPrograms(t *rapid.T) [][]statement {
	w := &programWriter{t: t, calls: make([][][]statement, rapid.IntRange(2, 5).Draw(t, "ranks"))}
	for range rapid.IntRange(1, 12).Draw(t, "rounds") {
		w.addRound()
	}
	programs := make([][]statement, len(w.calls))
	for n, calls := range w.calls {
		if len(calls) > 1 && w.oneIn(5) {
			w.spoil(calls)
		}
		programs[n] = slices.Concat(calls...)
	}
	return programs
}

func (w *programWriter) pick(choices int) int {
	return rapid.IntRange(0, choices-1).Draw(w.t, "choice")
}

func (w *programWriter) oneIn(choices int) bool {
	return w.pick(choices) == 0
}

func (w *programWriter) add(rank int, call ...statement) {
	w.calls[rank] = append(w.calls[rank], call)
}

// spoil swaps two calls, or drops one.
func (w *programWriter) spoil(calls [][]statement) {
	i := w.pick(len(calls))
	j := w.pick(len(calls))
	if i == j {
		calls[i] = nil
		return
	}
	calls[i], calls[j] = calls[j], calls[i]
}

// addRound adds one collective, or both sides of one message.
func (w *programWriter) addRound() {
	size := len(w.calls)
	switch w.pick(8) {
	case 0:
		for rank := range size {
			w.add(rank, barrierStatements(rank, size)...)
		}
	case 1:
		root := w.pick(size)
		for rank := range size {
			w.add(rank, blockingCall("MPI_Bcast", fanOut(rank, root, size, bcastTag)...))
		}
	case 2:
		w.addNonblocking(statement{call: "MPI_Waitall", wait: waitForAllOpen})
	case 3:
		w.addNonblocking(statement{call: "MPI_Waitany", wait: waitForAnyOpen})
	case 4:
		m := w.drawMessage()
		probe := m.receive
		probe.kind = mpi.Probe
		w.add(m.from, blockingCall("MPI_Send", m.send))
		w.add(m.to, blockingCall("MPI_Probe", probe))
		w.add(m.to, blockingCall("MPI_Recv", m.receive))
	default:
		m := w.drawMessage()
		w.add(m.from, blockingCall("MPI_Send", m.send))
		w.add(m.to, blockingCall("MPI_Recv", m.receive))
	}
}

// addNonblocking starts both sides of a message, and gives the wait to any rank.
func (w *programWriter) addNonblocking(wait statement) {
	m := w.drawMessage()
	w.add(m.from, statement{call: "MPI_Isend", transfers: []transfer{m.send}})
	w.add(m.to, statement{call: "MPI_Irecv", transfers: []transfer{m.receive}})
	w.add(w.pick(len(w.calls)), wait)
}

// message is a send and a receive that match.
type message struct {
	from    int
	to      int
	send    transfer
	receive transfer
}

func (w *programWriter) drawMessage() message {
	m := message{from: w.pick(len(w.calls)), to: w.pick(len(w.calls))}
	tag := mpi.Value(w.pick(2))
	m.send = transfer{kind: mpi.Send, peer: mpi.Value(m.to), tag: tag, synchronous: w.oneIn(2)}
	m.receive = transfer{kind: mpi.Receive, peer: mpi.Value(m.from), tag: tag}
	if w.oneIn(4) {
		m.receive.peer = mpi.Any
	}
	if w.oneIn(4) {
		m.receive.tag = mpi.Any
	}
	return m
}

func blockingCall(name string, transfers ...transfer) statement {
	return statement{call: name, transfers: transfers, wait: waitForOwn}
}

// barrierStatements gives a rank's part in a barrier: all report to rank 0, which then releases them.
func barrierStatements(rank, size int) []statement {
	reports := []transfer{{kind: mpi.Send, peer: 0, tag: barrierTag}}
	if rank == 0 {
		reports = slices.Repeat([]transfer{{kind: mpi.Receive, peer: mpi.Any, tag: barrierTag}}, size-1)
	}
	fanIn := blockingCall("MPI_Barrier", reports...)
	fanIn.continues = true
	return []statement{fanIn, blockingCall("MPI_Barrier", fanOut(rank, 0, size, barrierTag)...)}
}

// fanOut gives a rank's part in a message from a root to all others.
func fanOut(rank, root, size int, tag mpi.Value) []transfer {
	if rank != root {
		return []transfer{{kind: mpi.Receive, peer: mpi.Value(root), tag: tag}}
	}
	var sends []transfer
	for peer := range size {
		if peer != root {
			sends = append(sends, transfer{kind: mpi.Send, peer: mpi.Value(peer), tag: tag})
		}
	}
	return sends
}
