// Package inspect is the front door: it finds the runtimes in a target, and
// takes snapshots of whole jobs.
//
// [Read] reads one process once. A debugger that reads at every stop keeps an
// [Inspector], and a [Process] for each target. [Inspector.Capture] reads a job
// for package diagnose. One reading of a process is a sample, and one sample of
// each process of a job is a pass.
//
// # Concurrency
//
// An Inspector is safe for concurrent use, and may hold processes with different
// runtimes at once. A Process, and all that comes from it, is for one goroutine at
// a time. So a target never sees concurrent calls. Unless it is a [target.Stopper],
// Open and Read call it only on their caller's goroutine.
package inspect

import (
	"sync"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
)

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
	// Sysfs stands for /sys. If it is not empty, each pass over a live job reads the fabric's counters there.
	Sysfs string
	// NoChildren keeps a capture from reading the descendants that threads wait for.
	NoChildren bool
	// Usage adds each process's [snapshot.Usage], for a [diagnose.Tally]. It is only for live processes of this node.
	Usage bool
	// Load adds each process's [snapshot.ProcessLoad] to about two passes a second. It too is only for live
	// processes of this node.
	Load bool
	// OnlyStacks lets a pass leave out the queues of MPI, and all else that only a verdict needs. A process is then
	// held for a shorter time.
	OnlyStacks bool
	// Print, if not nil, is read in each process for its [snapshot.Variables]. Locals adds all the variables of the
	// program's own frames. Both are the user's data, and need lines.
	Print  *Question
	Locals bool
}

// Lines selects the frames for which debug information is read.
type Lines int

// The choices of frames. A runtime's debug information can take longer to load
// than all the rest of a pass.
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
	layouts  resolve.Sources
	namer    codeNamer
	sysfs    string

	noChildren bool
	readsUsage bool
	readsLoad  bool
	onlyStacks bool

	question    *Question
	readsLocals bool
	// rehearsed has the [codeAddress] of each function whose debug information is loaded.
	rehearsed sync.Map
	rehearsal rehearsal
}

// New returns an Inspector, which must be closed.
func New(options Options) *Inspector {
	return &Inspector{
		layouts: resolve.Sources{
			Given:     options.Layouts,
			Store:     resolve.Store(options.LayoutStore),
			NoBuiltIn: options.NoBuiltInLayouts,
		},
		namer: codeNamer{lines: options.Lines},
		sysfs: options.Sysfs,

		noChildren: options.NoChildren,
		readsUsage: options.Usage,
		readsLoad:  options.Load,
		onlyStacks: options.OnlyStacks,

		question:    options.Print,
		readsLocals: options.Locals,
	}
}

// Close releases the libraries that were opened. It ends the use of every [Process], but closes no target.
func (in *Inspector) Close() error {
	return in.files.Close()
}
