package openmpi

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func (r *library) Calls() iter.Seq2[mpi.Call, error] { return r.readCalls().All() }

func (r *library) readCalls() *mpicall.Set {
	if r.calls != nil {
		return r.calls
	}
	traces, err := r.Traces()
	r.calls = &mpicall.Set{Err: err}
	certain := err == nil
	for _, trace := range traces {
		found, inMPI := mpicall.Find(r.Image, trace)
		if !inMPI {
			certain = certain && trace.Err == nil
			continue
		}
		call := mpi.Call{Thread: trace.Thread.ID, Name: found.Name, Inner: found.Inner}
		r.judge(&call, found, trace.Frames)
		call.Idles, call.Arguments = r.idles(trace, found), r.arguments(found, trace.Frames)
		certain = certain && (call.State != mpi.CallUnknown || call.Inner == "MPI_Finalize")
		r.calls.List = append(r.calls.List, call)
	}
	r.markAwaited(certain)
	return r.calls
}

// idles also knows a thread that was caught between two rounds of progress.
func (r *library) idles(trace stack.Trace, found mpicall.Call) bool {
	const searchedFrames = 4
	return mpicall.Idles(trace, found, "opal_progress") || mpicall.Idles(trace, found, "ucp_worker_progress") ||
		slices.ContainsFunc(found.Frames[:min(len(found.Frames), searchedFrames)], func(f stack.Frame) bool { return stack.LoopsOn(r.Image, &f, "opal_progress") })
}

// markAwaited sets each request's Awaited. "No" needs every thread's wait to be known.
func (r *library) markAwaited(certain bool) {
	requests := r.readRequests().byAddress
	for _, req := range requests {
		if req.completion > requestCompleted {
			req.Awaited = mpi.Yes
		} else if req.Awaited == 0 && (certain || !req.Open()) {
			req.Awaited = mpi.No
		}
	}
	mark := func(addresses []target.Address) {
		for _, address := range addresses {
			if req := requests[address]; req != nil {
				req.Awaited = mpi.Yes
			}
		}
	}
	for _, call := range r.calls.List {
		mark(call.Awaits.Requests)
		for _, address := range call.Awaits.Requests {
			mark(r.readCollectives().byAddress[address].Awaits.Requests)
		}
	}
}

func (r *library) judge(call *mpi.Call, found mpicall.Call, whole []stack.Frame) {
	frames := found.Frames
	call.State = mpi.CallUnknown
	switch {
	case len(frames) == 0:
		call.State = mpi.CallInCallback
		return
	case mpicall.Polls(call.Inner):
		call.State = mpi.CallPolling
		return
	case r.fields == nil || !r.active() || r.readRequests().err != nil:
		return
	case r.usesUCX() && r.waitInUCX(call, found, whole):
		call.State = mpi.CallWaiting
		return
	case r.usesOB1() && r.handlingMessage(frames):
		call.State = mpi.CallBusy
		return
	}
	if call.Inner == "MPI_Buffer_detach" && r.usesOB1() {
		r.awaitBuffered(call)
		return
	}
	// What runs below opal_progress is not this thread's wait.
	frames = frames[progressFrame(frames)+1:]
	if !r.waitOnSync(call, frames) && !r.waitInLoop(call, frames) {
		return
	}
	if call.State = mpi.CallWaiting; len(call.Awaits.Requests)+call.Awaits.Others+call.Awaits.Freed == 0 {
		call.State = mpi.CallBusy
	} else if strings.HasPrefix(call.Inner, "MPI_Sendrecv") {
		r.inferPairedReceive(call, frames)
	}
}

// progressFrame gives the index of the innermost opal_progress, or -1.
func progressFrame(frames []stack.Frame) int {
	return slices.IndexFunc(frames, func(f stack.Frame) bool { return f.Symbol == "opal_progress" })
}

// awaitBuffered makes a call wait for every send that still uses the attached buffer.
func (r *library) awaitBuffered(call *mpi.Call) {
	call.State = mpi.CallBusy
	requests := r.readRequests().byAddress
	for _, address := range slices.Sorted(maps.Keys(requests)) {
		if req := requests[address]; req.Mode == mpi.Buffered && req.Open() {
			call.State, call.Awaits.Requests = mpi.CallWaiting, append(call.Awaits.Requests, address)
		}
	}
}

// handlingMessage recognises a transport's call into ob1. Until it returns, a
// message can be counted as received and yet be in no queue.
func (r *library) handlingMessage(frames []stack.Frame) bool {
	ob1, _ := r.Lookup("mca_pml_ob1_recv_frag_callback_match")
	progress := progressFrame(frames)
	for i, frame := range frames[:max(progress-1, 0)] {
		if strings.HasPrefix(frame.Symbol, "mca_pml_ob1_recv_frag_") || frame.Module == ob1.Module && frames[i+1].Module != ob1.Module {
			return true
		}
	}
	return false
}

// waitInLoop finds the request of a wait that leaves no mark: without threads,
// the library just spins on the request's completion word.
func (r *library) waitInLoop(call *mpi.Call, frames []stack.Frame) bool {
	const searchedFrames, instructions = 3, 48
	for i := range frames[:min(len(frames), searchedFrames)] {
		if !r.spinsOnRequest(&frames[i]) {
			continue
		}
		for access := range amd64.LookAhead(r.Image, frames[i].PC, frames[i].Registers, instructions) {
			_, isStore := access.Args[0].(x86asm.Mem)
			req := r.at(access.At.Add(-r.fields.Request.Completion.Offset))
			if (!isStore || access.Op == x86asm.CMP) && access.MemBytes == 8 && r.isA(req, "ompi_request_t_class") {
				r.await(&call.Awaits, req.Address(), 0)
				return true
			}
		}
	}
	return false
}

func (r *library) spinsOnRequest(frame *stack.Frame) bool {
	name, _, _ := strings.Cut(frame.Symbol, ".")
	switch name {
	case "ompi_request_default_wait", "ompi_request_wait_completion", "mca_pml_ob1_recv", "mca_pml_ob1_send",
		"mca_pml_ob1_probe", "mca_pml_ob1_mprobe", "mca_pml_ob1_mrecv":
		return true
	}
	// These call opal_progress too, but then return, or go on to other requests.
	if strings.HasPrefix(name, "ompi_request_default_") || strings.HasPrefix(name, "mca_pml_ob1_i") {
		return false
	}
	if frame.Interrupted {
		// The thread was caught between two calls.
		return stack.LoopsOn(r.Image, frame, "opal_progress")
	}
	callee, _ := stack.Callee(r.Image, frame)
	return callee.Name == "opal_progress"
}

// waitOnSync finds the requests that point at a sync object in one of the frames.
func (r *library) waitOnSync(call *mpi.Call, frames []stack.Frame) bool {
	owner, sync, marked := -1, target.Address(0), map[target.Address]bool{}
	consider := func(address, completion target.Address) {
		i := slices.IndexFunc(frames, func(f stack.Frame) bool { return f.SP <= completion && completion < f.CFA })
		if i >= 0 && (owner < 0 || completion < sync) {
			owner, sync = i, completion
			clear(marked)
		}
		if i >= 0 && completion == sync {
			marked[address] = true
		}
	}
	for address, req := range r.readRequests().byAddress {
		if req.completion > requestCompleted {
			consider(address, req.completion)
		}
	}
	// Requests of other kinds are in no pool, but the waiting function holds them.
	longestArray := 0
	for i := range frames {
		if !r.mayOwnSync(frames, i) {
			continue
		}
		for word := range frames[i].Words(r.Image) {
			if req := r.at(word); r.isA(req, "ompi_request_t_class") {
				consider(word, req.Pointer(r.fields.Request.Completion))
			}
			inArray := 0
			for n := 0; n < maxItems && r.isA(r.at(word).Element(n), "ompi_request_t_class"); n++ {
				req := r.at(word).Element(n)
				if consider(req.Address(), req.Pointer(r.fields.Request.Completion)); marked[req.Address()] {
					inArray++
				}
			}
			longestArray = max(longestArray, inArray)
		}
		break
	}
	if owner < 0 {
		return false
	}
	needed := int(r.at(sync).Int32(r.fields.Sync.Needed))
	if needed <= 0 {
		return true
	}
	call.Awaits.Any = strings.HasPrefix(frames[owner].Symbol, "ompi_request_default_wait_any") ||
		strings.HasPrefix(frames[owner].Symbol, "ompi_request_default_wait_some") || needed < len(marked)
	for _, address := range slices.Sorted(maps.Keys(marked)) {
		r.await(&call.Awaits, address, 0)
	}
	call.Awaits.Others += max(needed-len(marked), 0)
	// Without the whole array, a request of another kind could end an any-of wait unseen.
	if call.Awaits.Any && longestArray < len(marked) {
		call.Awaits.Others++
	}
	return true
}

func (r *library) mayOwnSync(frames []stack.Frame, i int) bool {
	if strings.HasPrefix(frames[i].Symbol, "ompi_request_default_wait_") {
		return true
	}
	return i > 0 && (frames[i-1].Symbol == "ompi_sync_wait_mt" || frames[i-1].Symbol == "sync_wait_mt")
}

// inferPairedReceive marks the receive of an MPI_Sendrecv that is still blocked
// in its send. It is the latest on that communicator, and the call holds it.
func (r *library) inferPairedReceive(call *mpi.Call, frames []stack.Frame) {
	set := r.readRequests()
	if len(call.Awaits.Requests) != 1 {
		return
	}
	send := set.byAddress[call.Awaits.Requests[0]]
	if send == nil || send.Kind != mpi.Send {
		return
	}
	posted := r.posted(r.communicators().byAddress[send.communicator])
	for i := range frames {
		if !strings.Contains(frames[i].Symbol, "MPI_Sendrecv") {
			continue
		}
		for word := range frames[i].Words(r.Image) {
			if req := set.byAddress[word]; req != nil && req.Kind == mpi.Receive && req.communicator == send.communicator &&
				req.Open() && uint32(req.Sequence+1) == uint32(posted) {
				req.Awaited = mpi.Inferred
			}
		}
	}
}
