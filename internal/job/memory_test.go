package job

import (
	"testing"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Under Hydra, the copies of a program with another MPI start alone. One may end while another is in MPI_Init.
func TestALibraryThatIsNotKnownIsNotTakenToJoinHydrasJob(t *testing.T) {
	for implementation, want := range map[string]launchenv.Family{
		"Open MPI":     launchenv.OpenMPI,
		"MPICH":        launchenv.Hydra,
		"Spectrum MPI": launchenv.NoFamily,
		"":             launchenv.NoFamily,
	} {
		same(t, implementation, want, stateOf(mpi.Info{Implementation: implementation}).Launcher)
	}
}
