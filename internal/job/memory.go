package job

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader/mpi/openmpi"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// liveMemory is the [discover.Memory] of this node's processes. It stops none.
type liveMemory struct {
	inspector *inspect.Inspector
}

// unstoppedTarget hides that a live process can be stopped. Reading a few words of it does not need that.
type unstoppedTarget struct {
	target.Target
	moduleLister
}

// moduleLister lets target.Modules be embedded without a field that hides its method of the same name.
type moduleLister = target.Modules

func (m liveMemory) MPI(pid int) discover.MPIState {
	var state discover.MPIState
	m.readMPI(pid, func(library mpi.Library) { state = stateOf(library.Info()) })
	// It matters only before MPI_Init is over.
	state.LoadsPMIx = state.Use == discover.LoadedMPI && loadsPMIx(pid)
	return state
}

func loadsPMIx(pid int) bool {
	running, err := live.Open(pid)
	if err != nil {
		return false
	}
	modules, _ := running.Modules()
	return slices.ContainsFunc(modules, func(module target.Module) bool {
		return strings.HasPrefix(filepath.Base(module.Path), "libpmix")
	})
}

// readMPI does not call read for a process that has no library, or cannot be opened.
func (m liveMemory) readMPI(pid int, read func(mpi.Library)) {
	running, err := live.Open(pid)
	if err != nil {
		return
	}
	process, err := m.inspector.Open(unstoppedTarget{Target: running, moduleLister: running})
	if err != nil {
		return
	}
	_ = process.Read(context.Background(), func(view *inspect.View) error {
		library, err := view.MPI()
		if err == nil {
			read(library)
		}
		return err
	})
}

func stateOf(info mpi.Info) discover.MPIState {
	state := discover.MPIState{Use: useInPhase(info.Phase), Job: info.Job, Launcher: launcherOf(info)}
	if info.Rank.IsNumber() && info.Rank < info.Size {
		state.Rank = int(info.Rank)
		state.Size = int(info.Size)
	}
	return state
}

// launcherOf gives the family of the launcher that comes with a library, and none for a library that is not known.
func launcherOf(info mpi.Info) launchenv.Family {
	switch info.Implementation {
	case openmpi.Implementation:
		return launchenv.OpenMPI
	case "MPICH", "MVAPICH", image.IntelMPI:
		return launchenv.Hydra
	default:
		return launchenv.NoFamily
	}
}

func useInPhase(phase mpi.Phase) discover.MPIUse {
	switch phase {
	case "", mpi.NotInitialized, mpi.Initializing:
		return discover.LoadedMPI
	default:
		return discover.InitializedMPI
	}
}

func (liveMemory) Variables(pid int) map[string]string {
	running, err := live.Open(pid)
	if err != nil {
		return nil
	}
	var files image.Files
	defer func() { _ = files.Close() }()
	img, err := image.New(running, &files)
	if err != nil {
		return nil
	}
	return img.Environment(launchenv.Variables()...)
}
