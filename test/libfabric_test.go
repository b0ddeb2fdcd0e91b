package test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func randomQueues(t *testing.T, build testjob.MPI, seed, operations int, env ...string) *testjob.Job {
	command := []string{build.Compile(t, "mpi/random_queues.c"), strconv.Itoa(seed), strconv.Itoa(operations)}
	job := build.Start(t, testjob.Launch{Ranks: 4, Command: command, Env: env})
	job.AwaitRest()
	return job
}

// compareWithPosted fails unless the queues of random_queues.c show only what it has posted, and all of that if they
// are complete. It gives the cells of the support table.
func compareWithPosted(t *testing.T, posted []string, target string) []string {
	t.Helper()
	queues, _ := ask[queuesDocument](t, "queues", target)
	c := newQueueComparison(posted)
	for _, shown := range queues.rows(full) {
		must(t, c.add(strings.Fields(shown)))
	}
	return c.summary(t)
}

// leavesWholeCores is false on shm, whose commands lie in a file that a core leaves out, and where a rank has exited:
// over libfabric, MPICH does not wait for the others in MPI_Finalize.
func leavesWholeCores(build testjob.MPI, c cases.Case) bool {
	hasExited := build.MPICH && slices.Contains(c.Calls, "Finalize")
	return build.Provider != testjob.ProviderShm && !hasExited
}

// answerOfCores allows for the sockets, of which a core holds nothing. Only a send whose message is seen at its
// receiver needs nothing from those.
func answerOfCores(c cases.Case) answer {
	want := c.Answer
	if want.Verdict == "deadlock" && want.Finding != "needs-buffering" {
		want.Verdict = "stalled"
	}
	return want
}

func TestHangsOverLibfabricGetTheirVerdict(t *testing.T) {
	matrix := cases.ReadMatrix(t, "mpi.txt")
	testjob.Each(t, testjob.OverLibfabric(), func(t *testing.T, build testjob.MPI) {
		for _, c := range cases.OfMPI(t) {
			plan := matrix.Plan(c, build.Name)
			if !plan.Run {
				continue
			}
			t.Run(c.Name, func(t *testing.T) {
				job := c.StartOn(t, build)
				verifyLive(t, c, job, false)
				if plan.Cores && leavesWholeCores(build, c) {
					expectVerdict(t, answerOfCores(c), job.KernelCores())
				}
			})
		}
	})
}

func TestRandomQueuesOverLibfabricMatchWhatTheProgramPosted(t *testing.T) {
	// The support table's test has a job of each kind in `make test`.
	testjob.OnlyExhaustive(t)
	testjob.Each(t, testjob.OverLibfabric(), func(t *testing.T, build testjob.MPI) {
		job := randomQueues(t, build, 2, 3000, "FI_TCP_MAX_SAVED=4000")
		posted := postedRows(t, job)
		live := compareWithPosted(t, posted, job.Target())
		same(t, "the state", "complete", live[0])
		if build.Provider == testjob.ProviderShm {
			// Its commands lie in a file, which a core leaves out.
			live[0] = "partial"
		}
		same(t, "the state in cores", live[0], compareWithPosted(t, posted, job.KernelCores())[0])
	})
}

// dividedNode has MPICH use shared memory within each half of the ranks, and libfabric between them.
func dividedNode() []string {
	return []string{"MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NUM_CLIQUES=2", "FI_TCP_MAX_SAVED_SIZE=16384"}
}

func TestSharedMemoryAndLibfabricAreReadTogether(t *testing.T) {
	names := testjob.Tiered([]string{"mpich-5.0"}, "mpich-4.2", "mpich-4.3")
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			job := randomQueues(t, testjob.MPICH(name), 3, 400, dividedNode()...)
			same(t, "the state", "complete", compareWithPosted(t, postedRows(t, job), job.Target())[0])
			expectVerdict(t, deadlock(0, 1, 2, 3), job.Target())
		})
	}
}

func TestEverySpellingOfNoLocalLeadsToLibfabric(t *testing.T) {
	testjob.OnlyExhaustive(t)
	spellings := testjob.Tiered([]string{"MPICH_NOLOCAL=1"},
		"MPIR_PARAM_NOLOCAL=1", "MPICH_NO_LOCAL=yes", "MPIR_CVAR_NO_LOCAL=1", "MPICH_ODD_EVEN_CLIQUES=1")
	for _, spelling := range spellings {
		t.Run(spelling, func(t *testing.T) {
			env := []string{spelling, "MPIR_CVAR_CH4_NETMOD=ofi", "FI_TCP_MAX_SAVED_SIZE=16384"}
			job := cases.Find(t, "queues").StartOn(t, testjob.MPICH("mpich-4.3"), env...)
			expectRows(t, knownQueues(), brief, job.Target())
		})
	}
}

func TestMessagesThatStayInTheSocketMakeTheirQueuePartial(t *testing.T) {
	job := testjob.MPICH("mpich-5.0").Over(testjob.ProviderTCP).Run(t, "mpi/flood.c", 2)
	job.AwaitRest()
	// The provider saves 64, and has read the header of one more.
	want := []string{"0 receives MPI_COMM_WORLD 1 1000 4 awaited", "0 unexpected MPI_COMM_WORLD partial"}
	for tag := range 65 {
		want = append(want, "0 unexpected MPI_COMM_WORLD 1 "+strconv.Itoa(tag)+" 4")
	}
	want = append(want, "0 unexpected MPI_COMM_SELF partial", "1 receives MPI_COMM_WORLD 0 0 4 awaited")
	document := expectRows(t, want, brief, job.Target())
	contains(t, document.Processes[0].Communicators[0].Unexpected.Reason, "FI_TCP_MAX_SAVED")
}

// Another thread can post the receives that let the awaited message through.
func TestAMessageThatIsHeldBackFromThreadsIsNoDeadlock(t *testing.T) {
	job := testjob.MPICH("mpich-5.0").Over(testjob.ProviderTCP).Run(t, "mpi/flood.c", 2, "threads")
	job.AwaitRest()
	document, _ := ask[queuesDocument](t, "queues", job.Target())
	same(t, "the receives", "partial", document.Processes[0].Communicators[0].Receives.State)
	lacks(t, rankscope(t, "why", job.Target()).stdout, "DEADLOCK")
}

// A rank that stays outside MPI does not take its completions, and one whose sender does leaves a transfer half done.
func TestOperationsThatHaveLeftLibfabricsQueuesAreAccountedFor(t *testing.T) {
	testjob.OnlyExhaustive(t)
	all := testjob.OverLibfabric()
	for _, build := range testjob.Tiered(all[:1], all[1:]...) {
		t.Run(build.Name, func(t *testing.T) {
			job := build.Run(t, "mpi/half_done.c", 2)
			job.AwaitRest()
			document, _ := ask[queuesDocument](t, "queues", job.Target())
			lacks(t, strings.Join(document.rows(brief), "\n"), "partial")
			expectVerdict(t, answer{Verdict: "stalled", Culprits: []int{1}}, job.Target())
		})
	}
}

func TestAnotherProviderGivesWhatOpenMPIKeeps(t *testing.T) {
	job := cases.Find(t, "recv_ring").StartOn(t, testjob.Debian(), testjob.OverOFI()...)
	document, _ := ask[queuesDocument](t, "queues", job.Target())
	same(t, "processes", 4, len(document.Processes))
	for _, p := range document.Processes {
		world := p.Communicators[0]
		for _, q := range world.queues() {
			same(t, "state", "partial", q.State)
			contains(t, q.Reason, "provider")
		}
		same(t, "receives", 1, len(world.Receives.Items))
		same(t, "the peer", (p.Rank+3)%4, world.Receives.Items[0].PeerWorld)
	}
}

func TestHealthyJobsOverLibfabricAreNeverCalledDeadlocked(t *testing.T) {
	testjob.OnlyExhaustive(t)
	s := soak{captures: 8}
	testjob.Each(t, testjob.OverLibfabric(), func(t *testing.T, build testjob.MPI) {
		for _, mode := range []string{"busy_ring", "busy"} {
			t.Run(mode, func(t *testing.T) { s.verify(t, build.Run(t, mpiWaitsSource, 2, mode), false) })
		}
	})
	s.expectMostlyRunning(t)
}
