package mpich

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func (r *library) Calls() iter.Seq2[mpi.Call, error] { return r.readCalls().All() }

func (r *library) readCalls() *mpicall.Set {
	if r.sample.calls == nil {
		r.sample.calls = mpicall.Read(r.Image, r.Traces, r.judge)
		r.doubtCallsBehindLock(r.sample.calls)
		markAwaited(r.requests().operations, r.sample.calls)
	}
	return r.sample.calls
}

// markAwaited sets each operation's Awaited. Nothing in a request says that a call waits for it, so a yes is inferred.
func markAwaited(operations []*operation, set *mpicall.Set) {
	// surely is false for a request that is only one of several guesses.
	surely := map[target.Address]bool{}
	for _, call := range set.List {
		isGuess := call.Awaits.Any && len(call.Awaits.Requests) != 1 && calls.Lookup(call.Inner).Class != calls.Wait
		for _, address := range call.Awaits.Requests {
			surely[address] = !isGuess
		}
	}
	for _, op := range operations {
		isAwaited, mayBeAwaited := surely[op.Request]
		switch {
		case isAwaited:
			op.Awaited = mpi.Inferred
		case op.Kind == mpi.Message:
			op.Awaited = mpi.No
		case !mayBeAwaited && set.Certain && !op.Internal:
			op.Awaited = mpi.No
		}
	}
}

// judge is the [mpicall.Judge] of MPICH.
//
// Evidence: a call waits only if it cannot return before a request completes whose counter is not 0. Where that
// request is not known for sure, it waits for any one of a set that has it.
func (r *library) judge(call *mpi.Call, found mpicall.Call, trace stack.Trace) {
	if !r.readable() {
		return
	}
	// The request that is missing may be the one that ends the wait.
	if set := r.requests(); set.err != nil || set.implausible != nil {
		return
	}
	w := &waiter{library: r, call: call, facts: calls.Lookup(call.Inner), found: found, frames: trace.Frames}
	w.comm = w.findCommunicator()
	if w.comm != nil && w.facts.Class == calls.Collective {
		call.Arguments = &mpi.Arguments{Communicator: w.comm.ID, Root: w.findRoot()}
	}
	switch w.facts.Class {
	case calls.Wait:
		w.awaitHandles()
	case calls.Transfer:
		w.awaitOwnRequests()
	case calls.Probe:
		w.awaitProbe()
	case calls.BufferDetach:
		w.awaitOneOf(filter(r.requests().list, func(req *request) bool { return req.kind == SendRequest }))
	case calls.NeighborCollective:
		w.awaitOwnSchedule()
	case calls.WindowSync:
		w.describeEpochCall()
	case calls.Collective:
		w.awaitCollective()
	case calls.Init, calls.Finalize:
		return
	default:
		if call.Inner != "" {
			w.awaitSteps()
		}
		if w.awaits.count() == 0 && w.facts.Bridge.Present() {
			w.awaitRemoteLeader()
		}
	}
	if w.awaits.count() > 0 {
		call.State = mpi.CallWaiting
		call.Awaits = w.awaits.Awaited
		// The application's function may itself start what lets the other requests complete.
		call.Awaits.Any = call.Awaits.Any || w.awaits.runsApplication
	}
}

// awaitOneOf is for a wait whose request is not known, but is among some candidates.
func (w *waiter) awaitOneOf(candidates []*request) {
	for _, req := range candidates {
		w.addAwaited(&w.awaits, req)
	}
	w.awaits.Any = w.awaits.count() > 1
}

// mayBeUsers reports whether the application can have started a request.
func mayBeUsers(req *request) bool {
	return !req.isStep && (req.op == nil || !req.op.Internal && req.op.Kind != mpi.Message)
}

// awaitHandles is for MPI_Wait and its kind.
//
// Evidence: the array that the call was given, if it holds nothing but handles of requests.
func (w *waiter) awaitHandles() {
	handles, found := w.findHandles()
	if !found {
		w.guessHandles()
		return
	}
	w.awaits.Any = w.facts.AnyOf
	for _, handle := range handles {
		if handle == nullRequestHandle {
			continue
		}
		// A send that needed no request has a built-in one, and a request in no pool is just being freed.
		req := w.requests().byHandle[handle]
		if w.facts.AnyOf && (req == nil || w.endsWaitForAny(req)) {
			w.awaits = awaitList{}
			break
		}
		if req != nil {
			w.addAwaited(&w.awaits, req)
		}
	}
	if w.awaits.count() == 0 {
		w.call.State = mpi.CallBusy
	}
}

// guessHandles is for a call whose arguments are lost. The library holds the request of MPI_Wait in its frames.
func (w *waiter) guessHandles() {
	candidates := w.requests().list
	if !w.facts.RequestCount.Present() {
		if held := w.heldRequests(); len(held) > 0 {
			candidates = held
		}
	}
	w.awaitOneOf(filter(candidates, mayBeUsers))
}

// awaitOwnRequests finds the request that a blocking send or receive has made for itself.
//
// Evidence: the call needs it after its wait, so its frames hold it. They may also hold the application's other
// requests, from earlier calls, and those only add to the candidates.
func (w *waiter) awaitOwnRequests() {
	candidates := filter(w.heldRequests(), w.couldHaveMade)
	if w.facts.Buffer.Present() {
		candidates = w.narrowToOne(candidates)
	}
	// Without any, the call has yet to make its request, or that is complete.
	w.awaitOneOf(candidates)
	if len(candidates) != 1 {
		return
	}
	if op := candidates[0].op; op != nil && op.Kind == mpi.Send {
		op.Mode = sendMode(w.facts.Mode)
	}
}

func (w *waiter) couldHaveMade(req *request) bool {
	directionFits := req.kind == ReceiveRequest && w.facts.Receives || req.kind == SendRequest && w.facts.Sends
	communicatorFits := w.comm == nil || req.op == nil || req.op.comm == w.comm
	return directionFits && communicatorFits && mayBeUsers(req)
}

// narrowToOne is for a call that makes one request. It prefers those with the call's buffer, then those in a register.
func (w *waiter) narrowToOne(candidates []*request) []*request {
	if buffer, known := w.pointerArgument(w.facts.Buffer); known {
		// The device keeps the application's own address, so a request with another is not this call's.
		candidates = filter(candidates, func(req *request) bool {
			return req.op == nil || req.op.Buffer == 0 || req.op.Buffer == buffer || w.facts.Sends
		})
		candidates = prefer(candidates, func(req *request) bool {
			return req.op != nil && cmp.Or(req.op.Buffer, req.op.networkBuffer) == buffer
		})
	}
	// The inner frames are those of progress, which passes other requests through its registers.
	for i := range slices.Backward(w.found.Frames) {
		registers := w.savedRegistersOf(i)
		inRegister := filter(candidates, func(req *request) bool { return slices.Contains(registers, req.address) })
		if len(inRegister) > 0 {
			return inRegister
		}
	}
	return candidates
}

func filter(requests []*request, keep func(*request) bool) []*request {
	var kept []*request
	for _, req := range requests {
		if keep(req) {
			kept = append(kept, req)
		}
	}
	return kept
}

// prefer keeps the requests that pass a test, or all if none does.
func prefer(requests []*request, test func(*request) bool) []*request {
	if passed := filter(requests, test); len(passed) > 0 {
		return passed
	}
	return requests
}

func sendMode(mode calls.SendMode) mpi.Mode {
	switch mode {
	case calls.Synchronous:
		return mpi.Synchronous
	case calls.Ready:
		return mpi.Ready
	default:
		return mpi.Standard
	}
}

// awaitProbe makes up the entry that a probe does not have, from its arguments.
//
// Evidence: the call returns only with a message. An argument that is lost may be anything.
func (w *waiter) awaitProbe() {
	e := envelope{comm: w.comm, peer: mpi.Unknown, tag: mpi.Unknown}
	if !e.isListed() {
		return
	}
	abi := w.release.abi
	if source, known := w.intArgument(w.facts.Source); known && (source == abi.anySource() || w.isPeer(source)) {
		e.peer = abi.peer(source)
	}
	if tag, known := w.intArgument(w.facts.Tag); known && (tag == abi.anyTag() || tag >= 0) {
		e.tag = abi.tag(tag)
	}
	op := newOperation(mpi.Probe, e)
	op.Inferred = true
	// The call's place on its stack is an address that no request has.
	op.Request = w.found.Frames[len(w.found.Frames)-1].CFA
	set := w.requests()
	set.operations = append(set.operations, op)
	w.awaits.add(op.Request)
}

// awaitOwnSchedule is for a call that MPICH makes of its nonblocking form and a wait.
//
// Evidence: its request is among the pending schedules of its communicator. The frames cannot tell which, as progress
// visits them all.
func (w *waiter) awaitOwnSchedule() {
	w.awaitOneOf(filter(w.requests().collectives, func(req *request) bool {
		on := req.schedule.comm
		return w.comm == nil || on == nil || on.owner == nil || on.owner == w.comm
	}))
}

// firstScheduleTag is below the tags of nonblocking collectives, and above those of blocking ones.
const firstScheduleTag = 256

// awaitSteps is for a collective, or any other call that communicates inside. A collective in shared memory has
// no requests.
//
// Evidence: a request of the library's own that belongs to no schedule has been made by a call that is still under
// way. It is this call's if it is on its communicator, or in its frames.
func (w *waiter) awaitSteps() {
	isOnCommunicator := func(req *request) bool {
		isTransfer := !req.isStep && req.op != nil && req.op.Kind != mpi.Message
		return isTransfer && (w.comm == nil || req.op.comm == w.comm)
	}
	held := filter(w.heldRequests(), isOnCommunicator)
	for _, req := range held {
		// A send through shared memory does not say whose it is. Its message does, and has the last word.
		if req.op.Kind == mpi.Send && req.op.Tag == mpi.Unknown {
			req.op.Internal = true
		}
	}
	if w.comm == nil {
		w.awaitOneOf(filter(held, func(req *request) bool { return req.op.Internal }))
		return
	}
	w.awaitOneOf(filter(w.requests().list, func(req *request) bool {
		// MPI_Comm_create_group has a high tag of its own, and other threads may make it on the same communicator.
		return isOnCommunicator(req) && req.op.Internal && (req.op.stepTag < firstScheduleTag || isAmong(held, req))
	}))
}
