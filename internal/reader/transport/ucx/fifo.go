package ucx

// Each of a worker's interfaces to shared memory has a FIFO. Senders advance its head, and the owner its read index.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// fifo is the address of recv_fifo_ctl in a uct_mm_iface_t. These members follow it.
type fifo target.Address

const (
	fifoElements    = 1
	fifoNextElement = 2
	fifoReadIndex   = 3
	// fifoShape has the logarithm of the FIFO's size in its first byte, and the size less one in its upper half.
	fifoShape = 4
)

// fifoSearch is what a worker has found once.
type fifoSearch struct {
	done  bool
	fifos []fifo
	// areAll says that no FIFO can have been missed.
	areAll bool
}

// readFIFOs counts the elements that the worker has taken from its FIFOs, and reports whether those are all.
func (w Worker) readFIFOs() (taken uint64, drained bool) {
	// The top bit of a head says that the owner wants a signal.
	const armed = 1 << 63
	// Only a verdict needs them, and the search reads tens of kilobytes.
	if !w.search.done && !w.library.ReadsAreCostly() {
		fifos := w.findFIFOs()
		*w.search = fifoSearch{done: true, fifos: fifos, areAll: len(fifos) > 0 || w.library.avoidsSharedMemory()}
	}
	drained = w.search.areAll
	for _, f := range w.search.fifos {
		iface := w.library.At(target.Address(f))
		head := iface.Element(0).Element(0).Address() &^ armed
		readIndex := iface.Element(fifoReadIndex).Address()
		taken += uint64(readIndex)
		drained = drained && iface.Err() == nil && head == readIndex
	}
	return taken, drained
}

// avoidsSharedMemory reports whether UCX_TLS allows only sockets, and messages to the process itself.
func (l *Library) avoidsSharedMemory() bool {
	allowed := strings.Split(l.Environment("UCX_TLS")["UCX_TLS"], ",")
	return !slices.ContainsFunc(allowed, func(name string) bool { return name != "tcp" && name != "self" })
}

// findFIFOs goes through the worker's array of interfaces. Each ucp_worker_iface_t starts with its uct_iface_h.
func (w Worker) findFIFOs() []fifo {
	const mostInterfaces = 128
	var found []fifo
	for i := range int(w.pool-w.Address+searchedBytes) / word {
		array := w.library.At(w.Address).Element(i).Address()
		for n := 0; n < mostInterfaces && isPointer(array); n++ {
			entry := w.library.At(array).Element(n).Address()
			if !w.ownsInterface(entry) {
				break
			}
			f, hasFIFO := w.library.fifoOf(w.library.At(entry).Element(0).Address())
			if hasFIFO && !slices.Contains(found, f) {
				found = append(found, f)
			}
		}
	}
	return found
}

func isPointer(address target.Address) bool {
	return address > lowestPointer && address < reader.EndOfHeap && address%word == 0
}

// ownsInterface recognises a ucp_worker_iface_t by its pointer to the worker, which follows its attributes.
func (w Worker) ownsInterface(entry target.Address) bool {
	var raw workerBytes
	if !isPointer(entry) || w.library.ReadMemory(raw[:], entry) != nil {
		return false
	}
	const shortestAttributes = 256
	for at := int64(shortestAttributes); at < searchedBytes; at += word {
		if w.startsAt(raw.pointer(at)) {
			return true
		}
	}
	return false
}

// fifoOf knows the members by how they fit together, since their place depends on the build.
func (l *Library) fifoOf(iface target.Address) (fifo, bool) {
	const cacheLine, largestControl, largestElement, parts = 64, 1024, 1 << 16, 2
	for part := range int64(parts) {
		// The two parts overlap, so that the members lie wholly in one.
		start := iface.Add(part * (searchedBytes - fifoShape*word))
		var raw workerBytes
		if !isPointer(iface) || l.ReadMemory(raw[:], start) != nil {
			return 0, false
		}
		for at := int64(0); at+fifoShape*word < searchedBytes; at += word {
			control := raw.pointer(at)
			elements := raw.pointer(at + fifoElements*word)
			shape := uint64(raw.pointer(at + fifoShape*word))
			mask := shape >> 32
			slot := raw.pointer(at+fifoReadIndex*word) & target.Address(mask)
			followsControl := isPointer(control) && control%cacheLine == 0 && elements-control-1 < largestControl
			isAtSlot := raw.pointer(at+fifoNextElement*word)-elements <= slot*largestElement
			if followsControl && isAtSlot && mask != 0 && mask+1 == 1<<uint8(shape) {
				return fifo(start.Add(at)), true
			}
		}
	}
	return 0, false
}
