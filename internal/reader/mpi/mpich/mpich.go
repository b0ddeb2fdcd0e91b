// Package mpich reads MPICH 3.4 to 5.0 and its relatives, such as MVAPICH: ch3,
// and ch4 over shared memory and UCX. It needs no symbols and no DWARF.
package mpich

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "mpich"

// tables is written by `make layouts`, which runs `rankscope layout learn`.
//
//go:embed tables
var tables embed.FS

var builtIn = sync.OnceValue(func() (list []layout.Table) {
	names, _ := fs.Glob(tables, "tables/*.json")
	for _, name := range names {
		text, _ := tables.ReadFile(name)
		found, _ := layout.Read(bytes.NewReader(text))
		list = append(list, found...)
	}
	return list
})

type library struct {
	reader.Process
	module *image.Module
	flows  stack.Flows
	release
	roots
	fields    *fields
	resolved  resolve.Resolved
	layoutErr error
	ucx       *ucx.Reader
	workers   []ucx.Worker
	// freeCells are the queues from which this process takes the cells for its messages.
	freeCells []target.Address
	// searched says that workers were looked for while the process stood still.
	searched bool
	// listed is the fingerprint of the communicators when they were last listed.
	listed uint64
	look
}

// look is what holds only while the process stands still.
type look struct {
	table     *communicatorTable
	requests  *requestSet
	calls     *mpicall.Set
	datatypes map[uint32]datatype
}

// Open returns a reader if the process has loaded MPICH.
func Open(process reader.Process) (reader.MPI, bool) {
	r, ok := open(process)
	if ok {
		r.Refresh()
		r.flows.Prepare()
	}
	return r, ok
}

func open(process reader.Process) (*library, bool) {
	for _, name := range []string{"MPII_Version_string", "MPIR_Err_create_code"} {
		if symbol, _ := process.Lookup(name); symbol.Module != nil {
			// The executable may hold a copy of a variable, but not the functions.
			init, _ := process.Lookup("PMPI_Init")
			if init.Module == nil {
				break
			}
			r := &library{Process: process, module: init.Module, flows: stack.Flows{Image: process.Image}}
			r.release = r.readRelease()
			return r, true
		}
	}
	return nil, false
}

func (r *library) at(address target.Address) layout.Cursor { return layout.At(r.Image, address) }

func (r *library) Refresh() {
	r.look = look{}
	// A process that was opened while it ran may have been half-way through MPI_Init.
	if r.fields != nil && (len(r.workers) > 0 || r.ucx == nil || r.searched) {
		return
	}
	traces, _ := r.Traces()
	r.searched = len(traces) > 0 && traces[0].Thread.Registers != nil
	// The world gets its handle, and UCX its worker, during MPI_Init.
	if mpicall.PhaseOf(r.Image, r.Traces) == mpi.Initializing || !r.followLandmarks() && !r.search() {
		r.searched = false
	}
}

func (r *library) resolveLayout() {
	d := resolve.NewBuilder(declarations())
	deriveFixed(d, bindFields(layout.Table{}))
	r.resolved, r.layoutErr = r.Process.Layouts.Resolve(resolve.Need{
		Runtime: Name, Declarations: declarations(), Modules: []*image.Module{r.module}, Derived: d.Entries, NoDWARF: true, BuiltIn: builtIn,
		Check: func(table layout.Table) error {
			candidate := &library{Process: r.Process, module: r.module, release: r.release, roots: r.roots, fields: bindFields(table)}
			return candidate.check()
		},
	})
	if r.fields = nil; r.layoutErr != nil {
		r.layoutErr = fmt.Errorf("%w: no layout is known for this build of %s. Run `rankscope layout learn` with its mpicc and mpiexec", mpi.ErrUnsupported, r.implementation)
		return
	}
	r.fields = bindFields(r.resolved.Entries())
}

// check holds a layout against the library. Most members cannot be tested without
// requests, so the release, the device and every object's size must be the table's.
func (r *library) check() error {
	f := r.fields
	for kind, whole := range map[int32]layout.Field[layout.Embedded]{communicatorKind: f.Communicator.Whole, requestKind: f.Request.Whole, datatypeKind: f.Datatype.Whole} {
		if r.sizes[kind] != whole.Size {
			return fmt.Errorf("%s has %d bytes in the library, not %d", whole.Name, r.sizes[kind], whole.Size)
		}
	}
	if f.Build.Value != r.fingerprint() {
		return errors.New("it is for another release or device")
	}
	self := r.at(r.world.Add(f.Communicator.Whole.Size))
	const selfContext = 1 << 4
	if self.Int32(f.Communicator.LocalSize) != 1 || self.Int32(f.Communicator.Rank) != 0 || r.number(self, f.Communicator.SendContext) != selfContext ||
		r.number(self, f.Communicator.ReceiveContext) != selfContext || self.Int32(f.Communicator.Kind) != 0 {
		return errors.New("MPI_COMM_SELF lacks its known values")
	}
	return self.Err()
}

// number reads an unsigned member of 2 or 4 bytes.
func (r *library) number(object layout.Cursor, field layout.Field[layout.Embedded]) int32 {
	if field.Size == 2 {
		return int32(object.Uint16(layout.Field[uint16](field)))
	}
	return object.Int32(layout.Field[int32](field))
}

func (r *library) Layouts() ([]resolve.Resolved, error) {
	if r.fields == nil && r.layoutErr == nil {
		return nil, errors.New("MPI is not initialized, so its layout cannot be checked")
	}
	layouts := []resolve.Resolved{r.resolved}
	if len(r.workers) > 0 {
		layouts = append(layouts, r.ucx.Resolved)
	}
	return layouts, r.layoutErr
}

func (r *library) transport() string {
	device, _, _ := strings.Cut(r.device, ":")
	switch {
	case device != "ch4" || r.fields == nil:
		return device
	case len(r.workers) > 0:
		return "ch4:ucx"
	}
	return "ch4:ofi"
}

func (r *library) Info() mpi.Info {
	info := mpi.Info{
		Implementation: r.implementation, Version: r.version, Transport: r.transport(),
		Phase: r.phase(), Rank: mpi.Unknown, Size: mpi.Unknown,
	}
	if r.fields == nil || !r.active() {
		return info
	}
	world := r.at(r.world)
	if rank, size := world.Int32(r.fields.Communicator.Rank), world.Int32(r.fields.Communicator.LocalSize); world.Err() == nil {
		info.Rank, info.Size = mpi.Value(rank), mpi.Value(size)
	}
	level := r.at(r.variable(r.fields.ThreadLevel))
	if provided := int32At(level, 0); level.Err() == nil {
		info.ThreadLevel = reader.ThreadLevel(provided)
	}
	info.Activity = r.activity()
	return info
}

// active reports whether the library's objects exist. The world's last reference goes in MPI_Finalize.
func (r *library) active() bool {
	return r.world != 0 && r.at(r.world).Int32(layout.Field[int32]{Entry: layout.Entry{Offset: 4}, Present: true}) > 0
}

func (r *library) phase() mpi.Phase {
	if phase := mpicall.PhaseOf(r.Image, r.Traces); phase != "" {
		return phase
	}
	switch {
	case r.world == 0:
		return mpi.NotInitialized
	case r.active():
		return mpi.Running
	}
	return mpi.Finalized
}
