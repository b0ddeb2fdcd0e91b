package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestACycleIsExplainedWithEachCallSite(t *testing.T) {
	job := testjob.Debian().Run(t, ringSource, 4)
	line := testjob.LineOf(t, ringSource, "MPI_Recv")
	for rank, p := range expectVerdictAtRest(t, ringOf(4), job).Processes {
		same(t, "site", site{Function: "main", File: testjob.Source(ringSource), Line: line}, p.Site)
		same(t, "waits for", []mpi.Value{mpi.Value(rank+3) % 4}, p.Threads[0].WaitsFor)
	}
	live := rankscope(t, "why", job.Target()).stdout
	contains(t, live, "DEADLOCK  4 ranks on 1 node")
	contains(t, live, fmt.Sprintf("rank 0 waits in MPI_Recv at recv_ring.c:%d for tag 7 from rank 3", line))

	saved := capture(t, job.Target())
	same(t, "from a snapshot", live, rankscope(t, "why", saved).stdout)
	same(t, "stacks from a snapshot", rankscope(t, "stacks", job.Target()).stdout, rankscope(t, "stacks", saved).stdout)
}

func TestMissingRanksLeaveTheVerdictOpenUntilTheyAreGiven(t *testing.T) {
	job := testjob.Debian().Run(t, ringSource, 4)
	expectVerdictAtRest(t, ringOf(4), job)
	same(t, "missing", []int{0, 2, 3}, expectVerdict(t, unknown(), strconv.Itoa(job.PIDs[1]), "--only").MissingRanks)

	dir := t.TempDir()
	low, high := filepath.Join(dir, "low"), filepath.Join(dir, "high")
	rankscope(t, "capture", job.Target(), "--ranks", "0-1", "-o", low)
	rankscope(t, "capture", job.Target(), "--ranks", "[2,3]", "-o", high)
	same(t, "missing", []int{2, 3}, expectVerdict(t, unknown(), low).MissingRanks)
	expectVerdict(t, ringOf(4), low, high)
	same(t, "processes with --ranks", 1, len(expectVerdict(t, ringOf(4), dir, "--ranks", "2").Processes))
}

func TestTheShippedSnapshotIsExplained(t *testing.T) {
	want := deadlock(0, 1)
	want.Finding = "needs-buffering"
	want.Calls = []string{"Send", "Send", "Recv", "Recv"}
	expectVerdict(t, want, shippedSnapshot())
}

func TestASlowRankIsShownWithItsFramesAndWhatItDoes(t *testing.T) {
	job := cases.Find(t, "slow_rank").StartOn(t, testjob.Debian())
	contains(t, rankscope(t, "why", job.Target()).stdout,
		"Top frames of [2]:", "nanosleep", "main  slow_rank.c:", ", sleeping, while ranks [0-1,3] wait")
}

func TestTheGraphFoldsLikeRanks(t *testing.T) {
	job := testjob.Debian().Run(t, mpiWaitsSource, 5, "barrier")
	job.AwaitRest()
	r := rankscope(t, "why", job.Target(), "--format", "dot")
	same(t, "status", statusDeadlock, r.status)
	drawn := draw(t, "plain", r.stdout)
	contains(t, drawn, `"[0,2-4]\nMPI_Barrier`, "edge n0 n1", "edge n1 n0")
	same(t, "nodes", 2, strings.Count(drawn, "\nnode "))
}

// draw has Graphviz lay a graph out. It must have no complaint.
func draw(t *testing.T, format, graph string) string {
	testjob.Need(t, "dot")
	command := exec.Command("dot", "-T"+format)
	command.Stdin = strings.NewReader(graph)
	r := execute(t, command)
	same(t, "Graphviz's complaints", "", r.stderr)
	return r.stdout
}

func TestTheSiteIsTheUsersInEveryLanguage(t *testing.T) {
	const fortran = "mpi/languages.F90"
	programs := []struct {
		name   string
		source string
		flags  []string
	}{
		{"mpif.h", fortran, []string{"-DBINDING=1"}},
		{"use mpi", fortran, []string{"-DBINDING=2"}},
		{"use mpi_f08", fortran, []string{"-DBINDING=3"}},
		{"C++", "mpi/languages.cpp", nil},
		{"mpi4py", "mpi/languages.py", nil},
	}
	build := testjob.Debian()
	want := deadlock(1)
	want.Finding = "collective-absent"
	want.Calls = []string{"Allreduce", "*", "Allreduce"}
	markOfRank := []string{" reduces", " strays", " reduces"}
	for _, program := range programs {
		t.Run(program.name, func(t *testing.T) {
			launch := testjob.Launch{Ranks: 3}
			if filepath.Ext(program.source) == ".py" {
				launch.Command = testjob.MPI4Py(t, program.source)
			} else {
				launch.Command = []string{build.Compile(t, program.source, program.flags...)}
			}
			job := build.Start(t, launch)
			expectVerdictAtRest(t, want, job)
			for rank, p := range expectVerdict(t, want, job.KernelCores()).Processes {
				same(t, "file", testjob.Source(program.source), p.Site.File)
				same(t, "line", testjob.LineOf(t, program.source, markOfRank[rank]), p.Site.Line)
			}
		})
	}
}

func TestTheSiteOfACxxMutexIsTheUsers(t *testing.T) {
	const source = "stacks/mutexes.cpp"
	job := testjob.RunAlone(t, nil, testjob.Compile(t, source))
	document := expectVerdictAtRest(t, answer{Verdict: "deadlock", Finding: "self-lock"}, job)
	want := site{Function: "main", File: testjob.Source(source), Line: testjob.LineOf(t, source, "again(")}
	same(t, "site", want, document.Processes[0].Site)
}

func TestALockThatIsLeftLockedComesBeforeTheBarrierThatItHoldsUp(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.Compile(t, "openmp/left_early.cpp", "-fopenmp"))
	document := expectVerdictAtRest(t, answer{Verdict: "deadlock", Finding: "barrier-absent"}, job)
	same(t, "first finding", "lock-cycle", document.Findings[0].Kind)
}

func TestAWrongTagComesBeforeTheBarrierThatItHoldsUp(t *testing.T) {
	job := testjob.Debian().Start(t, testjob.Launch{Ranks: 2, Command: testjob.MPI4Py(t, "mpi/farm.py")})
	document := expectVerdictAtRest(t, answer{Verdict: "deadlock", Finding: "collective-absent"}, job)
	same(t, "first finding", "tag-mismatch", document.Findings[0].Kind)
}
