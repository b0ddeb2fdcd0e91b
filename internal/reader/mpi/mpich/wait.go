package mpich

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// firstScheduleTag is below the tags of nonblocking collectives, and above those of blocking ones.
const firstScheduleTag = 256

func (r *library) Calls() iter.Seq2[mpi.Call, error] { return r.readCalls().All() }

func (r *library) readCalls() *mpicall.Set {
	if r.calls != nil {
		return r.calls
	}
	r.calls = mpicall.Read(r.Image, r.Traces, r.judge)
	set := r.readRequests()
	awaited := map[target.Address]bool{}
	for _, call := range r.calls.List {
		for _, address := range call.Awaits.Requests {
			awaited[address] = !call.Awaits.Any || len(call.Awaits.Requests) == 1 || strings.HasPrefix(call.Inner, "MPI_Wait")
		}
	}
	for _, op := range set.operations {
		// Nothing in a request says that a call waits for it.
		if certain, ok := awaited[op.Request]; certain {
			op.Awaited = mpi.Inferred
		} else if op.Kind == mpi.Message || !ok && r.calls.Certain && !op.Internal {
			op.Awaited = mpi.No
		}
	}
	return r.calls
}

// waiter is a thread inside a call.
type waiter struct {
	*mpi.Call
	found  mpicall.Call
	frames []stack.Frame
}

func (r *library) judge(call *mpi.Call, found mpicall.Call, trace stack.Trace) {
	if r.fields == nil || !r.active() || r.readRequests().err != nil {
		return
	}
	w := waiter{call, found, trace.Frames}
	comm := r.argumentCommunicator(w)
	switch name := strings.TrimSuffix(strings.TrimPrefix(call.Inner, "MPI_"), "_c"); name {
	case "Wait", "Waitall", "Waitany", "Waitsome":
		r.awaitHandles(w, name)
	case "Recv", "Mrecv", "Send", "Ssend", "Rsend", "Sendrecv", "Sendrecv_replace":
		r.awaitOwn(w, name, comm)
	case "Probe", "Mprobe":
		r.awaitProbe(w, comm)
	case "Buffer_detach":
		r.awaitAny(w, func(req *request) bool { return req.kind == kindSend })
	case "Finalize", "Init", "Init_thread", "":
	default:
		r.awaitSteps(w, comm)
	}
	if len(call.Awaits.Requests)+call.Awaits.Others > 0 {
		call.State = mpi.CallWaiting
	}
}

// argumentCommunicator recovers the communicator that a call was given: from its
// argument, or as the only one that the library's frames hold.
func (r *library) argumentCommunicator(w waiter) *communicator {
	signature, ok := mpicall.SignatureOf(w.Inner)
	collective := ok && signature.Handle == mpicall.Communicator
	if !collective {
		if signature, ok = mpicall.TransferSignature(w.Inner); !ok {
			return nil
		}
	}
	table := r.communicators()
	handle, _ := w.found.Integer(&r.flows, w.frames, signature.At)
	comm := table.byHandle[uint32(handle)]
	if comm == nil {
		held := map[*communicator]bool{}
		for word := range r.registerWords(w) {
			if c := table.byAddress[target.Address(word)]; c != nil && c.owner != nil {
				held[c.owner] = true
			}
		}
		if len(held) == 1 {
			comm = slices.Collect(maps.Keys(held))[0]
		}
	}
	if comm != nil && collective {
		w.Arguments = &mpi.Arguments{Communicator: comm.ID, Root: mpi.Unknown}
		if root, ok := w.found.Integer(&r.flows, w.frames, max(signature.Root, 0)); ok && signature.Root >= 0 && root >= 0 && int(root) < comm.Peers().Size() {
			w.Arguments.Root = mpi.Value(root)
		}
	}
	return comm
}

func (r *library) registerWords(w waiter) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range w.found.Frames {
			for register := range amd64.RegisterCount {
				if value, known := w.frames[i].Registers.Get(register); known && register.CalleeSaved() && !yield(value) {
					return
				}
			}
		}
	}
}

// await adds a request, or what stands behind it, unless it is complete.
func (r *library) await(awaits *mpi.Awaited, req *request) {
	f, set := r.fields, r.readRequests()
	if req.kind == kindPersistentSend || req.kind == kindPersistentReceive {
		if req = set.byAddress[r.at(req.address).Pointer(f.Request.Started)]; req == nil {
			return
		}
	}
	switch {
	case !req.pending:
	case req.op != nil:
		if !slices.Contains(awaits.Requests, req.op.Request) {
			awaits.Requests = append(awaits.Requests, req.op.Request)
		}
	case r.schedule(req) != nil:
		awaits.Requests = append(awaits.Requests, req.address)
	default:
		awaits.Others++
	}
}

// awaitAny is for a wait whose request is not known: it is one of those that pass a test.
func (r *library) awaitAny(w waiter, test func(*request) bool) {
	for _, req := range r.readRequests().list {
		if test(req) {
			r.await(&w.Awaits, req)
		}
	}
	w.Awaits.Any = len(w.Awaits.Requests)+w.Awaits.Others > 1
}

func isUsers(req *request) bool {
	return req.op == nil || !req.op.Internal && req.op.Kind != mpi.Message
}

// awaitHandles reads the array that the call was given.
func (r *library) awaitHandles(w waiter, name string) {
	set, count, place, counted := r.readRequests(), int32(1), 0, true
	if name != "Wait" {
		count, counted = w.found.Integer(&r.flows, w.frames, 0)
		place = 1
	}
	array, ok := w.found.Argument(&r.flows, w.frames, place, stack.Pointer)
	if !ok || !counted || count < 0 || count > maxItems {
		if held := r.heldRequests(w); name == "Wait" && len(held) > 0 {
			r.awaitAny(w, func(req *request) bool { return held[req] && isUsers(req) })
		} else {
			r.awaitAny(w, isUsers)
		}
		return
	}
	w.Awaits.Any = name == "Waitany" || name == "Waitsome"
	for i, handles := 0, r.at(target.Address(array)); i < int(count); i++ {
		handle, before := uint32(int32At(handles, i)), len(w.Awaits.Requests)+w.Awaits.Others
		req := set.byHandle[handle]
		if req != nil {
			r.await(&w.Awaits, req)
		}
		// One that is complete ends a wait for any. A send that needed no request has a built-in one.
		complete := handle>>30 == builtinHandle || req != nil && req.kind < kindPersistentSend && !req.pending
		if w.Awaits.Any && complete && len(w.Awaits.Requests)+w.Awaits.Others == before {
			w.Awaits, w.State = mpi.Awaited{}, mpi.CallBusy
			return
		}
	}
	if len(w.Awaits.Requests)+w.Awaits.Others == 0 {
		w.State = mpi.CallBusy
	}
}

// heldRequests finds the pending requests that the library's frames point at. Some may be left from earlier calls.
func (r *library) heldRequests(w waiter) map[*request]bool {
	set, held := r.readRequests(), map[*request]bool{}
	for i := range w.found.Frames {
		for word := range w.frames[i].Words(r.Image) {
			if req := set.byAddress[word]; req != nil && req.pending {
				held[req] = true
			}
		}
	}
	return held
}

// awaitOwn finds the request that a blocking call has made for itself.
func (r *library) awaitOwn(w waiter, name string, comm *communicator) {
	receives, sends := strings.Contains(strings.ToLower(name), "recv"), strings.Contains(strings.ToLower(name), "send")
	fits := func(req *request) bool {
		return req.pending && isUsers(req) && (req.kind == kindReceive && receives || req.kind == kindSend && sends) && (comm == nil || req.op == nil || req.op.comm == comm)
	}
	candidates := slices.DeleteFunc(slices.Clone(r.readRequests().list), func(req *request) bool { return !fits(req) })
	narrow := func(test func(*request) bool) {
		if kept := slices.DeleteFunc(slices.Clone(candidates), func(req *request) bool { return !test(req) }); len(kept) > 0 {
			candidates = kept
		}
	}
	held := r.heldRequests(w)
	if !slices.ContainsFunc(candidates, func(req *request) bool { return held[req] }) {
		// The call has yet to make its request, or that is complete.
		return
	}
	narrow(func(req *request) bool { return held[req] })
	if receives != sends {
		buffer, ok := w.found.Argument(&r.flows, w.frames, 0, stack.Pointer)
		narrow(func(req *request) bool {
			return ok && req.op != nil && cmp.Or(req.op.Buffer, req.op.networkBuffer) == target.Address(buffer)
		})
		inRegister := map[uint64]bool{}
		for word := range r.registerWords(w) {
			inRegister[word] = true
		}
		narrow(func(req *request) bool { return inRegister[uint64(req.address)] })
	}
	r.awaitAny(w, func(req *request) bool { return slices.Contains(candidates, req) })
	if op := candidates[0].op; len(candidates) == 1 && op != nil && op.Kind == mpi.Send {
		op.Mode = map[string]mpi.Mode{"Ssend": mpi.Synchronous, "Rsend": mpi.Ready}[name]
		if op.Mode == 0 {
			op.Mode = mpi.Standard
		}
	}
}

// awaitProbe makes up the entry that a probe does not have.
func (r *library) awaitProbe(w waiter, comm *communicator) {
	peer, tag := mpi.Unknown, mpi.Unknown
	if source, ok := w.found.Integer(&r.flows, w.frames, 0); ok && comm != nil && (source == anySource || source >= 0 && int(source) < comm.Peers().Size()) {
		peer = wildcardOr(source, anySource)
	}
	if number, ok := w.found.Integer(&r.flows, w.frames, 1); ok && number >= anyTag {
		tag = wildcardOr(number, anyTag)
	}
	if op := r.newOperation(mpi.Probe, comm, 0, peer, tag); op != nil {
		op.Request, op.Inferred = w.frames[len(w.found.Frames)-1].CFA, true
		r.requests.operations, w.Awaits.Requests = append(r.requests.operations, op), []target.Address{op.Request}
	}
}

// awaitSteps takes the library's own requests, other than those of nonblocking collectives. A
// collective in shared memory has none.
func (r *library) awaitSteps(w waiter, comm *communicator) {
	held := r.heldRequests(w)
	r.awaitAny(w, func(req *request) bool {
		if req.op == nil || req.op.Kind == mpi.Message || comm != nil && req.op.comm != comm {
			return false
		}
		// A send through shared memory does not say whose it is.
		if req.op.Kind == mpi.Send && req.op.Tag == mpi.Unknown && held[req] {
			req.op.Internal = true
		}
		return req.op.Internal && req.op.step < firstScheduleTag && (comm != nil || held[req])
	})
}

// schedule describes a nonblocking collective, or gives nil. Its steps are known by their tag, if it is the only one under way.
func (r *library) schedule(req *request) *scheduled {
	if !req.pending || int64(req.kind) != r.fields.CollectiveKind.Value {
		return nil
	}
	s := &scheduled{Collective: mpi.Collective{Request: req.address}, comm: r.communicators().byAddress[r.at(req.address).Pointer(r.fields.Request.Communicator)]}
	given, tags := s.comm, map[int32]bool{}
	for _, op := range r.readRequests().operations {
		if op.Internal && op.Kind != mpi.Message && op.step >= firstScheduleTag && (given == nil || op.comm == given.owner) {
			s.Awaits.Requests, s.Instance, s.comm, tags[op.step] = append(s.Awaits.Requests, op.Request), int64(op.step), op.comm, true
		}
	}
	if s.Awaits.Any = len(tags) > 1; len(tags) == 0 {
		return nil
	}
	return s
}

type scheduled struct {
	mpi.Collective
	comm *communicator
}

func (r *library) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return reader.Yield(func() (list []mpi.Collective, err error) {
		for _, req := range r.readRequests().list {
			if s := r.schedule(req); s != nil && s.comm.Address == comm.Address {
				list = append(list, s.Collective)
			}
		}
		return list, nil
	})
}
