package inspect

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/inferred"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// inferWait recovers the arguments of a thread's call, unless the library has shown what that waits for.
func (s *sample) inferWait(trace stack.Trace, state *threadState) {
	call := s.callOf(trace.Thread.ID)
	if call == nil || len(state.call.Frames) == 0 || !s.needsInference(call) {
		return
	}
	if s.inferences == nil {
		library, _ := s.readers.mpi.(mpicall.TestReader)
		s.inferences = inferred.NewFinder(s.image, library)
	}
	var counters []byte
	call.Inferred, counters = s.inferences.Find(&state.call, trace.Frames, s.countOwnThreads() == 1)
	if s.runsHere() {
		call.Inferred.Resident = procfs.PrivateBytes(trace.Thread.ID)
	}
	if len(counters) > 0 {
		hash := fnv.New64a()
		_, _ = hash.Write(binary.LittleEndian.AppendUint64(counters, state.fingerprint))
		state.fingerprint = hash.Sum64()
	}
}

func (s *sample) needsInference(call *mpi.Call) bool {
	facts := calls.Lookup(call.Inner)
	switch {
	case s.onlyStacks:
		return false
	case s.inconsistent:
		// A program that has overwritten the library's lists may have overwritten its own variables too.
		return false
	case facts.Class != calls.Wait && facts.Class != calls.Transfer && !facts.InvolvesOthers():
		return false
	case call.State != mpi.CallUnknown && call.State != mpi.CallWaiting:
		return false
	case slices.ContainsFunc(s.result.MPI.Communicators, lacksReceives), s.hidesProgress():
		return true
	default:
		return call.State == mpi.CallUnknown && call.Arguments == nil
	}
}

func lacksReceives(comm snapshot.Communicator) bool {
	return comm.Receives.State == snapshot.Partial || comm.Receives.State == snapshot.Unsupported
}

// hidesProgress reports whether the queues of a running process cannot tell one long wait from a loop of equal ones,
// as with the layout of another build. The calls then say more.
func (s *sample) hidesProgress() bool {
	state := s.result.MPI
	if s.result.State == snapshot.Frozen || state.Info.Activity != 0 {
		return false
	}
	isCounted := func(comm snapshot.Communicator) bool { return comm.Counted }
	return !slices.ContainsFunc(state.Communicators, isCounted) &&
		slices.ContainsFunc(state.Communicators, mayAwaitUnnumbered)
}

func mayAwaitUnnumbered(comm snapshot.Communicator) bool {
	fits := func(op mpi.Operation) bool { return op.Awaited != mpi.No && !op.Sequence.IsNumber() }
	return slices.ContainsFunc(comm.Receives.Items, fits) || slices.ContainsFunc(comm.Sends.Items, fits)
}

func (s *sample) hasInferredCall() bool {
	return slices.ContainsFunc(s.calls, func(call mpi.Call) bool { return call.Inferred != nil })
}
