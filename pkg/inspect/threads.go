package inspect

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/spin"
	"github.com/rankscope/rankscope/internal/syscalls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// threadState is what must be read of a thread, beyond its frames, while it stands still.
type threadState struct {
	// call means something only if inMPI.
	call  mpicall.Call
	inMPI bool
	// callout is nil unless the call runs other code.
	callout     *callout
	helper      bool
	script      script
	wait        *snapshot.Wait
	fingerprint uint64
	poll        *mpi.Poll
	system      *syscalls.Call
	// spin is nil unless the wait is one.
	spin *spin.Spin
	// caught is nil unless the thread is in a handler for a fatal signal.
	caught *caught
	// distributed is nil outside torch.distributed.
	distributed *snapshot.DistributedCall
}

func (s *sample) readThreads() {
	s.threads = make([]threadState, len(s.stacks))
	for i, trace := range s.stacks {
		state := &s.threads[i]
		state.call, state.inMPI = mpicall.Find(s.image, trace)
		state.helper = !state.inMPI && mpicall.IsHelper(s.image, trace)
		state.callout = s.readCallout(trace, state)
		state.system = s.readSystemCall(trace, state)
		state.caught = s.readCaught(&s.stacks[i])
		state.script = s.readers.interpreter.Script(trace)
		state.poll = s.readPoll(trace, state)
		if framesOfMPI := len(state.call.Frames); framesOfMPI > 0 {
			state.fingerprint = s.fingerprint(trace.Frames[framesOfMPI:])
		} else {
			state.wait = s.readWait(trace)
		}
	}
	for i, trace := range s.stacks {
		s.inferWait(trace, &s.threads[i])
	}
	s.readPython()
	s.countWakeups()
	s.readDistributed()
}

func (s *sample) variableName(address target.Address) string {
	symbol, found := s.image.SymbolAt(address)
	if !found {
		return ""
	}
	return naming.Variable(symbol, address)
}

// fingerprint hashes what the callers of a library hold. A loop's counter is usually among it.
func (s *sample) fingerprint(callers []stack.Frame) uint64 {
	const mostStackBytes = 8 << 10
	if len(callers) == 0 {
		return 0
	}
	innermost := &callers[0]
	outermost := &callers[len(callers)-1]

	// The registers that the innermost caller has left belong to all of them.
	var content []byte
	for value := range innermost.Registers.Values() {
		content = binary.LittleEndian.AppendUint64(content, value)
	}
	stackBytes := make([]byte, min(outermost.SP-innermost.SP, mostStackBytes))
	if s.image.ReadMemory(stackBytes, innermost.SP) == nil {
		content = append(content, stackBytes...)
	}
	hash := fnv.New64a()
	_, _ = hash.Write(content)
	return hash.Sum64()
}

// addThreads names the frames of each thread.
func (s *sample) addThreads() {
	for i, trace := range s.stacks {
		state := &s.threads[i]
		thread := snapshot.Thread{
			ID:          trace.Thread.ID,
			Activity:    trace.Thread.Activity,
			CPUTime:     trace.Thread.CPUTime,
			Stack:       s.builder.Stack(s.describeStack(trace, state)),
			Helper:      state.helper,
			Call:        s.callOf(trace.Thread.ID),
			Distributed: state.distributed,
			Wait:        state.wait,
			Wakeups:     s.wakeups.byThread[trace.Thread.ID].count,
			Poll:        state.poll,
			Fingerprint: state.fingerprint,
			Callout:     s.describeCallout(state.callout),
			System:      s.keepSystemCall(state.system),
		}
		thread.LacksRegisters = lacksRegisters(trace)
		s.result.Threads = append(s.result.Threads, thread)

		isMain := i == 0
		if thread.Helper && !isMain && !slices.Contains(s.helperThreads, thread.ID) {
			s.helperThreads = append(s.helperThreads, thread.ID)
		}
	}
}

func (s *sample) callOf(thread int) *mpi.Call {
	for i := range s.calls {
		if s.calls[i].Thread == thread {
			return &s.calls[i]
		}
	}
	return nil
}
