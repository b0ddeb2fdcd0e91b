package discover

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/runtimes"
)

// loadedRuntimes goes by the names of a process's libraries, which costs far less than to read its memory.
type loadedRuntimes struct{ mpi, openMP bool }

func (f *Finder) loadsMPI(pid int) bool { return f.runtimesOf(pid).mpi }

// loadsRuntime reports whether a process has a library that is named like MPI or OpenMP.
func (f *Finder) loadsRuntime(pid int) bool { return f.runtimesOf(pid) != loadedRuntimes{} }

func (f *Finder) runtimesOf(pid int) loadedRuntimes {
	if _, known := f.runtimes[pid]; !known {
		f.readRuntimes([]int{pid})
	}
	return f.runtimes[pid]
}

// prepareRuntimes reads those of many processes at once, which is faster than one by one.
func (f *Finder) prepareRuntimes(processes []*process) {
	var pids []int
	for _, p := range processes {
		if _, known := f.runtimes[p.pid]; !known && !p.unreadable {
			pids = append(pids, p.pid)
		}
	}
	f.readRuntimes(pids)
}

func (f *Finder) readRuntimes(pids []int) {
	for i, names := range f.system.runtimeNames(pids) {
		f.runtimes[pids[i]] = loadedRuntimes{
			mpi:    slices.ContainsFunc(names, runtimes.IsNamedLikeMPI),
			openMP: slices.ContainsFunc(names, runtimes.IsNamedLikeOpenMP),
		}
	}
}

func isNamedLikeRuntime(name string) bool {
	return runtimes.IsNamedLikeMPI(name) || runtimes.IsNamedLikeOpenMP(name)
}
