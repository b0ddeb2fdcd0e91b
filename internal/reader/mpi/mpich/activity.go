package mpich

import (
	"hash/crc32"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// variable gives the address of one of the library's variables that was learned by its place.
func (r *library) variable(offset layout.Field[int64]) target.Address {
	if !offset.Present || r.kinds[communicatorKind][0] != r.module.Start.Add(r.fields.Anchor.Value) {
		return 0
	}
	return r.module.Start.Add(offset.Value)
}

// activity changes as messages move, and is 0 if nothing shows that.
func (r *library) activity() mpi.Value {
	counter := r.variable(r.fields.Activity)
	if counter == 0 {
		if symbol, ok := r.module.Lookup("MPIDI_global"); ok && r.fields.ActivityInGlobal.Present {
			counter = symbol.Address.Add(r.fields.ActivityInGlobal.Value)
		} else if symbol, ok := r.module.Lookup("MPIDI_CH3I_progress_completion_count"); ok {
			counter = symbol.Address
		}
	}
	var activity mpi.Value
	switch block := r.variable(r.fields.ActivityBlock); {
	case counter != 0:
		activity = mpi.Value(uint32(int32At(r.at(counter), 0)))
	case block != 0:
		activity = digest(r.block(r.at(block).Element(0).Address(), largestBlock))
	// Without cells, all goes through the network.
	case r.fields.CellsTurn.Present && len(r.freeCells)+len(r.workers) > 0:
		activity = r.cellDigest()
	default:
		return 0
	}
	return 1 + activity + mpi.Value(r.readRequests().posted)
}

func digest(content []byte) mpi.Value { return mpi.Value(crc32.ChecksumIEEE(content)) }

// largestBlock holds MVAPICH's counters for each pair of 256 ranks on a node.
const largestBlock = 4 << 20

// block copies what malloc has given out at an address. Its size stands before it, with flags in the low bits.
func (r *library) block(address target.Address, most uint64) []byte {
	size := uint64(r.at(address.Add(-word)).Element(0).Address()) &^ 7
	if size <= 2*word || size > most {
		return nil
	}
	content := make([]byte, size-2*word)
	if r.Target.ReadMemory(content, address) != nil {
		return nil
	}
	return content
}

// cellQueueSize is three cache lines: for the head, the tail and the flags.
const cellQueueSize = 3 * 64

// cellDigest stands in for the count of completions that later releases lack. Each
// message through shared memory takes the cell at the head of a queue, which then returns at its tail.
func (r *library) cellDigest() mpi.Value {
	var queues []byte
	for _, address := range r.freeCells {
		var queue [cellQueueSize]byte
		if r.ReadMemory(queue[:], address) == nil {
			queues = append(queues, queue[:]...)
		}
	}
	return digest(queues)
}

// findFreeCells knows a transport by its shape: the number and size of its cells, all
// terminals, its own among them, and a pool that starts with the size again.
func (r *library) findFreeCells(d data) (transports []target.Address) {
	r.freeCells = nil
	for at := 0; at+4*word <= len(d.bytes); at += word {
		cells, size, terminals, own := d.int32(at), d.int32(at+4), d.pointer(at+word), d.pointer(at+2*word)
		if cells < 1 || size < 1 || terminals < 1<<16 || own-terminals > 1<<24 || (own-terminals)%cellQueueSize != 0 {
			continue
		}
		if place := d.start.Add(int64(at)); r.addFreeCells(place) {
			transports = append(transports, place)
		}
	}
	return transports
}

func (r *library) addFreeCells(address target.Address) bool {
	transport, before := r.at(address), len(r.freeCells)
	if pool := transport.Element(3); pool.Element(0).Address() == target.Address(int32At(transport, 1)) {
		r.freeCells = append(r.freeCells, r.ownQueues(pool, int(int32At(transport, 0)))...)
	}
	return len(r.freeCells) > before
}

// ownQueues reads the end of a pool: its memory twice, the cells that this process owns, and the queues of all.
func (r *library) ownQueues(pool layout.Cursor, cells int) (queues []target.Address) {
	const firstPlace, lastPlace, mostQueues = 4, 12, 4
	for i := firstPlace; i < lastPlace; i++ {
		base := pool.Element(i).Address()
		if base < 1<<16 || pool.Element(i+2).Address() != base {
			continue
		}
		for n := range mostQueues {
			// A cell starts with its own offset, plus one, and the number of its queue.
			cell := r.at(pool.Element(i + 3).Address()).Element(n * cells)
			if cell.Element(0).Address() != cell.Address()-base+1 {
				break
			}
			queues = append(queues, pool.Element(i+4).Address().Add(int64(int32At(cell, 2))*cellQueueSize))
		}
	}
	return queues
}
