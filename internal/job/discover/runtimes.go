package discover

import (
	"path"

	"github.com/rankscope/rankscope/internal/reader/runtimes"
)

// loadedRuntimes goes by the names of a process's libraries, which costs far less than to read its memory.
type loadedRuntimes struct{ mpi, openMP bool }

func (f *Finder) loadsMPI(pid int) bool { return f.runtimesOf(pid).mpi }

// loadsRuntime reports whether a process has a library that is named like MPI or OpenMP.
func (f *Finder) loadsRuntime(pid int) bool { return f.runtimesOf(pid) != loadedRuntimes{} }

func (f *Finder) runtimesOf(pid int) loadedRuntimes {
	loaded, known := f.runtimes[pid]
	if known {
		return loaded
	}
	for _, module := range f.system.modules(pid) {
		name := path.Base(module.Path)
		loaded.mpi = loaded.mpi || runtimes.IsNamedLikeMPI(name)
		loaded.openMP = loaded.openMP || runtimes.IsNamedLikeOpenMP(name)
	}
	f.runtimes[pid] = loaded
	return loaded
}
