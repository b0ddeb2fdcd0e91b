package mpich

import (
	"strconv"
	"sync"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Later releases of ch4 have no count of completed requests. But each message through shared memory takes
// the cell at the head of a queue of free ones, which then returns at its tail. So those queues show progress.

// cellQueueSize is three cache lines: for the head, the tail and the flags.
const cellQueueSize = 3 * 64

// The offsets in an MPIDI_POSIX_eager_iqueue_transport_t.
const (
	cellCountOffset   = 0
	cellSizeOffset    = 4
	terminalsOffset   = word
	ownTerminalOffset = 2 * word
	cellPoolOffset    = 3 * word
	cellTransportSize = 4 * word
)

func (r *library) cellDigest() mpi.Value {
	var queues []byte
	for _, address := range r.freeCellQueues {
		var queue [cellQueueSize]byte
		if r.ReadMemory(queue[:], address) == nil {
			queues = append(queues, queue[:]...)
		}
	}
	return digest(queues)
}

// cellQueueArray has the queues of free cells of all ranks on the node.
type cellQueueArray struct {
	start     target.Address
	queuesPer int
}

// hasFreeCells reports whether every queue on the node is seen to have a cell. Between NUMA domains, a message takes
// one of its receiver's.
func (r *library) hasFreeCells() bool {
	ranks, err := strconv.Atoi(r.Environment("MPI_LOCALNRANKS")["MPI_LOCALNRANKS"])
	if err != nil || ranks < 1 || ranks > maxItems {
		return false
	}
	for _, array := range r.cellQueueArrays {
		for i := range int64(ranks * array.queuesPer) {
			if head := pointerAt(r.At(array.start), i*cellQueueSize); head.Address() == 0 {
				return false
			}
		}
	}
	return len(r.cellQueueArrays) > 0
}

// markBacklog marks the pending sends through shared memory, unless there is room for them. Those that find none
// wait in one line, whichever rank they are for.
func (r *library) markBacklog(set *requestSet) {
	hasRoom := sync.OnceValue(r.hasFreeCells)
	for _, req := range set.list {
		if req.kind == SendRequest && req.op != nil && (r.usesCH3() || r.isActiveMessage(r.At(req.address))) {
			req.op.MayBeBacklogged = !hasRoom()
		}
	}
}

// findCellTransports sets the queues of free cells, and returns the transports that have them.
func (r *library) findCellTransports(segment Segment) []target.Address {
	r.freeCellQueues = nil
	r.cellQueueArrays = nil
	r.terminals = nil
	var transports []target.Address
	for offset := range segment.places(cellTransportSize, word) {
		if looksLikeCellTransport(segment, offset) && r.addCellTransport(segment.Address(offset)) {
			transports = append(transports, segment.Address(offset))
		}
	}
	return transports
}

// looksLikeCellTransport tests for a number and a size of cells, an array of terminals, and the own terminal in it.
func looksLikeCellTransport(segment Segment, offset int) bool {
	const largestArray = 1 << 24
	if segment.Int32(offset+cellCountOffset) < 1 || segment.Int32(offset+cellSizeOffset) < 1 {
		return false
	}
	terminals := segment.pointer(offset + terminalsOffset)
	distance := segment.pointer(offset+ownTerminalOffset) - terminals
	return terminals >= lowestAddress && distance <= largestArray && distance%cellQueueSize == 0
}

// addCellTransport reports whether a transport is at an address. Its pool starts with the size of a cell again.
func (r *library) addCellTransport(address target.Address) bool {
	object := r.At(address)
	cellCount := object.Moved(address + cellCountOffset).Int32Element(0)
	cellSize := object.Moved(address + cellSizeOffset).Int32Element(0)
	pool := object.Moved(address + cellPoolOffset).Element(0)
	if pool.Element(0).Address() != target.Address(cellSize) {
		return false
	}
	queues, all := r.ownCellQueues(pool, int(cellCount))
	if len(queues) > 0 {
		r.cellQueueArrays = append(r.cellQueueArrays, cellQueueArray{start: all, queuesPer: len(queues)})
	}
	r.freeCellQueues = append(r.freeCellQueues, queues...)
	r.terminals = append(r.terminals, object.Moved(address+ownTerminalOffset).Element(0).Address())
	return true
}

// ownCellQueues finds the end of a pool, whose start varies. It has five pointers: to its memory, one that
// is not read, to its memory again, to the list of this process's cells, and to the queues of all processes.
func (r *library) ownCellQueues(pool layout.Cursor, cellsInQueue int) (own []target.Address, all target.Address) {
	const earliest, latest = 4, 11
	const mostQueues, queueNumberIndex = 4, 2
	for i := earliest; i <= latest; i++ {
		memory := pool.Element(i).Address()
		if memory < lowestAddress || pool.Element(i+2).Address() != memory {
			continue
		}
		cells := pool.Element(i + 3).Address()
		queues := pool.Element(i + 4).Address()
		for n := range mostQueues {
			// A cell starts with its own offset plus one, and then the number of its queue.
			cell := r.At(cells).Element(n * cellsInQueue)
			if cell.Element(0).Address() != cell.Address()-memory+1 {
				break
			}
			all = queues
			own = append(own, queues.Add(int64(cell.Int32Element(queueNumberIndex))*cellQueueSize))
		}
	}
	return own, all
}
