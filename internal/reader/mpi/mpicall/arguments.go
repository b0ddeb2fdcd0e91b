package mpicall

import (
	"encoding/binary"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Handle is the kind of object that a call is made on.
type Handle uint8

// The kinds of handle.
const (
	Communicator Handle = iota + 1
	Window
	File
)

// Signature says where a call has its arguments, counted from 0. A place of -1 means that it has none.
type Signature struct {
	Handle Handle
	At     int
	// Indirect says that the argument is the handle's address.
	Indirect bool
	// Root is a collective's root or a lock's target.
	Root int
}

// SignatureOf knows the collectives, and the calls that synchronize a window.
func SignatureOf(call string) (Signature, bool) {
	on := func(handle Handle, at, root int) (Signature, bool) {
		return Signature{Handle: handle, At: at, Root: root}, true
	}
	switch name := strings.TrimSuffix(strings.TrimPrefix(call, "MPI_"), "_c"); name {
	case "Barrier", "Comm_dup", "Comm_dup_with_info", "Comm_split", "Comm_split_type", "Comm_create", "Cart_create", "Cart_sub", "Graph_create",
		"Dist_graph_create", "Dist_graph_create_adjacent", "Intercomm_merge", "File_open":
		return on(Communicator, 0, -1)
	case "Bcast":
		return on(Communicator, 4, 3)
	case "Reduce":
		return on(Communicator, 6, 5)
	case "Gather", "Scatter":
		return on(Communicator, 7, 6)
	case "Gatherv", "Scatterv":
		return on(Communicator, 8, 7)
	case "Allreduce", "Reduce_scatter", "Reduce_scatter_block", "Scan", "Exscan":
		return on(Communicator, 5, -1)
	case "Allgather", "Alltoall":
		return on(Communicator, 6, -1)
	case "Allgatherv":
		return on(Communicator, 7, -1)
	case "Alltoallv", "Alltoallw":
		return on(Communicator, 8, -1)
	case "Win_create":
		return on(Communicator, 4, -1)
	case "Win_allocate", "Win_allocate_shared":
		return on(Communicator, 3, -1)
	case "Win_create_dynamic":
		return on(Communicator, 1, -1)
	case "Win_wait", "Win_complete", "Win_unlock_all", "Win_flush_all":
		return on(Window, 0, -1)
	case "Win_fence", "Win_lock_all":
		return on(Window, 1, -1)
	case "Win_unlock", "Win_flush":
		return on(Window, 1, 0)
	case "Win_start":
		return on(Window, 2, -1)
	case "Win_lock":
		return on(Window, 3, 1)
	case "Win_free":
		return Signature{Handle: Window, Indirect: true, Root: -1}, true
	case "File_close":
		return Signature{Handle: File, Indirect: true, Root: -1}, true
	}
	return Signature{}, false
}

// TransferSignature knows the blocking calls between two ranks.
func TransferSignature(call string) (Signature, bool) {
	at, ok := map[string]int{"Probe": 2, "Mprobe": 2, "Send": 5, "Ssend": 5, "Rsend": 5, "Recv": 5, "Sendrecv_replace": 7, "Sendrecv": 10}[strings.TrimSuffix(strings.TrimPrefix(call, "MPI_"), "_c")]
	return Signature{Handle: Communicator, At: at, Root: -1}, ok
}

// Argument recovers argument n of a thread's inner call, as its C function has it.
// The frames are the whole stack.
func (c *Call) Argument(flows *stack.Flows, frames []stack.Frame, n, width int) (uint64, bool) {
	isC := func(symbol string) bool {
		// MPICH's entry points end in a function with the same arguments.
		return strings.TrimPrefix(symbol, "P") == c.Inner || symbol == strings.Replace(c.Inner, "MPI_", "internal_", 1)
	}
	for i := range min(len(c.Frames)+1, len(frames)) {
		if isC(frames[i].Symbol) {
			if value, ok := flows.Received(frames, i, n, width); ok {
				return value, true
			}
		} else if callee, _ := stack.Callee(flows.Image, &frames[i]); isC(callee.Name) {
			return flows.Passed(frames, i, n, width)
		}
	}
	return 0, false
}

// Integer also finds an argument that Fortran has passed by its address.
func (c *Call) Integer(flows *stack.Flows, frames []stack.Frame, n int) (int32, bool) {
	if value, ok := c.Argument(flows, frames, n, stack.Int); ok || len(c.Frames) >= len(frames) {
		return int32(value), ok
	}
	callee, _ := stack.Callee(flows.Image, &frames[len(c.Frames)])
	if spelled, _ := spell(callee.Name); spelled != c.Inner || !strings.HasSuffix(callee.Name, "_") {
		return 0, false
	}
	var raw [4]byte
	address, ok := flows.Passed(frames, len(c.Frames), n, stack.Pointer)
	ok = ok && flows.Image.ReadMemory(raw[:], target.Address(address)) == nil
	return int32(binary.LittleEndian.Uint32(raw[:])), ok
}
