package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestQueuesAreTheKnownTableLiveFromCoresAndFromASnapshot(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, queuesSource, 3)
		document := expectRowsAtRest(t, knownQueues(), brief, job)
		for rank, p := range document.Processes {
			same(t, "pid", job.PIDs[rank], p.PID)
			at := slices.IndexFunc(p.Communicators, func(c communicator) bool { return c.Name == "reversed" })
			reversed := p.Communicators[at]
			same(t, "rank in reversed", 2-rank, reversed.Rank)
			same(t, "members of reversed", []mpi.Value{2, 1, 0}, document.Groups[reversed.Group].Members)
		}
		same(t, "groups: the world, its reverse and three selves", 5, len(document.Groups))

		live := queuesInBothFormats(t, job.Target())
		contains(t, live, "2 (local 0)", "2 x MPI_DOUBLE")
		same(t, "from a snapshot", live, queuesInBothFormats(t, capture(t, job.Target())))
		if build == testjob.Debian() || testjob.Exhaustive() {
			same(t, "from gdb's cores", live, queuesInBothFormats(t, job.Gcore()))
		}
		cores := job.KernelCores()
		same(t, "from the kernel's cores", live, queuesInBothFormats(t, cores))

		example := run(t, built(t, "examples/queues"), filepath.Join(cores, "rank-1"))
		contains(t, example.stdout, "reversed: rank 1 of 3", "message: peer 2, tag 22, 20 bytes, pending")
	})
}

func queuesInBothFormats(t *testing.T, target string) string {
	document := rankscope(t, "queues", target, "--format", "json")
	text := rankscope(t, "queues", target)
	return document.stdout + document.warnings() + text.stdout + text.warnings()
}

func TestRandomQueuesMatchWhatTheProgramPosted(t *testing.T) {
	type trial struct {
		seed       int
		operations int
		twoNodes   bool
	}
	// One operation in fifteen leaves nothing, so 10,800 leave about 10,000.
	trials := []trial{{seed: 1, operations: 10800}, {seed: 2, operations: 300, twoNodes: true}}
	for seed := 3; seed < testjob.Rounds(3, 12); seed++ {
		trials = append(trials, trial{seed: seed, operations: 10 << (seed % 10), twoNodes: seed%2 == 0})
	}
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, "mpi/random_queues.c")
		for _, trial := range trials {
			if trial.operations > 1000 && build != testjob.Debian() && !testjob.Exhaustive() {
				continue
			}
			t.Run(fmt.Sprintf("%+v", trial), func(t *testing.T) {
				command := []string{program, strconv.Itoa(trial.seed), strconv.Itoa(trial.operations)}
				job := build.Start(t, testjob.Launch{Ranks: 4, Command: command, TwoNodes: trial.twoNodes})
				job.AwaitRest()
				document, _ := ask[queuesDocument](t, "queues", job.Target())
				same(t, "queues", postedRows(t, job), inOrder(document.rows(full)))
				fitsAScreen(t, "queues", job.Target())
			})
		}
	})
}

// withStatus adds to [brief] all that an entry says of its state.
func withStatus(i item) string {
	parts := []string{brief(i), i.Status}
	if i.Mode != "" {
		parts = append(parts, i.Mode)
	}
	if i.Kind == "probe" {
		parts = append(parts, i.Kind)
	}
	if i.Freed {
		parts = append(parts, "freed")
	}
	if i.Actual != nil {
		parts = append(parts, fmt.Sprintf("=%v,%v,%v", i.Actual.PeerWorld, i.Actual.Tag, i.Actual.Bytes))
	}
	return strings.Join(parts, " ")
}

func TestEveryStatusOfARequestIsTold(t *testing.T) {
	const source = "mpi/statuses.c"
	want := []string{
		"0 sends MPI_COMM_WORLD 2 5 1048576 pending buffered freed",
		"0 sends MPI_COMM_WORLD 2 4 4 inactive ready",
		"0 receives MPI_COMM_WORLD any 1 16 complete =1,1,8",
		"0 receives MPI_COMM_WORLD 1 2 4 cancelled",
		"0 receives MPI_COMM_WORLD 1 3 4 pending freed",
		"0 receives MPI_COMM_WORLD 1 any 1048576 matched =1,6,?",
		"0 receives MPI_COMM_WORLD 2 8 4 awaited pending",
		"0 receives MPI_COMM_WORLD 2 9 4 awaited pending",
		"1 sends MPI_COMM_WORLD 0 6 1048576 matched standard",
		"1 in-flight MPI_COMM_WORLD 3 from 0",
		"2 receives MPI_COMM_WORLD 0 10 ? awaited pending probe",
		"2 unexpected MPI_COMM_WORLD 0 5 1048576 pending",
	}
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		t.Run("single", func(t *testing.T) { expectRowsAtRest(t, want, withStatus, build.Run(t, source, 3)) })
		t.Run("multiple", func(t *testing.T) {
			expectRowsAtRest(t, want, withStatus, build.Run(t, source, 3, "threads"))
		})
	})
}

func TestOnlyTheRequestOfTheWaitIsAwaited(t *testing.T) {
	want := []string{
		"0 receives MPI_COMM_WORLD 1 1 4",
		"0 receives MPI_COMM_WORLD 2 2 4 awaited",
		"1 receives MPI_COMM_WORLD 0 3 4 awaited",
	}
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		expectRowsAtRest(t, want, brief, build.Run(t, "hangs/mpi/wait_one_of_many.c", 3))
	})
}

func onTwoNodes(t *testing.T, build testjob.MPI, source string) *testjob.Job {
	job := build.Start(t, testjob.Launch{Ranks: 4, Command: []string{build.Compile(t, source)}, TwoNodes: true})
	job.AwaitRest()
	return job
}

func TestPeersOfAnIntercommunicatorAreInItsRemoteGroup(t *testing.T) {
	peers := func(i item) string { return fmt.Sprint(i.Peer, i.PeerWorld) }
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := onTwoNodes(t, build, "hangs/mpi/intercommunicator.c")
		expectRows(t, []string{"0 receives  1 3", "3 receives  0 0"}, peers, job.Target())
	})
}

// In a ring, each rank has a member on the other node that it never needs, and so holds packed.
func TestPeersOnAnotherNodeHaveTheirWorldRanks(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		document, _ := ask[queuesDocument](t, "queues", onTwoNodes(t, build, ringSource).Target())
		same(t, "processes", 4, len(document.Processes))
		for _, p := range document.Processes {
			same(t, "members of the world", []mpi.Value{0, 1, 2, 3}, document.Groups[p.Communicators[0].Group].Members)
		}
	})
}

func TestAProgramWithOnlySessionsIsRead(t *testing.T) {
	job := testjob.OpenMPI5().Run(t, "mpi/sessions.c", 3)
	want := []string{
		"0 receives reversed 2 4 4 awaited",
		"0 unexpected reversed 1 3 4",
		"1 receives reversed 0 4 4 awaited",
		"1 unexpected reversed 2 3 4",
		"2 receives reversed 1 4 4 awaited",
		"2 unexpected reversed 0 3 4",
	}
	expectRowsAtRest(t, want, brief, job)
	expectVerdict(t, ringOf(3), job.KernelCores())
}

func TestTheLibrarysOwnRequestsAreShownOnlyWhenAsked(t *testing.T) {
	const allreduceTag = "-12"
	job := testjob.Debian().Run(t, "hangs/mpi/early_return.c", 2)
	expectRowsAtRest(t, nil, brief, job)
	contains(t, rankscope(t, "queues", job.Target()).stdout, "--internal")
	want := []string{
		"0 receives MPI_COMM_WORLD 1 " + allreduceTag + " 4 awaited",
		"1 unexpected MPI_COMM_WORLD 0 " + allreduceTag + " 4",
	}
	expectRows(t, want, brief, job.Target(), "--internal")
}
