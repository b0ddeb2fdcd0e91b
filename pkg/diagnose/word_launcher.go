package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// explainIgnoredLauncher says that the processes are no job at all. What they wait for in MPI follows from that, and
// is left out. A fault that any program can have comes first, since such copies may be meant to run apart.
func (w *writer) explainIgnoredLauncher() {
	latest := w.snapshot.Latest()
	first := slices.IndexFunc(latest, func(p snapshot.Process) bool { return p.IgnoresLauncher() })
	if first < 0 {
		return
	}
	w.findings = slices.DeleteFunc(w.findings, func(finding Finding) bool { return !finding.Kind.isApartFromMPI() })
	info := latest[first].MPI.Info
	library := cmp.Or(strings.TrimSpace(info.Implementation+" "+info.Version), "its MPI")
	summary := fmt.Sprintf("each of the %d copies of the program is rank 0 of 1: "+
		"it uses %s, which has not made contact with the launcher that started it", w.snapshot.Size(), library)
	w.addFinding(WrongLauncher, summary,
		"Start it with the mpiexec of the MPI that it is linked to. With srun, choose an --mpi= that this MPI supports.")
}

// isApartFromMPI reports whether a kind of finding is about one process alone.
func (k Kind) isApartFromMPI() bool {
	return slices.Contains([]Kind{LockCycle, SelfLock, BarrierAbsent, WorkersLost, StoppedRank, StoppedLauncher}, k)
}
