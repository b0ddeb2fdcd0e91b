// Package mpich reads MPICH 3.4 to 5.0 and its relatives, such as MVAPICH: ch3,
// and ch4 over shared memory, UCX and libfabric. It needs no symbols and no DWARF.
//
// A receive takes this way from the target's memory to the caller:
//
//   - roots.go finds the allocators in the library's variables, and layout.go a table of offsets that fits them.
//     fit.go adapts the table of another build, and gaps.go says what a missing member costs.
//   - pools.go walks the objects that are in use, and request.go lists the requests among them.
//   - ch3.go, shm.go, self.go, network.go or ofientries.go decodes each, according to the path that its message takes.
//   - schedule.go finds the nonblocking collective, if any, of which it is a step.
//   - wait.go says which of them each thread waits for, and queues.go hands them out by communicator.
//
// window.go reads the epochs of one-sided windows, whose calls have no requests.
//
// Package learn makes the tables of offsets.
package mpich

import (
	"errors"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "mpich"

// maxItems bounds every count that is read from the target.
const maxItems = 1 << 24

// library is the MPICH of one process.
type library struct {
	reader.Process
	module    *image.Module
	arguments dataflow.Analysis
	release   release
	roots     roots
	layout    resolve.Bound[fields]
	network   network
	// freeCellQueues are those from which this process takes the cells for its messages through shared memory.
	freeCellQueues  []target.Address
	cellQueueArrays []cellQueueArray
	// threadInfo is 0 until it is needed and found.
	threadInfo target.Address
	// terminals are the queues in which such messages reach this process.
	terminals []target.Address
	// searchedWhileStopped says that a transport which the last search did not find is not there.
	searchedWhileStopped bool
	// searchedBeforeWorld says that the last search found only the communicators of sessions.
	searchedBeforeWorld bool
	// lastListed is the fingerprint of the communicators when they were last listed.
	lastListed uint64
	sample     sample
}

// sample holds what has been read since the process last ran. Each part is nil until it is first needed.
type sample struct {
	communicators *communicatorTable
	requests      *requestSet
	calls         *mpicall.Set
	datatypes     map[Handle]datatype
	windows       *windowTable
	posts         map[*communicator][]*request
	// operations and collectives are by the address of their communicator.
	operations           map[target.Address][]*operation
	collectives          map[target.Address][]mpi.Collective
	hasPendingCollective *bool
	networkIsUnused      *bool
}

// Open returns a reader if the process has loaded MPICH.
func Open(process reader.Process) (reader.MPI, bool) {
	r, ok := recognize(process)
	if !ok {
		return nil, false
	}
	r.Refresh()
	r.arguments.Prepare()
	return r, true
}

func recognize(process reader.Process) (*library, bool) {
	isDefined := func(name string) bool {
		symbol, _ := process.Lookup(name)
		return symbol.Module != nil
	}
	if !isDefined("MPII_Version_string") && !isDefined("MPIR_Err_create_code") {
		return nil, false
	}
	// The executable may hold a copy of a variable, but not of a function.
	init, _ := process.Lookup("PMPI_Init")
	if init.Module == nil {
		return nil, false
	}
	return &library{
		Process:   process,
		module:    init.Module,
		arguments: dataflow.Analysis{Image: process.Image},
		release:   readRelease(process, init.Module),
	}, true
}

func (r *library) Refresh() {
	r.sample = sample{}
	// A process that was opened while it ran may have been half-way through MPI_Init, where the
	// world gets its handle and UCX its worker.
	if r.isSettled() && (!r.network.mayBeStarting() || r.searchedWhileStopped) {
		return
	}
	r.searchedWhileStopped = false
	if mpicall.PhaseOf(r.Image, r.Traces) == mpi.Initializing {
		return
	}
	if r.useCachedRoots() || r.search() {
		traces, _ := r.Traces()
		r.searchedWhileStopped = len(traces) > 0 && len(traces[0].Frames) > 0
	}
}

func (r *library) Layouts() ([]resolve.Resolved, error) {
	if r.layout.Fields == nil && r.layout.Err == nil {
		return nil, errors.New("MPI is not initialized, so its layout cannot be checked")
	}
	layouts := []resolve.Resolved{r.layout.Resolved}
	if len(r.network.matchers) > 0 {
		layouts = append(layouts, r.network.matchers[0].Layout())
	}
	return layouts, r.layout.Err
}

func (r *library) Info() mpi.Info {
	info := mpi.Info{
		Implementation: r.release.implementation,
		Version:        r.release.version,
		Transport:      r.transportName(),
		Phase:          r.phase(),
		World:          r.ownWorld(),
		Rank:           mpi.Unknown,
		Size:           mpi.Unknown,
	}
	if !r.readable() {
		info.Activity = r.activityWithoutLayout()
		return info
	}
	place := r.place()
	info.Rank = place.rank
	info.Size = place.size
	info.ThreadLevel = r.threadLevel()
	// Only a verdict needs these, and they walk every queue.
	if !r.ReadsAreCostly() {
		info.Activity = r.activity()
		info.Drained = r.isDrained()
	}
	return info
}

func (r *library) transportName() string {
	device, _, _ := strings.Cut(r.release.device, ":")
	switch {
	case device != "ch4" || r.layout.Fields == nil:
		return device
	case len(r.network.matchers) > 0:
		return "ch4:" + r.network.matchers[0].Name()
	case r.release.device == "ch4:ucx":
		return r.release.device
	default:
		// ch4 has two network modules, and OFI's has matchers only on a provider that is read.
		return "ch4:ofi"
	}
}
