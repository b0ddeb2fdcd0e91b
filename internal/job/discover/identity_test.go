package discover

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

const (
	libmpi  = "/lib/libmpi.so.12"
	libgomp = "/lib/libgomp.so.1"
)

// with gives a process variables.
func (p *fakeProcess) with(variables ...string) *fakeProcess {
	p.offered = launchenv.Places(launchenv.Pick(strings.Fields(strings.Join(variables, " "))))
	return p
}

// inWorld makes a process one that is past MPI_Init.
func (p *fakeProcess) inWorld(rank, size int) {
	p.library = libmpi
	p.use = InitializedMPI
	p.world = MPIState{Rank: rank, Size: size}
}

func task(number, tasks int) string {
	return fmt.Sprintf("SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=%d SLURM_STEP_NUM_TASKS=%d", number, tasks)
}

func taskWithPMIx(number, tasks int) string {
	return fmt.Sprintf("%s PMIX_RANK=%d PMIX_NAMESPACE=slurm.pmix.7.0", task(number, tasks), number)
}

func hydrasRank(rank int) string {
	return fmt.Sprintf("PMI_RANK=%d PMI_SIZE=2 MPI_LOCALNRANKS=2", rank)
}

// nodeWithStep has Slurm's daemon of a step, as pid 5.
func nodeWithStep() fakeSystem {
	var s fakeSystem
	s.start(5, initPID, "slurmstepd")
	return s
}

func TestRanksAreFoundInsideAStep(t *testing.T) {
	cases := map[string]struct {
		start func(s *fakeSystem)
		want  [][]int
	}{
		"Hydra, whose proxy is a task with PMIx": {
			start: func(s *fakeSystem) {
				s.start(10, 5, proxy).with(taskWithPMIx(1, 2))
				s.start(11, 10, "solver").with(taskWithPMIx(1, 2), hydrasRank(0))
				s.start(12, 10, "solver").with(taskWithPMIx(1, 2), hydrasRank(1))
			},
			want: [][]int{{11, 12}},
		},
		"Hydra inside a rank of Open MPI, before MPI_Init": {
			start: func(s *fakeSystem) {
				const outer = "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=outer"
				s.start(10, 5, proxy).with(outer)
				s.start(11, 10, "solver").with(outer, hydrasRank(0))
				s.start(12, 10, "solver").with(outer, hydrasRank(1))
			},
			want: [][]int{{11, 12}},
		},
		"a launcher that sets no variable, by the ranks' MPI": {
			start: func(s *fakeSystem) {
				s.start(10, 5, "bash").with(taskWithPMIx(0, 1))
				s.start(11, 10, "solver").with(taskWithPMIx(0, 1)).inWorld(1, 2)
				s.start(12, 10, "solver").with(taskWithPMIx(0, 1)).inWorld(0, 2)
			},
			want: [][]int{{12, 11}},
		},
		"a script that makes more ranks of a task": {
			start: func(s *fakeSystem) {
				s.start(10, 5, "bash").with(taskWithPMIx(0, 1))
				s.start(11, 10, "python").with(taskWithPMIx(0, 1), "RANK=0 WORLD_SIZE=2 MASTER_PORT=1")
				s.start(12, 10, "python").with(taskWithPMIx(0, 1), "RANK=1 WORLD_SIZE=2 MASTER_PORT=1")
			},
			want: [][]int{{11, 12}},
		},
		"only SLURM_PROCID, with MPI": {
			start: func(s *fakeSystem) {
				s.start(11, 5, "solver").with(task(1, 2)).inWorld(1, 2)
				s.start(12, 5, "solver").with(task(0, 2)).inWorld(0, 2)
			},
			want: [][]int{{12, 11}},
		},
		"only SLURM_PROCID, without MPI": {
			start: func(s *fakeSystem) { s.start(11, 5, "vim").with(task(0, 2)) },
		},
		"programs below shells": {
			start: func(s *fakeSystem) {
				s.start(10, 5, "bash").with(taskWithPMIx(0, 2))
				s.start(11, 10, "tee").with(taskWithPMIx(0, 2))
				s.start(12, 10, "solver").with(taskWithPMIx(0, 2)).library = libgomp
				s.start(20, 5, "bash").with(taskWithPMIx(1, 2))
				s.start(21, 20, "python").with(taskWithPMIx(1, 2))
			},
			want: [][]int{{12, 21}},
		},
		"two programs of an interactive shell": {
			start: func(s *fakeSystem) {
				s.start(10, 5, "bash").with(taskWithPMIx(0, 1))
				s.start(11, 10, "solver").with(taskWithPMIx(0, 1)).library = libgomp
				s.start(12, 10, "solver").with(taskWithPMIx(0, 1)).inWorld(0, 1)
			},
			want: [][]int{{11}, {12}},
		},
	}
	for name, c := range cases {
		s := nodeWithStep()
		c.start(&s)
		same(t, name, c.want, pidsOf(s.finder(t).Launched()...))
	}
}

func TestAnotherCommandOfAnInteractiveShellIsReadByItself(t *testing.T) {
	s := nodeWithStep()
	s.start(10, 5, "bash").with(taskWithPMIx(0, 1))
	s.start(11, 10, "solver").with(taskWithPMIx(0, 1)).library = libgomp
	s.start(12, 10, "python").with(taskWithPMIx(0, 1))
	job, err := s.finder(t).JobOf(12)
	same(t, "error", nil, err)
	same(t, "processes", [][]int{{12}}, pidsOf(job))
}

func TestAForkThatIsNamedIsReadBesideItsJob(t *testing.T) {
	finder := wrappedJob().finder(t)
	for pid, want := range map[int][]int{20: nil, 21: nil, 22: {22}} {
		job, _ := finder.JobOf(pid)
		same(t, fmt.Sprint("beside the job of ", pid), want, job.Beside)
	}
}

func TestARankHasExitedBeforeMPIInitOnlyIfTheOthersMustWaitForIt(t *testing.T) {
	families := map[string]launchenv.Family{
		"mpirun":     launchenv.OpenMPI,
		"slurmstepd": launchenv.Slurm,
		proxy:        launchenv.Hydra,
	}
	openMPI := MPIState{Launcher: launchenv.OpenMPI}
	mpich := MPIState{Launcher: launchenv.Hydra}
	mpichWithPMIx := MPIState{Launcher: launchenv.Hydra, LoadsPMIx: true}
	cases := map[string]struct {
		launcher string
		isBusy   bool
		library  MPIState
		variable string
		want     []int
	}{
		"the launcher has done starting": {launcher: "mpirun", library: openMPI, variable: "PMIX_RANK", want: []int{1}},
		"the launcher is busy":           {launcher: "mpirun", isBusy: true, library: openMPI, variable: "PMIX_RANK"},
		"the launcher is another MPI's":  {launcher: "mpirun", library: mpich, variable: "PMIX_RANK"},
		"the variables have been unset":  {launcher: "mpirun", library: openMPI},
		"MPICH under Slurm's PMI-2":      {launcher: "slurmstepd", library: mpich, variable: "PMI_FD", want: []int{1}},
		"MPICH under Slurm's PMIx":       {launcher: "slurmstepd", library: mpich, variable: "PMIX_RANK"},
		"a library that is not known":    {launcher: "slurmstepd", variable: "PMI_FD"},
		"MPICH under Hydra":              {launcher: proxy, library: mpich, variable: "PMI_FD", want: []int{1}},
		"MPICH for PMIx under Hydra":     {launcher: proxy, library: mpichWithPMIx, variable: "PMI_FD"},
	}
	for name, c := range cases {
		var s fakeSystem
		s.start(10, initPID, c.launcher).idle = !c.isBusy
		survivor := s.startRank(11, 10, "job", 0, 2)
		survivor.use = LoadedMPI
		survivor.place.Family = families[c.launcher]
		survivor.world = c.library
		survivor.variables = map[string]string{c.variable: "5"}
		same(t, name, c.want, s.finder(t).Launched()[0].Exited)
	}
}

func TestAWrapperThatIsAProgramIsReadIfItIsNamed(t *testing.T) {
	s := wrappedJob()
	s.get(20).file = "python3"
	job, _ := s.finder(t).JobOf(20)
	same(t, "ranks", [][]int{{21, 31}}, pidsOf(job))
	same(t, "beside them", []int{20}, job.Beside)
}

func TestAJobIsKnownToBeWhollyOnItsNodeWithoutBothSizes(t *testing.T) {
	for variables, want := range map[string]bool{
		"RANK=0 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=1": true,
		"RANK=0 WORLD_SIZE=2 MASTER_ADDR=n1 MASTER_PORT=1":        false,
		"PMI_ID=0 MPI_LOCALNRANKS=2":                              true,
		"PMI_ID=0 MPI_LOCALNRANKS=1":                              false,
	} {
		var s fakeSystem
		s.start(11, initPID, "solver").with(variables).inWorld(0, 2)
		same(t, variables, want, s.finder(t).Launched()[0].IsWhollyOnNode())
	}
}
