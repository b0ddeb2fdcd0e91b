package openmpi

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// pml is all that depends on the component which carries point-to-point messages.
type pml interface {
	// lacksFields reports whether the layout was derived before the PML had made the objects that show its fields.
	lacksFields() bool
	// checkWorld tests a candidate layout on the PML's part of MPI_COMM_WORLD. A fault fails the world's walk.
	checkWorld(candidate *objects, world layout.Cursor)
	// transportLayouts are those of the libraries that the PML stands on.
	transportLayouts() []resolve.Resolved

	// readQueues fills a set that has empty queues for each communicator. An error means that none can be read.
	readQueues(set *requestSet) error
	// hiddenSends says why the set may lack sends, or is nil.
	hiddenSends() error
	// posted is [mpi.Communicator.Posted].
	posted(comm mpi.Communicator) mpi.Value
	// activity is [mpi.Info.Activity].
	activity() mpi.Value

	// judge reports whether it has set the call's state. It leaves alone the waits that all PMLs share.
	// The frames are the whole stack.
	judge(call *mpi.Call, found mpicall.Call, frames []stack.Frame) bool
	// underway gives the address under which the set lists a request of the application's.
	underway(request target.Address) target.Address
	// wasFreed recognises a request that the application has freed, and that will never be marked complete.
	wasFreed(request layout.Cursor) bool
}

// newPML is the only place that knows the PMLs by name.
func (r *library) newPML(name string) pml {
	switch name {
	case "ob1":
		return pmlOB1{library: r}
	case "ucx":
		return newPMLUCX(r)
	case "cm":
		return newPMLCM(r)
	default:
		return unknownPML{name: name}
	}
}

// unknownPML is one whose queues cannot be read. Its name is empty until MPI_Init has chosen.
type unknownPML struct{ name string }

func (p unknownPML) readQueues(*requestSet) error {
	return fmt.Errorf("%w: the job uses PML %q, whose queues cannot be read. Run it with `--mca pml ob1` to see them",
		mpi.ErrUnsupported, p.name)
}

func (unknownPML) lacksFields() bool                                 { return false }
func (unknownPML) checkWorld(*objects, layout.Cursor)                {}
func (unknownPML) transportLayouts() []resolve.Resolved              { return nil }
func (unknownPML) hiddenSends() error                                { return nil }
func (unknownPML) posted(mpi.Communicator) mpi.Value                 { return mpi.Unknown }
func (unknownPML) activity() mpi.Value                               { return 0 }
func (unknownPML) judge(*mpi.Call, mpicall.Call, []stack.Frame) bool { return false }
func (unknownPML) underway(request target.Address) target.Address    { return request }
func (unknownPML) wasFreed(layout.Cursor) bool                       { return false }
