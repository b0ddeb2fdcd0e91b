package mpich

import (
	"errors"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Fields is the list of fields.def, bound to a layout.
type Fields = fields

// Bind gives the fields of some entries. With none, it serves for their names.
func Bind(entries map[string]layout.Entry) *Fields { return bindFields(layout.Table{Entries: entries}) }

// Unlearned is the reader's view of a process whose layout is not known. It lets package learn
// try a layout with the very code that will read through it.
type Unlearned struct{ library *library }

// OpenUnlearned finds what needs no layout. The process must be past MPI_Init.
func OpenUnlearned(process reader.Process) (Unlearned, error) {
	if closed := process.ClosedMPI(); closed != nil {
		return Unlearned{}, errors.New(closed.ClosedMPI() + " is a closed library, whose insides rankscope does not " +
			"look at. `rankscope why` needs no layout for it")
	}
	r, ok := recognize(process)
	if !ok {
		return Unlearned{}, errors.New("the library is no relative of MPICH. Open MPI needs no learning; " +
			"for other libraries, only stacks and calls can be read")
	}
	r.roots = findRoots(readSegment(r.Image, r.module))
	// No table has the windows.
	delete(r.roots.sizes, windowKind)
	const kindsRead = 3
	if r.roots.world == 0 || len(r.roots.sizes) < kindsRead {
		return Unlearned{}, errors.New("the library's pools of objects cannot be found")
	}
	return Unlearned{library: r}, nil
}

// Module is the library's file.
func (u Unlearned) Module() *image.Module { return u.library.module }

// Fingerprint stands for the library's release and device.
func (u Unlearned) Fingerprint() int64 { return u.library.release.fingerprint() }

// Series stands for the releases that share the library's structures.
func (u Unlearned) Series() int64 { return u.library.release.series() }

// IsCH3 reports whether the library has the older device.
func (u Unlearned) IsCH3() bool { return u.library.release.isCH3() }

// HasUCX reports whether the library is built with that network module, which need not be its default.
func (u Unlearned) HasUCX() bool { return strings.Contains(u.library.release.device, "ucx") }

// ObjectSize is what the allocator of a kind says.
func (u Unlearned) ObjectSize(kind ObjectKind) int64 { return u.library.roots.sizes[kind] }

// Anchor is the address of the "kind" member of the allocator of communicators.
func (u Unlearned) Anchor() target.Address { return u.library.roots.allocators[CommunicatorKind][0] }

// Variables copies the library's variables.
func (u Unlearned) Variables() Segment { return readSegment(u.library.Image, u.library.module) }

// HeapBlock copies what malloc has given out at an address, or gives nil.
func (u Unlearned) HeapBlock(address target.Address, largest uint64) []byte {
	return u.library.heapBlock(address, largest)
}

// CellDigest changes when a message takes a cell of shared memory.
func (u Unlearned) CellDigest(variables Segment) mpi.Value {
	u.library.findCellTransports(variables)
	return u.library.cellDigest()
}

// UCXWorkers searches for the library's workers.
func (u Unlearned) UCXWorkers() []transport.Matcher {
	found, _ := findWorkers(u.library.Process, u.Variables())
	return found.matchers
}

// trying gives a reader that takes a layout unchecked.
func (u Unlearned) trying(f *Fields) *library {
	trial := *u.library
	trial.layout = resolve.Bound[fields]{Fields: f}
	return &trial
}

// Objects lists the world, MPI_COMM_SELF, and every object of the pools that is in use.
func (u Unlearned) Objects(f *Fields) (map[Handle]target.Address, error) {
	r := u.trying(f)
	objects := map[Handle]target.Address{WorldHandle: r.roots.world, SelfHandle: r.roots.self()}
	walk := r.At(0)
	for kind := range r.roots.sizes {
		for object := range r.objectsInUse(kind, walk) {
			objects[r.handleOf(object)] = object.Address()
		}
	}
	return objects, walk.Err()
}

// Group reads one side of a communicator.
func (u Unlearned) Group(f *Fields, comm target.Address, side Side) (*mpi.Group, error) {
	object := u.library.At(comm)
	group := u.trying(f).readGroup(object, side)
	return group, object.Err()
}

// Reading is all that the reader makes of a process.
type Reading struct {
	// Communicators has the hidden ones too.
	Communicators map[Handle]mpi.Communicator
	Operations    []Queued
	// NetworkIsHidden says that the operations of the network are missing, or lack their envelopes.
	NetworkIsHidden bool
}

// Queued is an operation with its communicator.
type Queued struct {
	mpi.Operation
	Communicator Handle
}

// Read reads the process as any job is read, with a table that must pass every check.
func (u Unlearned) Read(table layout.Table) (Reading, error) {
	r := u.trying(nil)
	r.Process.Layouts = &resolve.Sources{Given: []layout.Table{table}, NoBuiltIn: true}
	r.search()
	if err := errors.Join(errors.Join(r.layout.Resolved.Refused...), r.layout.Err); err != nil {
		return Reading{}, err
	}
	communicators := r.communicators()
	requests := r.requests()
	reading := Reading{Communicators: map[Handle]mpi.Communicator{}, NetworkIsHidden: r.networkLimit() != nil}
	for handle, comm := range communicators.byHandle {
		reading.Communicators[handle] = comm.Communicator
	}
	for _, op := range requests.operations {
		reading.Operations = append(reading.Operations, Queued{Operation: op.Operation, Communicator: op.comm.handle})
	}
	doubt := requests.implausible
	if errors.Is(doubt, errUnknownDevice) {
		reading.NetworkIsHidden = true
		doubt = nil
	}
	return reading, errors.Join(communicators.err, requests.err, doubt)
}
