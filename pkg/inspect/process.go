package inspect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/inferred"
	"github.com/rankscope/rankscope/internal/reader/mpi/polling"
	"github.com/rankscope/rankscope/internal/syscalls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Read reads a target once, with the default options. See [Process.Read].
func Read(ctx context.Context, t target.Target, read func(*View) error) (err error) {
	in := New(Options{})
	defer func() { err = errors.Join(err, in.Close()) }()
	process, err := in.Open(t)
	if err != nil {
		return err
	}
	return process.Read(ctx, read)
}

// Process is a target whose runtimes have been found. It holds nothing that must be closed.
type Process struct {
	inspector *Inspector
	image     *image.Image
	readers   readers
	// generation is the target's when its modules were listed.
	generation int

	// unwound says that stacks and stackErr are those of the present stop.
	unwound  bool
	stacks   []stack.Trace
	stackErr error

	// places are what the variables of launchers say. It is nil until the first sample.
	places *[]launchenv.Place
	// known is what the finder of the process says.
	known Identity
	// cancelled says that a reader may have kept the errors of a cancelled Read.
	cancelled bool
	// mpiWasStarting says that MPI was not initialized at the last sample.
	mpiWasStarting bool
	// polls is nil until a thread of a process with MPI has been read.
	polls *polling.Finder
	// inferences is nil until the arguments of a call are needed.
	inferences *inferred.Finder
	// helperThreads are the runtimes' own threads that samples have seen.
	helperThreads []int
	wakeups       wakeups
	// systemCalls are those of the last sample, until their objects have been looked up.
	systemCalls   []*syscalls.Call
	caughtHistory caughtHistory
	// wantsOnlyStacks says that the next sample may leave out the queues.
	wantsOnlyStacks bool
	// lastInfo is what the last whole sample has found of a running MPI library, or nil.
	lastInfo   *mpi.Info
	loadReadAt time.Time
}

// Open finds the runtimes in a target, without stopping it.
func (in *Inspector) Open(t target.Target) (*Process, error) {
	return in.open(t, false)
}

// open with onlyStacks lets the readers skip their layouts. That needs a process whose rank is known already.
func (in *Inspector) open(t target.Target, onlyStacks bool) (*Process, error) {
	p := &Process{inspector: in}
	if err := p.open(t, onlyStacks); err != nil {
		return nil, err
	}
	return p, nil
}

// open forgets all that p knew.
func (p *Process) open(t target.Target, onlyStacks bool) error {
	in := p.inspector
	img, err := image.New(t, &in.files)
	if err != nil {
		return err
	}
	*p = Process{inspector: in, image: img, generation: generationOf(t)}
	p.readers = openReaders(reader.Process{Image: img, Layouts: &in.layouts, Traces: p.traces, OnlyStacks: onlyStacks})
	// A reader may have asked for the stacks while the process was running.
	p.unwound = false
	return nil
}

// Read calls read with a view of the process as it is now, and returns its error.
// A [target.Stopper] is stopped for that time; any other target must stand still.
// Libraries that were loaded since the last call are found.
//
// Once ctx ends, the view gives only ctx's error, and so does Read.
func (p *Process) Read(ctx context.Context, read func(*View) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if stopper, ok := p.image.Target.(target.Stopper); ok {
		return stopper.WhileStopped(ctx, func() error { return p.readStopped(ctx, read) })
	}
	return p.readStopped(ctx, read)
}

func (p *Process) readStopped(ctx context.Context, read func(*View) error) error {
	if p.cancelled || p.image.Outdated() {
		if err := p.open(p.image.Target, false); err != nil {
			return err
		}
	}
	p.refresh()
	lifetime, endView := context.WithCancelCause(ctx)
	defer endView(ErrViewEnded)
	stopWatching := p.image.CancelReadsWith(lifetime)
	defer stopWatching()

	err := read(&View{process: p, lifetime: lifetime})
	p.cancelled = ctx.Err() != nil
	if p.cancelled {
		return ctx.Err()
	}
	return err
}

// refresh drops what was read, because the process has run since.
func (p *Process) refresh() {
	p.image.DropCache()
	p.unwound = false
	p.stacks = nil
	p.systemCalls = nil
	for _, reader := range p.readers.all() {
		reader.Refresh()
	}
}

// traces unwinds the threads, once for each stop.
func (p *Process) traces() ([]stack.Trace, error) {
	if !p.unwound {
		p.unwound = true
		p.stacks, p.stackErr = p.inspector.unwinder.All(p.image)
	}
	return p.stacks, p.stackErr
}

// traceOf finds a thread among those that have been unwound. It may give nil.
func (p *Process) traceOf(thread int) *stack.Trace {
	for i := range p.stacks {
		if p.stacks[i].Thread.ID == thread {
			return &p.stacks[i]
		}
	}
	return nil
}

// endsInUnknownCode reports whether a stack does, as when the process has loaded a library since it was opened.
func (p *Process) endsInUnknownCode() bool {
	return slices.ContainsFunc(p.stacks, func(trace stack.Trace) bool {
		return len(trace.Frames) > 0 && trace.Frames[len(trace.Frames)-1].Module == nil
	})
}
