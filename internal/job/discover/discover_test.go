package discover

import (
	"errors"
	"os"
	"path"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// fakeProcess is a process with all that the kernel would say of it.
type fakeProcess struct {
	process
	threads     []int
	file        string
	library     string
	use         MPIUse
	onOtherNode bool
	// world is what its MPI library says, and variables what its C library holds.
	world     MPIState
	variables map[string]string
	// socketMaker is at the other end of its socket.
	socketMaker int
	hidesChild  bool
	idle        bool
	// errorReader holds the other end of its standard error.
	errorReader int
}

// fakeSystem has its processes in order of their start.
type fakeSystem []*fakeProcess

func (s *fakeSystem) start(pid, parent int, program string) *fakeProcess {
	p := &fakeProcess{process: process{pid: pid, parent: parent, program: program, startTicks: uint64(len(*s))}}
	p.file = program
	*s = append(*s, p)
	return p
}

// startRank starts an MPI process that is past MPI_Init, of a job that is all on this node.
func (s *fakeSystem) startRank(pid, parent int, namespace string, rank, size int) *fakeProcess {
	p := s.start(pid, parent, "solver")
	p.launched = true
	p.place = launchenv.Place{Namespace: namespace, Rank: rank, Size: size, LocalSize: size, Family: launchenv.OpenMPI}
	if namespace == "" {
		p.place.Family = launchenv.Hydra
		p.place.Socket = 6 + rank
	}
	p.library = "/lib/libmpi.so.40"
	p.use = InitializedMPI
	return p
}

// startWrapper starts a script that has a rank's environment.
func (s *fakeSystem) startWrapper(pid, parent int, namespace string, rank, size int) {
	p := s.startRank(pid, parent, namespace, rank, size)
	p.program = "sh"
	p.file = "sh"
	p.library = ""
	p.use = NoMPI
}

func (s fakeSystem) get(pid int) *fakeProcess {
	for _, p := range s {
		if p.pid == pid {
			return p
		}
	}
	return &fakeProcess{}
}

func (s fakeSystem) processes() ([]*process, error) {
	var processes []*process
	for _, p := range s {
		processes = append(processes, &p.process)
	}
	return processes, nil
}

func (s fakeSystem) status(id int) (procfs.Status, error) {
	for _, p := range s {
		for _, thread := range append([]int{p.pid}, p.threads...) {
			if thread == id {
				return procfs.Status{Process: p.pid, User: os.Getuid()}, nil
			}
		}
	}
	return procfs.Status{}, os.ErrNotExist
}

func (s fakeSystem) runtimeNames(pids []int) [][]string {
	names := make([][]string, len(pids))
	for i, pid := range pids {
		names[i] = []string{path.Base(s.get(pid).library)}
	}
	return names
}

func (s fakeSystem) executable(pid int) string { return s.get(pid).file }

func (s fakeSystem) arguments(pid int) []string { return s.get(pid).arguments }

func (s fakeSystem) hasOtherHostAndNetwork(pid int) bool { return s.get(pid).onOtherNode }

func (s fakeSystem) socketMaker(pid, _ int) int { return s.get(pid).socketMaker }

func (fakeSystem) errorPipe(pid int) string { return strconv.Itoa(pid) }

func (s fakeSystem) ownPipes(pid int) map[string]bool {
	pipes := map[string]bool{}
	for _, p := range s {
		if p.errorReader == pid {
			pipes[s.errorPipe(p.pid)] = true
		}
	}
	return pipes
}

func (s fakeSystem) awaitIdle(pid int) bool { return s.get(pid).idle }

func (s fakeSystem) mayHideChildOf(pid int) bool { return s.get(pid).hidesChild }

func (s fakeSystem) MPI(pid int) MPIState {
	state := s.get(pid).world
	state.Use = s.get(pid).use
	return state
}

func (s fakeSystem) Variables(pid int) map[string]string { return s.get(pid).variables }

func (s fakeSystem) finder(t *testing.T) *Finder {
	t.Helper()
	finder, err := scan(s, s)
	if err != nil {
		t.Fatal(err)
	}
	return finder
}

// pidsOf gives the processes that act as each job's ranks.
func pidsOf(jobs ...Job) [][]int {
	var all [][]int
	for _, job := range jobs {
		var pids []int
		for _, rank := range job.Ranks {
			pids = append(pids, rank.PID)
		}
		all = append(all, pids)
	}
	return all
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wrappedJob is a shell (5) with an mpirun (10), whose two ranks (21, 31) are below wrappers. The first has forked.
func wrappedJob() fakeSystem {
	var s fakeSystem
	s.start(5, 1, "bash")
	s.start(10, 5, "mpirun")
	s.startWrapper(30, 10, "job", 1, 2)
	s.startRank(31, 30, "job", 1, 2).threads = []int{32}
	s.startWrapper(20, 10, "job", 0, 2)
	s.startRank(21, 20, "job", 0, 2)
	s.startRank(22, 21, "job", 0, 2)
	return s
}

func TestARankIsNeitherItsWrapperNorItsFork(t *testing.T) {
	jobs := wrappedJob().finder(t).Launched()
	same(t, "ranks", [][]int{{21, 31}}, pidsOf(jobs...))
	same(t, "launcher", 10, jobs[0].Launcher)
}

func TestAnyPartOfAJobNamesAllOfIt(t *testing.T) {
	finder := wrappedJob().finder(t)
	ids := map[string]int{"shell": 5, "launcher": 10, "wrapper": 20, "rank": 31, "fork": 22, "thread": 32}
	for part, id := range ids {
		job, err := finder.JobOf(id)
		if err != nil {
			t.Fatalf("%s: %v", part, err)
		}
		same(t, part, [][]int{{21, 31}}, pidsOf(job))
	}
}

func TestASingleProcessKeepsItsRank(t *testing.T) {
	job := wrappedJob().finder(t).SingleProcess(31)
	same(t, "ranks", []Rank{{Number: 1, PID: 31}}, job.Ranks)
	same(t, "size", 2, job.Size)
}

func TestAProcessThatDoesNotExistIsGone(t *testing.T) {
	if _, err := wrappedJob().finder(t).JobOf(99); !errors.Is(err, target.ErrGone) {
		t.Errorf("the error is %v", err)
	}
}

func TestTwoJobsWithOneNameAreToldApartByTheirLaunchers(t *testing.T) {
	s := wrappedJob()
	s.start(40, 5, "mpirun")
	s.startRank(41, 40, "job", 0, 2)
	s.startRank(42, 40, "job", 1, 2)
	_, err := s.finder(t).JobOf(5)
	ambiguous, ok := errors.AsType[*AmbiguousError](err)
	if !ok {
		t.Fatalf("the error is %v", err)
	}
	same(t, "choices", [][]int{{21, 31}, {41, 42}}, pidsOf(ambiguous.Jobs...))
}

func TestABatchScriptWithARankOfItsOwnMeansTheJobBelowIt(t *testing.T) {
	var s fakeSystem
	s.startWrapper(5, 1, "batch", 0, 1)
	s.start(10, 5, "mpirun")
	s.startRank(11, 10, "job", 0, 1)
	job, err := s.finder(t).JobOf(5)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "ranks", [][]int{{11}}, pidsOf(job))
}

func TestARankCountsAsExitedOnlyWithEvidence(t *testing.T) {
	type absent struct {
		Exited     []int
		Unnumbered int
		Unreadable []Rank
	}
	cases := map[string]struct {
		change func(s *fakeSystem, survivor *fakeProcess)
		want   absent
	}{
		"the survivor is past MPI_Init": {
			change: func(*fakeSystem, *fakeProcess) {},
			want:   absent{Exited: []int{0, 2}},
		},
		"the job spans nodes": {
			change: func(_ *fakeSystem, survivor *fakeProcess) { survivor.place.Size = 6 },
			want:   absent{Unnumbered: 2},
		},
		"the survivor is not past MPI_Init": {
			change: func(_ *fakeSystem, survivor *fakeProcess) { survivor.use = LoadedMPI },
		},
		"the launcher is gone": {
			change: func(_ *fakeSystem, survivor *fakeProcess) { survivor.parent = initPID },
		},
		"the launcher has a child without a rank": {
			change: func(s *fakeSystem, _ *fakeProcess) { s.start(12, 10, "env") },
		},
		"a process below the launcher cannot be read": {
			change: func(s *fakeSystem, _ *fakeProcess) { s.start(12, 10, "solver").unreadable = true },
			want:   absent{Unreadable: []Rank{{Number: NoRank, PID: 12}}},
		},
	}
	for name, c := range cases {
		var s fakeSystem
		s.start(10, 1, "mpirun")
		c.change(&s, s.startRank(11, 10, "job", 1, 3))
		job := s.finder(t).Launched()[0]
		same(t, name, c.want, absent{Exited: job.Exited, Unnumbered: job.ExitedUnnumbered, Unreadable: job.Unreadable})
	}
}

func TestHydrasJobIsNamedByWhereItsProxyReportsTo(t *testing.T) {
	var s fakeSystem
	s.start(10, 1, "hydra_pmi_proxy").arguments = []string{"hydra_pmi_proxy", "--control-port", "n1:4711", "--rmk"}
	s.startRank(11, 10, "", 0, 1)
	same(t, "name", "n1:4711", s.finder(t).Launched()[0].Namespace)
}

func TestAProgramWithoutALauncherHasItsForksButNotOtherPrograms(t *testing.T) {
	var s fakeSystem
	s.start(5, 1, "bash")
	s.start(10, 5, "solver").library = libgomp
	s.start(11, 10, "solver").library = libgomp
	s.start(12, 11, "solver").library = libgomp
	s.start(13, 10, "plotter").library = libgomp
	same(t, "jobs", [][]int{{10, 11, 12}, {13}}, pidsOf(s.finder(t).Unlaunched()...))
}

func TestRanksOfAnotherNodeInTheSameProcAreLeftOut(t *testing.T) {
	var s fakeSystem
	s.start(10, 1, "orted")
	s.startRank(11, 10, "job", 0, 2).place.LocalSize = 1
	s.start(20, 1, "orted").onOtherNode = true
	s.startRank(21, 20, "job", 1, 2).onOtherNode = true
	same(t, "jobs", [][]int{{11}}, pidsOf(s.finder(t).Launched()...))
}

func TestARankInAContainerOfItsOwnRunsHere(t *testing.T) {
	var s fakeSystem
	s.start(10, 1, "mpirun")
	s.startRank(11, 10, "job", 0, 1).onOtherNode = true
	finder := s.finder(t)
	same(t, "whether it runs here", true, finder.RunsHere(&finder.Launched()[0]))
}

func TestOnlyTheOutermostLaunchersBelowAProcessAreListed(t *testing.T) {
	var s fakeSystem
	s.start(5, 1, "bash")
	s.start(10, 5, "srun")
	s.start(11, 10, "srun")
	s.start(20, 5, "mpiexec")
	s.start(30, 1, "mpirun")
	same(t, "launchers", []int{10, 20}, s.finder(t).Launchers(5))
}

func TestALoopOfParentsEnds(t *testing.T) {
	var s fakeSystem
	s.start(10, 11, "a")
	s.start(11, 10, "b")
	same(t, "whether it is below another process", false, s.finder(t).IsAtOrBelow(10, 5))
}
