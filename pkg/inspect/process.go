package inspect

import (
	"context"
	"errors"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// Read looks once at a target, with the default options. See [Process.Read].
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
	mpi       reader.MPI
	openMP    []reader.OpenMP
	// place is read once. Its Rank is -1 if no launcher started the process.
	place *launchenv.Place
	// abandoned says that a reader may have kept the errors of a cancelled look.
	abandoned bool
	// starting says that MPI was not initialized at the last look.
	starting bool
	// helpers are the runtimes' own threads that have been seen.
	helpers []int

	unwound  bool
	stacks   []stack.Trace
	stackErr error
}

// Open finds the runtimes in a target, without stopping it.
func (in *Inspector) Open(t target.Target) (*Process, error) {
	p := &Process{inspector: in}
	if err := p.open(t); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) open(t target.Target) error {
	img, err := image.New(t, &p.inspector.files)
	if err != nil {
		return err
	}
	*p = Process{inspector: p.inspector, image: img}
	process := reader.Process{Image: img, Layouts: &p.inspector.layouts, Traces: p.traces}
	for _, open := range mpiReaders() {
		if reader, ok := open(process); ok {
			p.mpi = reader
			break
		}
	}
	p.openMP, p.unwound = findOpenMP(process), false
	return nil
}

// Read calls read with a view of the process as it is now, and returns its error.
// A [target.Stopper] is stopped for that time; any other target must stand still.
// Libraries that were loaded since the last look are found.
//
// Once ctx ends, the view gives only ctx's error, and so does Read.
func (p *Process) Read(ctx context.Context, read func(*View) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	look := func() error {
		if p.abandoned || p.image.Outdated() {
			if err := p.open(p.image.Target); err != nil {
				return err
			}
		}
		p.refresh()
		lifetime, end := context.WithCancelCause(ctx)
		defer end(ErrViewEnded)
		defer p.image.AbandonWith(lifetime)()
		err := read(&View{p, lifetime})
		if p.abandoned = ctx.Err() != nil; p.abandoned {
			return ctx.Err()
		}
		return err
	}
	if stopper, ok := p.image.Target.(target.Stopper); ok {
		return stopper.WhileStopped(ctx, look)
	}
	return look()
}

func (p *Process) readers() []reader.Reader {
	var readers []reader.Reader
	if p.mpi != nil {
		readers = append(readers, p.mpi)
	}
	for _, reader := range p.openMP {
		readers = append(readers, reader)
	}
	return readers
}

// refresh drops what was read, because the process has run since.
func (p *Process) refresh() {
	p.image.Forget()
	p.unwound, p.stacks = false, nil
	for _, reader := range p.readers() {
		reader.Refresh()
	}
}

func (p *Process) traces() ([]stack.Trace, error) {
	if !p.unwound {
		p.unwound = true
		p.stacks, p.stackErr = p.inspector.unwinder.All(p.image)
	}
	return p.stacks, p.stackErr
}
