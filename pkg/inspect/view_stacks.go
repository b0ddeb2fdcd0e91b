package inspect

import (
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ThreadStack is the stack of one thread.
type ThreadStack struct {
	// Thread is the operating system's id.
	Thread int
	Stack  snapshot.Stack
}

// Stacks gives each thread's frames, the main thread first. The target must implement [target.Threads].
// [Options.Lines] says which frames get a file and a line.
func (v *View) Stacks() iter.Seq2[ThreadStack, error] {
	return during(v, reader.Yield(v.process.describeStacks))
}

func (p *Process) describeStacks() ([]ThreadStack, error) {
	traces, err := p.traces()
	if err == nil && len(p.image.Modules()) == 0 {
		err = p.image.WhyNoModules()
	}
	// Only OpenMP's reader knows where a tail call has entered the runtime.
	s := &sample{Process: p, openMP: p.readers.readOpenMP()}
	stacks := make([]ThreadStack, len(traces))
	for i, trace := range traces {
		state := &threadState{script: p.readers.interpreter.Script(trace)}
		state.call, state.inMPI = mpicall.Find(p.image, trace)
		stacks[i] = ThreadStack{Thread: trace.Thread.ID, Stack: s.describeStack(trace, state)}
	}
	return stacks, err
}
