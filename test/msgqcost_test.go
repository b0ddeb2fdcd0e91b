package test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// checkCheapAndRight takes a job that is stopped.
func checkCheapAndRight(t *testing.T, job *testjob.Job) {
	const mostBytes = 200_000
	view := newQueueHost(t).read(job)
	sameAsTheCommand(t, job, view)
	counts := having(view.others, " fetched ")
	same(t, "counts", len(job.PIDs), len(counts))
	t.Log(counts)
	for _, line := range counts {
		var rank, bytes int
		_, err := fmt.Sscanf(line, "%d fetched %d", &rank, &bytes)
		must(t, err)
		same(t, "ranks", true, slices.Contains(view.others, fmt.Sprint(rank, " rank ", rank)))
		if bytes >= mostBytes {
			t.Errorf("the library asks for %d bytes of rank %d", bytes, rank)
		}
	}
}

func TestTheQueueLibraryAsksForUnder200KBOfARank(t *testing.T) {
	builds := []testjob.MPI{testjob.OpenMPI4(), testjob.OpenMPI5().OverUCX(), testjob.MPICH("debian-mpich")}
	if testjob.Exhaustive() {
		builds = slices.Concat(testjob.MPIs(), testjob.FurtherMPICHs(), testjob.OverLibfabric())
	}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		checkCheapAndRight(t, stoppedAtRest(t, build, queuesSource, 3))
	})
}

// A stripped MPICH does not name its list of schedules.
func TestTheQueueLibraryFindsTheStepsOfACollectiveCheaply(t *testing.T) {
	testjob.OnlyExhaustive(t)
	builds := []testjob.MPI{testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-4.3")}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := cases.Find(t, "nonblocking_collective").StartOn(t, build)
		job.Stop()
		checkCheapAndRight(t, job)
	})
}

// MPICH's code names only the first interface's variables.
func TestTheQueueLibraryMissesNoVirtualInterface(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("mpich-4.3")}, testjob.MPICH("mpich-5.0"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		// Each communicator gets an interface of its own, also towards ranks of the same node.
		env := []string{"MPIR_CVAR_CH4_NUM_VCIS=3", "MPIR_CVAR_NOLOCAL=1"}
		job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{build.Compile(t, queuesSource)}, Env: env})
		job.AwaitRest()
		job.Stop()
		view := newQueueHost(t).read(job)
		same(t, "receives on the second communicator", 2, len(having(view.briefs(), "0 receives reversed")))
		sameAsTheCommand(t, job, view)
	})
}

func TestPadbListsTheQueues(t *testing.T) {
	padb := os.Getenv("RANKSCOPE_TEST_PADB")
	if padb == "" {
		t.Skip("RANKSCOPE_TEST_PADB names no padb")
	}
	testjob.Need(t, "gdb", "perl", "unshare", "ip")
	testjob.Each(t, testjob.MPIs(), func(t *testing.T, build testjob.MPI) {
		job := stoppedAtRest(t, build, queuesSource, 3)
		library := cLibrary(t, "msgq")
		start := time.Now()
		// padb listens on every interface, and connects to the host's name.
		const isolated = `hostname localhost && ip link set lo up && exec "$@"`
		r := run(t, "unshare", "--net", "--uts", "sh", "-c", isolated, "sh",
			padb, "-O", "rmgr=local", "-O", "mpi-dll="+library, "-Q", strconv.Itoa(job.PIDs[0]))
		t.Logf("padb takes %v", time.Since(start))
		contains(t, r.stdout, "'MPI_COMM_WORLD'", "'reversed'", "(pending_send)", "tag_wild 1",
			"Tag desired 11\n", "Tag desired 30\n", "Tag desired 12\n")
		same(t, "receives", 4, strings.Count(r.stdout, "(pending_receive)"))
	})
}
