package openmpi

import (
	"iter"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// progressFunction is what every wait of Open MPI's calls again and again.
const progressFunction = "opal_progress"

// Calls implements [mpi.Library].
func (r *library) Calls() iter.Seq2[mpi.Call, error] { return r.readCalls().All() }

func (r *library) readCalls() *mpicall.Set {
	if r.calls != nil {
		return r.calls
	}
	r.calls = mpicall.Read(r.Image, r.Traces, r.judge)
	for i, thread := range r.calls.Stacks {
		call := &r.calls.List[i]
		call.Idles = r.idles(thread.Call, thread.Trace)
		if call.State == mpi.CallUnknown && call.Idles && r.meetsThroughLauncher(call.Inner) {
			awaitUnseen(call)
		}
		r.addArguments(call, thread.Call, thread.Trace.Frames)
		r.describeDisconnect(call, thread.Call, thread.Trace.Frames)
		if call.State == mpi.CallWaiting && r.globalFlag("ompi_ftmpi_enabled") {
			allowRevocation(&call.Awaits)
		}
	}
	r.markAwaited(r.calls)
	releaseWaitsBehindCallback(r.calls)
	r.unseenWork = r.followCreations()
	return r.calls
}

// allowRevocation is for a job that tolerates faults, in which any member can end a wait by MPIX_Comm_revoke.
func allowRevocation(awaited *mpi.Awaited) {
	awaited.Any = true
	awaited.Others++
	awaited.Remote++
}

// releaseWaitsBehindCallback is for a process in which progress has called the application's code. The other threads
// sleep until that returns, or wait for its locks, so what would end their waits may have come and not been taken in.
func releaseWaitsBehindCallback(threads *mpicall.Set) {
	holdsUpProgress := false
	for i, thread := range threads.Stacks {
		inCallback := threads.List[i].State == mpi.CallInCallback
		holdsUpProgress = holdsUpProgress || (inCallback && slices.ContainsFunc(thread.Trace.Frames, makesProgress))
	}
	if !holdsUpProgress {
		return
	}
	for i := range threads.List {
		if call := &threads.List[i]; call.State == mpi.CallWaiting || call.State == mpi.CallUnknown {
			call.State = mpi.CallBusy
		}
	}
}

// makesProgress recognises the progress function, and those of the libraries that a component drives itself.
func makesProgress(frame stack.Frame) bool {
	switch frame.Symbol {
	case progressFunction, "ucp_worker_progress", "ucc_context_progress":
		return true
	default:
		return false
	}
}

// judge implements [mpicall.Judge].
//
// Evidence: a call waits only for requests that point at a sync object in its own frames, or whose req_complete its
// loop is about to read again. A pointer that merely lies on the stack proves nothing.
func (r *library) judge(call *mpi.Call, found mpicall.Call, trace stack.Trace) {
	if !r.readable() || r.readRequests().err != nil {
		return
	}
	if r.pml.judge(call, found, trace.Frames) {
		return
	}
	// What runs inside the progress function is not this thread's wait.
	frames := found.Frames[waitersProgressFrame(found.Frames)+1:]
	awaited, ok := r.awaitedThroughSync(frames)
	if !ok {
		awaited, ok = r.awaitedInLoop(frames)
	}
	if !ok {
		return
	}
	call.Awaits = awaited
	isOver := len(awaited.Requests)+awaited.Others+awaited.Freed == 0
	// Before its loop, MPI_Waitany has pointed only some of its requests at the sync object.
	mayLackRequests := awaited.Any && !r.idles(found, trace)
	if isOver || mayLackRequests {
		call.State = mpi.CallBusy
		return
	}
	call.State = mpi.CallWaiting
	if isSendrecv(call.Inner) {
		r.inferPairedReceive(awaited, frames)
	}
}

// progressFrame gives the index of the innermost frame of the progress function, or -1.
func progressFrame(frames []stack.Frame) int {
	return slices.IndexFunc(frames, func(frame stack.Frame) bool { return frame.Symbol == progressFunction })
}

// waitersProgressFrame is progressFrame, but passes over a round of progress that a component has started from
// within another, by testing a request of its own. That is no wait, and the thread soon returns to the outer round.
func waitersProgressFrame(frames []stack.Frame) int {
	inner := progressFrame(frames)
	callers := frames[inner+1:]
	outer := progressFrame(callers)
	if outer < 0 {
		return inner
	}
	tests := strings.HasPrefix(callers[0].Symbol, "ompi_request_default_test")
	isForeign := func(frame stack.Frame) bool { return !mpicall.IsLibrary(frame.Module) }
	if !tests || slices.ContainsFunc(callers[:outer], isForeign) {
		return inner
	}
	return inner + 1 + waitersProgressFrame(callers)
}

// idles also knows a thread that was caught between two rounds of progress.
func (r *library) idles(found mpicall.Call, trace stack.Trace) bool {
	const searchedFrames = 4
	if mpicall.Idles(trace, found, progressFunction) || slices.ContainsFunc(found.Frames, makesProgress) {
		return true
	}
	for i := range min(len(found.Frames), searchedFrames) {
		if callsite.InLoopCalling(r.Image, &found.Frames[i], progressFunction) {
			return true
		}
	}
	return len(found.Frames) > 0 && r.pollsFlag(&found.Frames[0])
}

// pollsFlag recognises a loop that only reads one word. coll/sm goes round such a loop many times for each round of
// progress.
func (r *library) pollsFlag(innermost *stack.Frame) bool {
	if !mpicall.IsLibrary(innermost.Module) {
		return false
	}
	_, spins := r.Analyser().SpinAt(innermost.PC, innermost.Registers)
	return spins
}

// markAwaited sets each request's Awaited. "No" for an open one needs every thread's wait to be known.
func (r *library) markAwaited(threads *mpicall.Set) {
	requests := r.readRequests()
	for _, req := range requests.byAddress {
		switch {
		case req.hasWaiter():
			req.Awaited = mpi.Yes
		case req.Awaited == mpi.Inferred:
		case threads.Certain || !req.Open():
			req.Awaited = mpi.No
		}
	}
	for _, call := range threads.List {
		for _, address := range call.Awaits.Requests {
			requests.markAwaited(address)
			for _, step := range r.readCollectives().byAddress[address].Awaits.Requests {
				requests.markAwaited(step)
			}
		}
	}
}

// markAwaited passes over an address that is no point-to-point request.
func (s *requestSet) markAwaited(address target.Address) {
	if req := s.byAddress[address]; req != nil {
		req.Awaited = mpi.Yes
	}
}

func isSendrecv(name string) bool {
	facts := calls.Lookup(name)
	return facts.Sends && facts.Receives
}

// inferPairedReceive marks the receive of an MPI_Sendrecv that is still blocked in its send.
// It is the latest on that communicator, and the call's own frame holds it.
func (r *library) inferPairedReceive(awaited mpi.Awaited, frames []stack.Frame) {
	if len(awaited.Requests) != 1 {
		return
	}
	requests := r.readRequests().byAddress
	send := requests[awaited.Requests[0]]
	if send == nil || send.Kind != mpi.Send {
		return
	}
	posted := r.pml.posted(r.communicators().byAddress[send.communicator])
	for i := range frames {
		if name, _ := calls.FromSymbol(frames[i].Symbol); !isSendrecv(name) {
			continue
		}
		for held := range frames[i].PointerCandidates(r.Image) {
			if req := requests[held]; isLatestReceive(req, send.communicator, posted) {
				req.Awaited = mpi.Inferred
			}
		}
	}
}

func isLatestReceive(req *request, communicator target.Address, posted mpi.Value) bool {
	if req == nil || req.Kind != mpi.Receive || req.communicator != communicator {
		return false
	}
	return req.Open() && uint32(req.Sequence+1) == uint32(posted)
}
