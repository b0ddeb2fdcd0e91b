// Package openmpi reads Open MPI 4.1 and 5.0.
//
// Open MPI leaves point-to-point messages to one of several components, each called a PML. All that depends on the
// PML is behind the interface in pml.go. A receive comes from memory to an [mpi.Operation] in these steps:
//
//  1. layout.go finds where the fields of fields.def lie. derive*.go works them out, and check.go tests them.
//  2. communicator.go lists the communicators.
//  3. queues.go has the PML fill a requestSet. PML ob1 walks its pool of requests (pmlob1.go), decodes each
//     (ob1request.go), and learns from the match lists which are still unmatched (ob1match.go). PML ucx takes the
//     entries of UCX's worker (pmlucx.go) and unpacks their tag words (ucxtag.go). PML cm joins those of
//     libfabric's endpoint (pmlcm.go) with its own requests (cmrequest.go).
//  4. wait.go finds the requests that each thread is blocked on, and marks them as awaited.
//  5. Receives, in queues.go, returns those of one communicator.
//
// Collectives are left to components too. libnbc.go and colladapt.go follow them to their transfers, and coll.go
// tells which others may have a transport of their own.
package openmpi

import (
	"sync"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "openmpi"

// library is the Open MPI of one process. Its fields are nil until a layout has passed the checks.
type library struct {
	*objects
	layout resolve.Bound[fields]
	flows  dataflow.Analysis

	// selected names the PML that MPI_Init has chosen, and pml reads it.
	selected component
	pml      pml

	// table outlives a sample, because groups are slow to decode.
	table *communicatorTable
	// triedOSCs has the components whose first window has been used to derive their layout.
	triedOSCs map[oscComponent]bool
	// uccCounterOffset is measured when ucc is first seen in use.
	uccCounterOffset func() int64

	sample
}

// sample caches what holds only while the process stands still. Each part is read when it is first needed.
type sample struct {
	tableChecked bool
	requests     *requestSet
	collectives  *collectiveSet
	calls        *mpicall.Set
	// unseenWork is [mpi.Info.UnseenWork]. It is read with the calls.
	unseenWork bool
	// windows are listed under the address of their own communicator.
	windows map[target.Address]*window
}

// Open returns a reader if the process has loaded Open MPI.
func Open(process reader.Process) (reader.MPI, bool) {
	if _, ok := process.Lookup(communicatorsSymbol); !ok {
		return nil, false
	}
	r := &library{
		objects:   newObjects(process, nil),
		flows:     dataflow.Analysis{Image: process.Image},
		triedOSCs: map[oscComponent]bool{},
	}
	r.uccCounterOffset = sync.OnceValue(r.measureUCCCounter)
	r.Refresh()
	r.flows.Prepare()
	return r, true
}

// Refresh implements [reader.Reader].
func (r *library) Refresh() {
	r.sample = sample{}
	// The choice is made once, in MPI_Init.
	if r.selected.name == "" {
		r.selected = r.selectedPML()
		r.pml = r.newPML(r.selected.name)
	}
	if r.OnlyStacks && r.isOnlyWorld() {
		return
	}
	if r.active() && r.needsLayout() {
		r.resolveLayout()
	}
}

// readable reports whether there are objects to read, and a layout to read them with.
func (r *library) readable() bool { return r.fields != nil && r.active() }
