package inspect

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/pthread"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// threadState is what must be read of a thread, beyond its frames, while it stands still.
type threadState struct {
	call        mpicall.Call
	inMPI       bool
	wait        *snapshot.Wait
	fingerprint uint64
	script      python.Script
}

func (l *look) readThreads() {
	l.threads = make([]threadState, len(l.stacks))
	for i, trace := range l.stacks {
		state := &l.threads[i]
		state.call, state.inMPI = mpicall.Find(l.image, trace)
		state.script = python.Read(l.image, trace)
		if len(state.call.Frames) == 0 {
			state.wait = l.readWait(trace)
		} else {
			state.fingerprint = l.fingerprint(trace.Frames[len(state.call.Frames):])
		}
	}
}

func (l *look) readWait(trace stack.Trace) *snapshot.Wait {
	name := func(address target.Address) string {
		if symbol, ok := l.image.SymbolAt(address); ok {
			return stack.VariableName(symbol, address)
		}
		return ""
	}
	// The runtimes' own locks are held only briefly.
	caller := slices.IndexFunc(trace.Frames, func(f stack.Frame) bool { return !f.InSystemLibrary() })
	if mutex, owner, ok := pthread.Mutex(l.image, trace, l.stacks); ok && (caller < 0 || !mpicall.IsSupport(trace.Frames[caller].Module)) {
		return &snapshot.Wait{Kind: snapshot.Mutex, Object: mutex, Name: name(mutex), Thread: owner}
	}
	if joined, ok := pthread.Join(l.image, trace, l.stacks); ok {
		return &snapshot.Wait{Kind: snapshot.Joining, Thread: joined}
	}
	if caller == 0 && isApplication(&trace.Frames[0]) {
		if variable, ok := pthread.Spin(l.image, trace); ok {
			return &snapshot.Wait{Kind: snapshot.Spinning, Object: variable, Name: name(variable)}
		}
	}
	return nil
}

// fingerprint hashes what the callers of a library hold. A loop's counter is usually among it.
func (l *look) fingerprint(callers []stack.Frame) uint64 {
	const longest = 8 << 10
	if len(callers) == 0 {
		return 0
	}
	// The registers that the innermost caller has left belong to all of them.
	var content []byte
	for register := range amd64.RegisterCount {
		if value, known := callers[0].Registers.Get(register); known {
			content = binary.LittleEndian.AppendUint64(content, value)
		}
	}
	held := make([]byte, min(callers[len(callers)-1].SP-callers[0].SP, longest))
	if l.image.ReadMemory(held, callers[0].SP) == nil {
		content = append(content, held...)
	}
	sum := fnv.New64a()
	_, _ = sum.Write(content)
	return sum.Sum64()
}
