// Package inspect is the front door: it finds the runtimes in a target, and
// takes snapshots of whole jobs.
package inspect

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/image"
	"github.com/rankscope/rankscope/internal/launch"
	"github.com/rankscope/rankscope/internal/layoutsource"
	"github.com/rankscope/rankscope/internal/runtime"
	"github.com/rankscope/rankscope/internal/stack"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrNoMPI is the error for a process that has loaded no MPI library.
var ErrNoMPI = errors.New("the process has no MPI library")

// Options configures an [Inspector]. The zero value suits most uses.
type Options struct {
	// Layouts are tried before any other source.
	Layouts []layout.Table
	// LayoutStore is a folder of layouts saved for exact builds.
	LayoutStore string
	// NoBuiltInLayouts leaves out the tables that come with rankscope.
	NoBuiltInLayouts bool
	// Lines says which frames get a file and a line.
	Lines Lines
}

// Lines selects the frames for which debug information is read.
type Lines int

// The choices of frames. A runtime's debug information can take longer to load
// than all the rest of a look.
const (
	ApplicationLines Lines = iota
	AllLines
	NoLines
)

// Inspector reads processes, parsing each library once for all of them. It is
// safe for concurrent use.
type Inspector struct {
	files    image.Files
	unwinder stack.Unwinder
	layouts  layoutsource.Sources
	names    frameNamer
}

// New returns an Inspector, which must be closed.
func New(options Options) *Inspector {
	return &Inspector{
		layouts: layoutsource.Sources{Given: options.Layouts, Store: layoutsource.Store(options.LayoutStore), NoBuiltIn: options.NoBuiltInLayouts},
		names:   frameNamer{lines: options.Lines},
	}
}

// Close releases the libraries that were opened.
func (in *Inspector) Close() error { return in.files.Close() }

// Process is a target whose runtimes have been found. It is not safe for concurrent use.
type Process struct {
	inspector *Inspector
	image     *image.Image
	mpi       runtime.MPI
	openMP    []runtime.OpenMP
	// place is read once. Its Rank is -1 if no launcher started the process.
	place *launch.Place

	unwound  bool
	stacks   []stack.Trace
	stackErr error
}

// Open finds the runtimes in a target. It may be running: Open reads only what
// does not change. Call [Process.Refresh] once it is stopped.
func (in *Inspector) Open(t target.Target) (*Process, error) {
	img, err := image.New(t, &in.files)
	if err != nil {
		return nil, err
	}
	p := &Process{inspector: in, image: img}
	process := runtime.Process{Image: img, Layouts: &in.layouts, Traces: p.traces}
	for _, open := range mpiReaders() {
		if reader, ok := open(process); ok {
			p.mpi = reader
			break
		}
	}
	p.openMP, p.unwound = findOpenMP(process), false
	return p, nil
}

func (p *Process) readers() []runtime.Reader {
	var readers []runtime.Reader
	if p.mpi != nil {
		readers = append(readers, p.mpi)
	}
	for _, reader := range p.openMP {
		readers = append(readers, reader)
	}
	return readers
}

// Refresh drops what was read. Call it each time the process has run and is stopped again.
func (p *Process) Refresh() {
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

// MPI returns the process's MPI library, or an error that wraps [ErrNoMPI].
func (p *Process) MPI() (mpi.Library, error) {
	if p.mpi != nil {
		return p.mpi, nil
	}
	if unusable := p.image.Unusable(); len(unusable) > 0 {
		return nil, fmt.Errorf("%w that can be read: %w", ErrNoMPI, unusable[0])
	}
	return nil, ErrNoMPI
}

// Layouts returns the layout of each runtime, with the source of each value.
// The error says which runtimes have none, and which given tables were refused.
func (p *Process) Layouts() ([]layout.Table, error) {
	var tables []layout.Table
	var problems []error
	for _, reader := range p.readers() {
		layouts, err := reader.Layouts()
		for _, resolved := range layouts {
			if problems = append(problems, resolved.Refused...); resolved.Entries().Entries != nil {
				tables = append(tables, resolved.Table())
			}
		}
		problems = append(problems, err)
	}
	return tables, errors.Join(problems...)
}
