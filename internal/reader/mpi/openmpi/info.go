package openmpi

import (
	"encoding/binary"
	"fmt"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Implementation is the name that [mpi.Info] has for it.
const Implementation = "Open MPI"

const maxHostName = 255

// Identify implements [reader.Identifier].
func (r *library) Identify() (info mpi.Info, isEnough bool) {
	return r.infoWithoutLayout(), r.isOnlyWorld()
}

// isOnlyWorld goes by the library's count of the communicators that reach another.
func (r *library) isOnlyWorld() bool {
	count, isKnown := r.globalInt("ompi_comm_num_dyncomm")
	return isKnown && count == 0
}

func (r *library) infoWithoutLayout() mpi.Info {
	return mpi.Info{
		Implementation: Implementation,
		Version:        r.selected.version,
		Transport:      r.selected.name,
		Phase:          r.phase(),
		ThreadLevel:    r.threadLevel(),
		Rank:           mpi.Unknown,
		Size:           mpi.Unknown,
	}
}

// Info implements [mpi.Library].
func (r *library) Info() mpi.Info {
	info := r.infoWithoutLayout()
	if !r.readable() {
		return info
	}
	if self, err := r.ownName(); err == nil {
		info.Rank = mpi.Value(self.rank)
		info.Job = self.world()
		info.World = self.world()
	}
	info.Size = r.worldSize()
	info.Activity = r.pml.activity()
	info.Drained = r.transportIsDrained()
	r.readCalls()
	info.UnseenWork = r.unseenWork
	info.Host = r.global(processInfoSymbol).Follow(r.fields.ProcessInfo.Host).Text(maxHostName)
	return info
}

// worldSize is unknown under MPI Sessions, where the world does not exist.
func (r *library) worldSize() mpi.Value {
	world := r.global(worldSymbol)
	if !r.isA(world, communicatorClass) {
		return mpi.Unknown
	}
	size := world.Follow(r.fields.Communicator.LocalGroup).Int32(r.fields.Group.Size)
	if world.Err() != nil {
		return mpi.Unknown
	}
	return mpi.Value(size)
}

// Values of ompi_mpi_state_t.
const (
	mpiNotInitialized = iota
	mpiInitStarted
	mpiInitCompleted
	mpiFinalizeStarted
	mpiFinalizePastCallbacks
	mpiFinalizeCompleted
)

func (r *library) phase() mpi.Phase {
	state, ok := r.globalInt(stateSymbol)
	if !ok {
		return ""
	}
	// ompi_mpi_state knows only the world model. MPI_Init counts as one instance, and so does each session.
	instances, _ := r.globalInt(instanceCountSymbol)
	return phaseOf(state, instances)
}

// phaseOf takes ompi_mpi_state and the number of instances.
//
// Evidence: MPI_Finalize sets the state past the callbacks only after those of MPI_COMM_SELF have returned, and an
// open session keeps the process running.
func phaseOf(state, instances int32) mpi.Phase {
	switch {
	case state < mpiNotInitialized || state > mpiFinalizeCompleted:
		return ""
	case state == mpiInitStarted:
		return mpi.Initializing
	case state == mpiFinalizePastCallbacks && instances <= 1:
		return mpi.Finalizing
	case instances > 0, state == mpiInitCompleted, state == mpiFinalizeStarted:
		return mpi.Running
	case state == mpiFinalizeCompleted:
		return mpi.Finalized
	default:
		return mpi.NotInitialized
	}
}

// active reports whether the library's objects may exist.
func (r *library) active() bool {
	phase := r.phase()
	return phase == mpi.Running || phase == mpi.Finalizing || phase == ""
}

// threadLevel is the highest that the world model or any session has got.
//
// Evidence: a session that is granted MPI_THREAD_MULTIPLE sets opal_uses_threads, and nothing clears that. Without
// it the library takes no locks, so it cannot serve two threads at once.
func (r *library) threadLevel() mpi.ThreadLevel {
	hasSessions := r.address(instanceCountSymbol) != 0
	if r.globalFlag("ompi_mpi_thread_multiple") || (hasSessions && r.globalFlag("opal_uses_threads")) {
		return mpi.ThreadMultiple
	}
	state, _ := r.globalInt(stateSymbol)
	if onlySessions := state == mpiNotInitialized && r.phase() == mpi.Running; onlySessions {
		return mpi.ThreadSerialized
	}
	provided, ok := r.globalInt("ompi_mpi_thread_provided")
	if !ok || !r.active() {
		return ""
	}
	return reader.ThreadLevel(provided)
}

// component is a plug-in's name, with the version of Open MPI that it was built for.
type component struct{ name, version string }

// componentHeader is the start of an mca_base_component_t. It is a plug-in interface, and so the same in every build.
type componentHeader struct {
	InterfaceVersion [3]int32
	Project          [16]byte
	ProjectVersion   [3]int32
	Framework        [32]byte
	FrameworkVersion [3]int32
	Name             [64]byte
}

// selectedPML gives the zero component until MPI_Init has chosen one.
func (r *library) selectedPML() component {
	selected := r.componentAt("mca_pml_base_selected_component")
	if selected.name == "monitoring" {
		// It only counts each call, and passes it on to the PML whose place it has taken.
		return r.componentAt("pml_selected_component")
	}
	return selected
}

func (r *library) componentAt(symbol string) component {
	var header componentHeader
	raw := make([]byte, binary.Size(header))
	if r.ReadMemory(raw, r.address(symbol)) != nil {
		return component{}
	}
	_, err := binary.Decode(raw, binary.LittleEndian, &header)
	if err != nil || header.Name[0] == 0 {
		return component{}
	}
	version := header.ProjectVersion
	return component{
		name:    elffile.CString(header.Name[:]),
		version: fmt.Sprintf("%d.%d.%d", version[0], version[1], version[2]),
	}
}
