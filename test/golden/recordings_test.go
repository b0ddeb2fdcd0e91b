package golden

import (
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// recording is one snapshot, with the way to make it.
type recording struct {
	// name is a folder and a file below testdata.
	name   string
	answer cases.Answer
	// inFull keeps the output of every command and format.
	inFull bool
	// start brings a job to its hang, and returns the arguments that name it to `capture`.
	start func(*testing.T) []string
}

func (r recording) snapshotPath() string { return filepath.Join("testdata", r.name+".snapshot") }
func (r recording) goldenPath() string   { return filepath.Join("testdata", r.name+".txt") }

// recordings has every case on Debian's Open MPI, libgomp and libomp. The reference
// hangs are there on MPICH and as cores too, since those offer other evidence.
func recordings(t *testing.T) []recording {
	var list []recording
	for _, c := range cases.OfMPI(t) {
		list = append(list, onMPI("openmpi", c, testjob.Debian()))
	}
	for _, c := range cases.OfThreads(t) {
		list = append(list, onOpenMP("libgomp", c, testjob.GCC()), onOpenMP("libomp", c, testjob.Clang()))
	}
	for _, c := range cases.Reference(t) {
		if c.Ranks > 0 {
			list = append(list, onMPI("mpich", c, testjob.MPICH("debian-mpich")))
		}
		if c.ShowsInCores() {
			list = append(list, asCores(c))
		}
	}
	return append(list, mishaps(t)...)
}

func isKeptInFull(c cases.Case) bool {
	return slices.Contains([]string{"queues", "receive_in_critical", "nested_teams", "dependency"}, c.Name)
}

func onMPI(folder string, c cases.Case, build testjob.MPI, env ...string) recording {
	return recording{
		name:   folder + "/" + c.Name,
		answer: c.Answer,
		inFull: isKeptInFull(c),
		start:  func(t *testing.T) []string { return []string{c.StartOn(t, build, env...).Target()} },
	}
}

func onOpenMP(folder string, c cases.Case, build testjob.OpenMP, env ...string) recording {
	return recording{
		name:   folder + "/" + c.Name,
		answer: c.Answer,
		inFull: isKeptInFull(c),
		start:  func(t *testing.T) []string { return []string{c.StartAlone(t, build, env...).Target()} },
	}
}

func asCores(c cases.Case) recording {
	start := func(t *testing.T) []string {
		if c.Ranks == 0 {
			return []string{c.StartAlone(t, testjob.GCC()).KernelCores()}
		}
		return []string{c.StartOn(t, testjob.Debian()).KernelCores()}
	}
	return recording{name: "cores/" + c.Name, answer: c.Answer, start: start}
}

// mishaps are the situations that no row of a cases.tsv describes.
func mishaps(t *testing.T) []recording {
	blames := func(verdict string, rank int, finding string) cases.Answer {
		return cases.Answer{Verdict: verdict, Culprits: []int{rank}, Finding: finding}
	}
	unknown := cases.Answer{Verdict: "unknown"}
	ringOverOFI := cases.Find(t, "recv_ring")
	ringOverOFI.Answer = unknown
	forked := cases.Case{Name: "forked", Source: "openmp/waits.c", Args: []string{"forked"}}
	forked.Answer = cases.Answer{Verdict: "deadlock", Finding: "workers-lost"}
	return []recording{
		onMPI("ucx", cases.Find(t, "queues"), testjob.OpenMPI5().OverUCX()),
		onMPI("ofi", cases.Find(t, "early_return"), testjob.Debian(), testjob.OverOFI()...),
		onMPI("ofi", ringOverOFI, testjob.Debian(), testjob.OverOFI()...),
		onOpenMP("libomp-debug", cases.Find(t, "dependency"), testjob.Clang(), testjob.Debugging),
		onOpenMP("libgomp", forked, testjob.GCC()),
		{name: "mishaps/stopped_rank", answer: blames("stalled", 1, "stopped-rank"), start: stoppedRank},
		{name: "mishaps/killed_rank", answer: blames("deadlock", 1, "peer-gone"), start: killedRank},
		{name: "mishaps/missing_ranks", answer: unknown, start: oneRankOfARing},
		{name: "mishaps/python", answer: cases.Answer{Verdict: "deadlock", Finding: "tag-mismatch"}, start: python},
	}
}

func waitingForRank1(t *testing.T) *testjob.Job {
	job := testjob.Debian().Run(t, "mpi/waits.c", 3, "exited", "twin")
	job.AwaitRest()
	return job
}

func stoppedRank(t *testing.T) []string {
	job := waitingForRank1(t)
	job.Stop(job.PIDs[1])
	return []string{job.Target()}
}

func killedRank(t *testing.T) []string {
	job := waitingForRank1(t)
	// A launcher that saw the rank die would end the job.
	job.Stop(job.Launcher)
	job.Signal(syscall.SIGKILL, job.PIDs[1])
	job.AwaitDeath(job.PIDs[1])
	return []string{job.Target()}
}

func oneRankOfARing(t *testing.T) []string {
	job := cases.Find(t, "recv_ring").StartOn(t, testjob.Debian())
	return []string{strconv.Itoa(job.PIDs[1]), "--only"}
}

func python(t *testing.T) []string {
	job := testjob.Debian().Start(t, testjob.Launch{Ranks: 2, Command: testjob.MPI4Py(t, "mpi/farm.py")})
	job.AwaitRest()
	return []string{job.Target()}
}
