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
			name: "Hydra, whose daemons are a step with PMIx",
			variables: "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2 " +
				"PMIX_RANK=4 PMIX_NAMESPACE=slurm.pmix.70.2 SLURM_PROCID=4" + step,
			want: Place{Rank: 1, Size: 2, LocalSize: 2, Family: Hydra, Origin: inStep},
		},
		{
			name:      "Hydra with -pmi-port, inside a step with PMI-2",
			variables: "PMI_ID=1 MPI_LOCALNRANKS=2 PMI_RANK=4 PMI_SIZE=6 PMI_FD=5" + step,
			want:      Place{Rank: 1, LocalSize: 2, Family: Hydra, Origin: inStep},
		},
		{
			name:      "srun with cray_shasta",
			variables: "PALS_RANKID=4 PALS_APID=70.2 SLURM_PROCID=4" + step,
			want:      Place{Namespace: "70.2", Rank: 4, Size: 6, LocalSize: 3, Family: Slurm, Origin: inStep},
		},
		{
			name:      "Flux on a Cray, inside a step",
			variables: "FLUX_TASK_RANK=7 FLUX_JOB_SIZE=8 FLUX_JOB_ID=f2a PALS_RANKID=7 SLURM_PROCID=4" + step,
			want:      Place{Namespace: "f2a", Rank: 7, Size: 8, Family: Flux, Origin: inStep},
		},
		{
			name:      "PALS under PBS",
			variables: "PALS_RANKID=5 PALS_LOCAL_SIZE=4 PALS_APID=0c-9 PMI_RANK=5 PMI_SIZE=8 PBS_JOBID=12.pbs",
			want:      Place{Namespace: "0c-9", Rank: 5, Size: 8, LocalSize: 4, Family: PALS},
		},
		{
			name:      "jsrun",
			variables: "JSM_NAMESPACE_RANK=5 JSM_NAMESPACE_SIZE=8 JSM_NAMESPACE_LOCAL_SIZE=4 PMIX_NAMESPACE=3",
			want:      Place{Namespace: "3", Rank: 5, Size: 8, LocalSize: 4, Family: JSM},
		},
		{
			name: "torchrun, one to a node of a step",
			variables: "TORCHELASTIC_RUN_ID=none RANK=9 WORLD_SIZE=12 LOCAL_WORLD_SIZE=2 " +
				"MASTER_ADDR=n1 MASTER_PORT=29500 PMI_RANK=4" + step,
			want: Place{
				Namespace: "n1:29500", Rank: 9, Size: 12, LocalSize: 2, Family: Torchrun, Origin: inStep, ByRANK: true,
			},
		},
		{
			name:      "a script that sets RANK",
			variables: "RANK=1 WORLD_SIZE=2 MASTER_ADDR=n1 MASTER_PORT=29500",
			want:      Place{Namespace: "n1:29500", Rank: 1, Size: 2, ByRANK: true},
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

func TestASchedulersNumberForATaskIsARankOnlyWithMPI(t *testing.T) {
	cases := map[string]Place{
		"SLURM_PROCID=1 SLURM_JOB_ID=70 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2": {
			Namespace: "70.0", Rank: 1, Size: 2, Family: Slurm, NeedsMPI: true,
			Origin: Origin{SlurmJob: "70", Step: "0"},
		},
		"LSF_PM_TASKID=2 LSB_JOBID=88 LSB_JOBINDEX=0": {Namespace: "88:0", Rank: 1, Family: LSF, NeedsMPI: true},
		"PBS_VNODENUM=1 PBS_JOBID=12.pbs":             {Namespace: "12.pbs", Rank: 1, Family: PBS, NeedsMPI: true},
	}
	for variables, want := range cases {
		environment := Pick(strings.Fields(variables))
		if diff := cmp.Diff([]Place{want}, Places(environment)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", variables, diff)
		}
		if _, isRank := Parse(environment); isRank {
			t.Errorf("%s makes any process a rank", variables)
		}
	}
}

func TestVariablesThatOnlyLookLikeARanksGiveNoPlace(t *testing.T) {
	for _, variables := range []string{
		"RANK=3",
		"RANK=3 WORLD_SIZE=2",
		"RANK=major WORLD_SIZE=2",
		"LSF_PM_TASKID=0",
		"SLURM_PROCID=0 SLURM_JOB_ID=70",
	} {
		if places := Places(Pick(strings.Fields(variables))); places != nil {
			t.Errorf("%s gives %+v", variables, places)
		}
	}
}
