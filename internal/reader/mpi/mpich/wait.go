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
		w.awaitOneOf(func(req *request) bool { return req.kind == SendRequest })
	case calls.Init, calls.Finalize:
		return
	default:
		if call.Inner != "" {
			w.awaitSteps()
		}
	}
	if w.awaitedCount() > 0 {
		call.State = mpi.CallWaiting
	}
}

func (w *waiter) awaitedCount() int { return len(w.call.Awaits.Requests) + w.call.Awaits.Others }

// await adds a request, or the one that does its work, unless that is complete.
func (w *waiter) await(req *request) {
	if req.isPersistent() {
		started := w.At(req.address).Pointer(w.layout.Fields.Request.Started)
		req = w.requests().byAddress[started]
	}
	awaits := &w.call.Awaits
	switch {
	case req == nil || !req.pending:
		return
	case req.op != nil:
		// The twins of a wildcard receive have one operation.
		if !slices.Contains(awaits.Requests, req.op.Request) {
			awaits.Requests = append(awaits.Requests, req.op.Request)
		}
	case w.scheduleOf(req) != nil:
		awaits.Requests = append(awaits.Requests, req.address)
	default:
		awaits.Others++
	}
}

// awaitOneOf is for a wait whose request is not known: it is one of those that pass a test.
func (w *waiter) awaitOneOf(isCandidate func(*request) bool) {
	for _, req := range w.requests().list {
		if isCandidate(req) {
			w.await(req)
		}
	}
	w.call.Awaits.Any = w.awaitedCount() > 1
}

// mayBeUsers reports whether the application can have started a request.
func mayBeUsers(req *request) bool {
	return req.op == nil || !req.op.Internal && req.op.Kind != mpi.Message
}

// awaitHandles is for MPI_Wait and its kind. It reads the array that the call was given.
func (w *waiter) awaitHandles() {
	handles, count, found := w.findHandles()
	if !found {
		w.guessHandles()
		return
	}
	w.call.Awaits.Any = w.facts.AnyOf
	for i := range count {
		handle := Handle(handles.Uint32Element(i))
		req := w.requests().byHandle[handle]
		// A send that needed no request has a built-in one. A persistent one that is not pending is inactive.
		isComplete := handle.isBuiltin() || req != nil && req.kind < persistentSendRequest && !req.pending
		if w.facts.AnyOf && isComplete {
			w.call.Awaits = mpi.Awaited{}
			break
		}
		if req != nil {
			w.await(req)
		}
	}
	if w.awaitedCount() == 0 {
		w.call.State = mpi.CallBusy
	}
}

// guessHandles is for a call whose arguments are lost. The library holds the request of MPI_Wait in its frames.
func (w *waiter) guessHandles() {
	if !w.facts.RequestCount.Present() {
		if held := w.heldRequests(); len(held) > 0 {
			w.awaitOneOf(func(req *request) bool { return held[req] && mayBeUsers(req) })
			return
		}
	}
	w.awaitOneOf(mayBeUsers)
}

// awaitOwnRequests finds the request that a blocking send or receive has made for itself.
func (w *waiter) awaitOwnRequests() {
	held := w.heldRequests()
	candidates := filter(w.requests().list, func(req *request) bool { return held[req] && w.couldHaveMade(req) })
	if len(candidates) == 0 {
		// The call has yet to make its request, or that is complete.
		return
	}
	if w.facts.Buffer.Present() {
		candidates = w.narrowToOne(candidates)
	}
	w.awaitOneOf(func(req *request) bool { return slices.Contains(candidates, req) })
	if op := candidates[0].op; len(candidates) == 1 && op != nil && op.Kind == mpi.Send {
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
		candidates = prefer(candidates, func(req *request) bool {
			return req.op != nil && cmp.Or(req.op.Buffer, req.op.networkBuffer) == buffer
		})
	}
	registers := w.savedRegisters()
	return prefer(candidates, func(req *request) bool { return slices.Contains(registers, req.address) })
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
func (w *waiter) awaitProbe() {
	e := envelope{comm: w.comm, peer: mpi.Unknown, tag: mpi.Unknown}
	if !e.isListed() {
		return
	}
	if source, known := w.intArgument(w.facts.Source); known && (source == AnySource || w.isPeer(source)) {
		e.peer = WildcardOr(source, AnySource)
	}
	if tag, known := w.intArgument(w.facts.Tag); known && tag >= AnyTag {
		e.tag = WildcardOr(tag, AnyTag)
	}
	op := newOperation(mpi.Probe, e)
	op.Inferred = true
	// The call's place on its stack is an address that no request has.
	op.Request = w.found.Frames[len(w.found.Frames)-1].CFA
	set := w.requests()
	set.operations = append(set.operations, op)
	w.call.Awaits.Requests = []target.Address{op.Request}
}

// awaitSteps is for a collective, or any other call that communicates inside. It takes the library's
// own requests, other than those of nonblocking collectives. A collective in shared memory has none.
func (w *waiter) awaitSteps() {
	held := w.heldRequests()
	isOnCommunicator := func(req *request) bool {
		return req.op != nil && req.op.Kind != mpi.Message && (w.comm == nil || req.op.comm == w.comm)
	}
	for req := range held {
		// A send through shared memory does not say whose it is.
		if isOnCommunicator(req) && req.op.Kind == mpi.Send && req.op.Tag == mpi.Unknown {
			req.op.Internal = true
		}
	}
	w.awaitOneOf(func(req *request) bool {
		isBlockingStep := isOnCommunicator(req) && req.op.Internal && req.op.stepTag < firstScheduleTag
		return isBlockingStep && (w.comm != nil || held[req])
	})
}
