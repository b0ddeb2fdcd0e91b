package mpich

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file says whether the library runs, and where the process is in its job. MPI_Init makes MPI_COMM_WORLD and
// MPI_COMM_SELF. For a session, ch4 up to 4.3 makes only the one that it needs, and 5.0 has the group of the world.

// isMade reports whether a predefined object has got its handle, which it never loses.
func (r *library) isMade(address target.Address, handle Handle) bool {
	return address != 0 && Handle(r.At(address).Uint32Element(0)) == handle
}

func (r *library) hasWorld() bool { return r.isMade(r.roots.world, WorldHandle) }

func (r *library) hasSelf() bool { return r.roots.world != 0 && r.isMade(r.roots.self(), SelfHandle) }

// worldIsAlive needs no layout. The world's last reference goes in MPI_Finalize, or with the last session.
func (r *library) worldIsAlive() bool {
	// Every object starts with two ints: its handle and its count of references.
	const referenceCountIndex = 1
	return r.hasWorld() && r.At(r.roots.world).Int32Element(referenceCountIndex) > 0
}

// predefinedCommunicators lists those that exist now.
func (r *library) predefinedCommunicators() []target.Address {
	switch {
	case !r.worldIsAlive():
		return nil
	case r.hasSelf():
		return []target.Address{r.roots.world, r.roots.self()}
	default:
		return []target.Address{r.roots.world}
	}
}

// runsWithoutWorld reports whether a session of 5.0 has made a communicator, and no MPI_COMM_WORLD is alive.
func (r *library) runsWithoutWorld() bool {
	if r.worldIsAlive() || !r.isMade(r.roots.worldGroup, worldGroupHandle) || !r.hasMadeCommunicator() {
		return false
	}
	// MPIR_Process starts with the library's state, which is 0 again once everything is finalized.
	if process := r.variable("MPIR_Process"); process != 0 {
		return r.At(process).Int32Element(0) != 0
	}
	return !r.hasWorld()
}

func (r *library) hasMadeCommunicator() bool {
	allocators := r.roots.allocators[CommunicatorKind]
	return len(allocators) > 0 && r.hasAllocated(allocators[0], CommunicatorKind)
}

// hasAllocated needs no layout. An allocator gives its direct objects their handles when it is first used.
func (r *library) hasAllocated(allocator target.Address, kind ObjectKind) bool {
	first := pointerAt(r.At(allocator), r.roots.kindToDirect)
	return Handle(first.Uint32Element(0)).Kind() == kind
}

// readable reports whether the library's objects exist, and their layout is known.
func (r *library) readable() bool {
	f := r.layout.Fields
	return f != nil && (r.worldIsAlive() || f.Communicator.Group.Present && r.runsWithoutWorld())
}

// place is that of a process in its job.
type place struct {
	rank mpi.Value
	size mpi.Value
}

// place is for a library that is readable.
func (r *library) place() place {
	f := r.layout.Fields
	object := r.At(r.roots.world)
	var found place
	if r.worldIsAlive() {
		found.rank = mpi.Value(object.Int32(f.Communicator.Rank))
		found.size = mpi.Value(object.Int32(f.Communicator.LocalSize))
	} else {
		object = r.At(r.roots.worldGroup)
		// The rank follows the size.
		found.rank = mpi.Value(int32At(object, f.Group.Size.Offset+f.Group.Size.Size))
		found.size = mpi.Value(object.Int32(f.Group.Size))
	}
	if object.Err() != nil {
		return place{rank: mpi.Unknown, size: mpi.Unknown}
	}
	return found
}

// threadLevel gives "" where it does not bind all of the program.
//
// Evidence: the library has one level, which its first initialization sets. A later session that asks for more is
// told so only if it looks, and its threads mostly get through.
func (r *library) threadLevel() mpi.ThreadLevel {
	variable := r.At(r.threadLevelVariable())
	level := r.release.abi.threadLevel(variable.Int32Element(0))
	hasSession := r.hasMPI4Requests() && r.hasAllocated(r.roots.sessions, sessionKind)
	if variable.Err() != nil || hasSession && level != mpi.ThreadMultiple {
		return ""
	}
	return level
}

// phase says how far the process has come.
//
// Evidence: it is finalized, and so gone, only if it has made a world, released that, and communicates no more.
func (r *library) phase() mpi.Phase {
	if phase := mpicall.PhaseOf(r.Image, r.Traces); phase != "" {
		return phase
	}
	switch {
	case r.worldIsAlive() || r.runsWithoutWorld() || r.runsUnseen():
		return mpi.Running
	case r.hasWorld():
		return mpi.Finalized
	default:
		return mpi.NotInitialized
	}
}

// runsUnseen is for a library that shows no world. It reports a sign that the process has communicators all the same.
func (r *library) runsUnseen() bool {
	if !r.hasWorld() && r.hasMadeCommunicator() {
		return true
	}
	traces, _ := r.Traces()
	for _, trace := range traces {
		call, _ := mpicall.Find(r.Image, trace)
		facts := calls.Lookup(call.Inner)
		if facts.Handle.Kind != calls.NoHandle || facts.Class == calls.Wait {
			return true
		}
	}
	return false
}

// whyUnreadable gives nil if the process simply has no communicators, as before MPI_Init and after MPI_Finalize.
func (r *library) whyUnreadable() error {
	if r.layout.Err != nil || r.phase() != mpi.Running {
		return r.layout.Err
	}
	return fmt.Errorf("%w: the process uses MPI, but its communicators cannot be found", mpi.ErrUnsupported)
}

// variable gives the address of one of the library's variables, or 0 in a stripped build.
func (r *library) variable(name string) target.Address {
	if r.module == nil {
		return 0
	}
	symbol, _ := r.module.Lookup(name)
	return symbol.Address
}
