package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

const adviceOnLauncher = "Start it with the mpiexec of the MPI that it is linked to. " +
	"With srun, choose an --mpi= that this MPI supports."

// explainIgnoredLauncher tells of the processes that are rank 0 of 1. If they make up the job, what they wait for in
// MPI follows from that, and is left out. Other faults come first, since such copies may be meant to run apart.
func (w *writer) explainIgnoredLauncher() {
	if !slices.ContainsFunc(w.results, func(p Process) bool { return p.IgnoresLauncher() }) {
		return
	}
	var copies []int
	var library mpi.Info
	anyInLargerWorld := false
	for i := range w.processes {
		p := &w.processes[i]
		if p.MPI == nil {
			continue
		}
		// The first copy looks like a job of one if its launcher gives no size.
		if p.MPI.Info.Size == 1 {
			copies = append(copies, int(p.Rank))
			library = p.MPI.Info
		}
		anyInLargerWorld = anyInLargerWorld || p.MPI.Info.Size > 1
	}
	name := cmp.Or(strings.TrimSpace(library.Implementation+" "+library.Version), "an MPI")
	cause := "it uses " + name + ", which has not made contact with the launcher that started it"
	if len(copies) == 1 || anyInLargerWorld {
		w.addFinding(WrongLauncher,
			"the program of the launcher's "+rankset.Named("rank", copies)+" is rank 0 of 1: "+cause, adviceOnLauncher)
		return
	}
	w.findings = slices.DeleteFunc(w.findings, func(finding Finding) bool { return !finding.Kind.isApartFromMPI() })
	w.addFinding(WrongLauncher,
		fmt.Sprintf("each of %d copies of the program is rank 0 of 1: %s", len(copies), cause), adviceOnLauncher)
}

// isApartFromMPI reports whether a kind of finding is about one process alone.
func (k Kind) isApartFromMPI() bool {
	amongThreads := []Kind{LockCycle, SelfLock, BarrierAbsent, IterationUnposted, WorkersLost}
	return slices.Contains(amongThreads, k) || k == StoppedRank || k == StoppedLauncher
}
