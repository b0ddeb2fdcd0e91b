package launchenv

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// parse sees only the variables that its callers would read.
func parse(variables []string) (Place, bool) { return Parse(Pick(variables)) }

func TestEachLauncherGivesARankItsPlace(t *testing.T) {
	const step = " SLURM_JOB_ID=70 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=6 SLURM_GTIDS=3,4,5"
	inStep := Origin{SlurmJob: "70", Step: "2"}
	cases := []struct {
		name, variables string
		want            Place
	}{
		{
			name:      "mpirun",
			variables: "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_SIZE=4 PMIX_NAMESPACE=job",
			want:      Place{Namespace: "job", Rank: 3, Size: 8, LocalSize: 4, Family: OpenMPI},
		},
		{
			name:      "Hydra, whose daemons are a step",
			variables: "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2" + step,
			want:      Place{Rank: 1, Size: 2, LocalSize: 2, Family: Hydra, Origin: inStep},
		},
		{
			name:      "Hydra, for MPI_Comm_spawn",
			variables: "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2 PMI_FD=9 PMI_SPAWNED=1",
			want:      Place{Rank: 1, Size: 2, LocalSize: 2, Family: Hydra, Socket: 9, Spawned: true},
		},
		{
			name:      "srun with PMIx",
			variables: "PMIX_RANK=4 PMIX_NAMESPACE=slurm.pmix.70.2" + step,
			want:      Place{Namespace: "70.2", Rank: 4, Size: 6, LocalSize: 3, Family: Slurm, Origin: inStep},
		},
		{
			name:      "srun with PMI-2",
			variables: "PMI_RANK=4" + step,
			want:      Place{Namespace: "70.2", Rank: 4, Size: 6, LocalSize: 3, Family: Slurm, Origin: inStep},
		},
		{
			name:      "in a step that is not srun's",
			variables: "PMI_RANK=0 SLURM_JOB_ID=70 SLURM_STEP_ID=4294967290",
			want:      Place{Origin: Origin{SlurmJob: "70"}},
		},
	}
	for _, c := range cases {
		got, ok := parse(strings.Fields(c.variables))
		if diff := cmp.Diff(c.want, got); diff != "" || !ok {
			t.Errorf("%s: %v (-want +got):\n%s", c.name, ok, diff)
		}
	}
}

func TestAProcessWithoutAValidRankIsNoRankButHasAnOrigin(t *testing.T) {
	place, ok := parse([]string{"PMI_RANK=-1", "SLURM_JOB_ID=70"})
	if ok || place.SlurmJob != "70" {
		t.Errorf("got %+v and %v", place, ok)
	}
}

func TestANewMarkReplacesThatOfAnOuterRun(t *testing.T) {
	environment := Marked(Marked([]string{"HOME=/home/a"}, "outer"), "inner")
	place, _ := parse(environment)
	if place.Run != "inner" || len(environment) != 3 {
		t.Errorf("the mark is %q, in %q", place.Run, environment)
	}
}
