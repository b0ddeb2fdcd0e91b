package test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

type queuesDocument struct {
	MissingRanks []int `json:"missing_ranks"`
	Groups       []struct {
		Members []mpi.Value `json:"members"`
	} `json:"groups"`
	Processes []struct {
		process
		Communicators []communicator `json:"communicators"`
	} `json:"processes"`
}

type communicator struct {
	Name       string `json:"name"`
	Size       int    `json:"size"`
	Rank       int    `json:"rank"`
	Group      int    `json:"group"`
	Sends      queue  `json:"sends"`
	Receives   queue  `json:"receives"`
	Unexpected queue  `json:"unexpected"`
	InFlight   []struct {
		PeerWorld int `json:"peer_world"`
		Count     int `json:"count"`
	} `json:"in_flight"`
}

type queue struct {
	State  string `json:"state"`
	Reason string `json:"reason"`
	Items  []item `json:"items"`
}

type envelope struct {
	Peer      mpi.Value `json:"peer"`
	PeerWorld mpi.Value `json:"peer_world"`
	Tag       mpi.Value `json:"tag"`
	Bytes     mpi.Value `json:"bytes"`
}

type item struct {
	envelope
	Kind     string    `json:"kind"`
	Status   string    `json:"status"`
	Count    mpi.Value `json:"count"`
	Datatype string    `json:"datatype"`
	Mode     string    `json:"mode"`
	Buffer   string    `json:"buffer"`
	Awaited  *bool     `json:"awaited"`
	Freed    bool      `json:"freed"`
	Actual   *envelope `json:"actual"`
	Inferred []string  `json:"inferred"`
}

func (c *communicator) queues(yield func(string, queue) bool) {
	_ = yield("sends", c.Sends) && yield("receives", c.Receives) && yield("unexpected", c.Unexpected)
}

// rows gives "RANK QUEUE COMMUNICATOR " and a description for every entry, and a
// row for every queue that is not complete.
func (d queuesDocument) rows(describe func(item) string) []string {
	var rows []string
	for _, p := range d.Processes {
		for _, comm := range p.Communicators {
			for name, q := range comm.queues {
				prefix := fmt.Sprintf("%v %s %s ", p.Rank, name, comm.Name)
				if q.State != "complete" {
					rows = append(rows, prefix+q.State)
				}
				for _, entry := range q.Items {
					rows = append(rows, prefix+describe(entry))
				}
			}
			for _, inFlight := range comm.InFlight {
				rows = append(rows, fmt.Sprintf("%v in-flight %s %d from %d", p.Rank, comm.Name, inFlight.Count, inFlight.PeerWorld))
			}
		}
	}
	return rows
}

func brief(i item) string {
	text := fmt.Sprintf("%v %v %v", i.PeerWorld, i.Tag, i.Bytes)
	if i.Awaited == nil {
		return text + " maybe-awaited"
	} else if *i.Awaited {
		return text + " awaited"
	}
	return text
}

// awaitRows waits until a job's queues have the given rows.
func awaitRows(t *testing.T, want []string, describe func(item) string, args ...string) queuesDocument {
	t.Helper()
	var document queuesDocument
	testjob.Eventually(t, func() error {
		document, _ = ask[queuesDocument](t, append([]string{"queues"}, args...)...)
		return differ(want, document.rows(describe))
	})
	return document
}

// knownQueues is the table of testdata/hangs/README.md, with the blocking receives.
func knownQueues() []string {
	return []string{
		"0 sends MPI_COMM_WORLD 1 21 1048576",
		"0 receives MPI_COMM_WORLD 1 11 12",
		"0 receives MPI_COMM_WORLD 1 30 4 awaited",
		"0 receives reversed 2 12 16",
		"0 receives reversed any any 4",
		"1 receives MPI_COMM_WORLD 2 30 4 awaited",
		"1 unexpected MPI_COMM_WORLD 0 21 1048576",
		"1 unexpected MPI_COMM_WORLD 2 22 20",
		"2 receives MPI_COMM_WORLD 0 30 4 awaited",
	}
}

func TestQueuesAreTheKnownTableLiveFromCoresAndFromASnapshot(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, "hangs/mpi/queues.c", 3)
		document := awaitRows(t, knownQueues(), brief, job.Target())
		for rank, p := range document.Processes {
			same(t, "pid", job.PIDs[rank], p.PID)
			reversed := p.Communicators[slices.IndexFunc(p.Communicators, func(c communicator) bool { return c.Name == "reversed" })]
			same(t, "rank in reversed", 2-rank, reversed.Rank)
			same(t, "members of reversed", []mpi.Value{2, 1, 0}, document.Groups[reversed.Group].Members)
		}
		same(t, "groups: the world, its reverse and three selves", 5, len(document.Groups))

		answers := func(target string) []result {
			return []result{rankscope(t, "queues", target, "--format", "json"), rankscope(t, "queues", target)}
		}
		live := answers(job.Target())
		contains(t, live[1].stdout, "2 (local 0)", "2 x MPI_DOUBLE")
		saved := filepath.Join(t.TempDir(), "saved")
		same(t, "status of capture", 0, rankscope(t, "capture", job.Target(), "-o", saved).status)
		sources := map[string]string{"snapshot": saved, "gcore": job.Gcore()}
		sources["kernel cores"] = job.KernelCores()
		for name, target := range sources {
			for i, answer := range answers(target) {
				same(t, name, live[i].stdout+live[i].stderr, answer.stdout+answer.warnings())
			}
		}

		example := execute(t, exec.Command(binary(t, "examples/queues"), filepath.Join(sources["kernel cores"], "rank-1")))
		contains(t, example.stdout, "reversed: rank 1 of 3", "message: peer 2, tag 22, 20 bytes, pending")
	})
}

func full(i item) string {
	dash := func(text string) string { return cmp.Or(strings.TrimPrefix(text, "?"), "-") }
	return fmt.Sprintf("%v %v %v %v %s %s %s %s %s", i.Peer, i.PeerWorld, i.Tag, i.Bytes, dash(i.Count.String()), dash(i.Datatype), dash(i.Mode), i.Status, dash(i.Buffer))
}

// inOrder keeps only the order that MPI gives: of receives within a communicator, and of messages between each pair.
func inOrder(rows []string) []string {
	key := func(row string) string {
		words := strings.Fields(row)
		if len(words) < 11 {
			return row
		}
		if words[1] == "receives" {
			words[3] = strconv.FormatBool(words[10] == "inactive")
		}
		return strings.Join(words[:4], " ")
	}
	keys := map[string][]string{}
	for _, row := range rows {
		keys[key(row)] = append(keys[key(row)], row)
	}
	rows = nil
	for _, k := range slices.Sorted(maps.Keys(keys)) {
		if strings.HasSuffix(k, "true") {
			slices.Sort(keys[k])
		}
		rows = append(rows, keys[k]...)
	}
	return rows
}

// postedRows gives what random_queues.c says that it has left.
func postedRows(t *testing.T, job *testjob.Job) (rows []string) {
	for rank := range job.PIDs {
		posted, err := os.ReadFile(filepath.Join(job.Dir, fmt.Sprintf("posted.%d", rank)))
		must(t, err)
		rows = append(rows, strings.Split(strings.TrimSpace(string(posted)), "\n")...)
	}
	return inOrder(rows)
}

func TestRandomQueuesMatchWhatTheProgramPosted(t *testing.T) {
	const ranks = 4
	type trial struct {
		seed, operations int
		twoNodes         bool
	}
	// One operation in fifteen leaves nothing, so 10,800 leave about 10,000.
	trials := []trial{{1, 10800, false}, {2, 300, true}}
	for seed := 3; seed < 12 && testjob.Exhaustive(); seed++ {
		trials = append(trials, trial{seed, 10 << (seed % 10), seed%2 == 0})
	}
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, "mpi/random_queues.c")
		for _, trial := range trials {
			t.Run(fmt.Sprintf("%+v", trial), func(t *testing.T) {
				command := []string{program, strconv.Itoa(trial.seed), strconv.Itoa(trial.operations)}
				job := build.Start(t, testjob.Launch{Ranks: ranks, Command: command, TwoNodes: trial.twoNodes})
				want := postedRows(t, job)
				testjob.Eventually(t, func() error {
					document, _ := ask[queuesDocument](t, "queues", job.Target())
					return differ(want, inOrder(document.rows(full)))
				})
				if lines := strings.Count(rankscope(t, "queues", job.Target()).stdout, "\n"); lines > 45 {
					t.Errorf("the text has %d lines, which is more than a screen", lines)
				}
			})
		}
	})
}

func TestEveryStatusOfARequestIsTold(t *testing.T) {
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
	describe := func(i item) string {
		words := []string{brief(i), i.Status, i.Mode}
		if i.Kind == "probe" {
			words = append(words, i.Kind)
		}
		if i.Freed {
			words = append(words, "freed")
		}
		if i.Actual != nil {
			words = append(words, fmt.Sprintf("=%v,%v,%v", i.Actual.PeerWorld, i.Actual.Tag, i.Actual.Bytes))
		}
		return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	}
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		t.Run("single", func(t *testing.T) { awaitRows(t, want, describe, build.Run(t, "mpi/statuses.c", 3).Target()) })
		t.Run("multiple", func(t *testing.T) {
			awaitRows(t, want, describe, build.Run(t, "mpi/statuses.c", 3, "threads").Target())
		})
	})
}

func TestOnlyTheRequestOfTheWaitIsAwaited(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		awaitRows(t, []string{
			"0 receives MPI_COMM_WORLD 1 1 4", "0 receives MPI_COMM_WORLD 2 2 4 awaited", "1 receives MPI_COMM_WORLD 0 3 4 awaited",
		}, brief, build.Run(t, "hangs/mpi/wait_one_of_many.c", 3).Target())
	})
}

func TestPeersOfAnIntercommunicatorAreInItsRemoteGroup(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := build.Start(t, testjob.Launch{Ranks: 4, Command: []string{build.Compile(t, "hangs/mpi/intercommunicator.c")}, TwoNodes: true})
		awaitRows(t, []string{"0 receives  1 3", "3 receives  0 0"}, func(i item) string { return fmt.Sprint(i.Peer, i.PeerWorld) }, job.Target())
	})
}

func TestPeersOnAnotherNodeHaveTheirWorldRanks(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		// In a ring, each rank has a member on the other node that it never needs, and so holds packed.
		job := build.Start(t, testjob.Launch{Ranks: 4, Command: []string{build.Compile(t, "hangs/mpi/recv_ring.c")}, TwoNodes: true})
		document, _ := ask[queuesDocument](t, "queues", job.Target())
		for _, p := range document.Processes {
			same(t, "members of the world", []mpi.Value{0, 1, 2, 3}, document.Groups[p.Communicators[0].Group].Members)
		}
	})
}

func TestAProgramWithOnlySessionsIsRead(t *testing.T) {
	job := testjob.OpenMPI5().Run(t, "mpi/sessions.c", 3)
	awaitRows(t, []string{
		"0 receives reversed 2 4 4 awaited", "0 unexpected reversed 1 3 4",
		"1 receives reversed 0 4 4 awaited", "1 unexpected reversed 2 3 4",
		"2 receives reversed 1 4 4 awaited", "2 unexpected reversed 0 3 4",
	}, brief, job.Target())
	awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0, 1, 2}, finding: "cycle"}, job.KernelCores())
}

func TestTheLibrarysOwnRequestsAreShownOnlyWhenAsked(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/early_return.c", 2)
	const allreduceTag = "-12"
	awaitRows(t, []string{"0 receives MPI_COMM_WORLD 1 " + allreduceTag + " 4 awaited", "1 unexpected MPI_COMM_WORLD 0 " + allreduceTag + " 4"},
		brief, job.Target(), "--internal")
	awaitRows(t, nil, brief, job.Target())
	contains(t, rankscope(t, "queues", job.Target()).stdout, "--internal")
}

// overOFI chooses a PML whose queues cannot be read.
func overOFI() []string {
	return append(testjob.Loopback(), "OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi", "OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm", "OMPI_MCA_opal_common_ofi_provider_include=tcp;ofi_rxm")
}

func TestAnotherPMLIsUnsupportedAndNeverEmpty(t *testing.T) {
	testjob.Each(t, []testjob.MPI{testjob.Debian()}, func(t *testing.T, build testjob.MPI) {
		job := build.Start(t, testjob.Launch{
			Ranks: 2, Command: []string{build.Compile(t, "hangs/mpi/recv_ring.c")},
			Env: overOFI(),
		})
		document, _ := ask[queuesDocument](t, "queues", job.Target())
		for _, p := range document.Processes {
			for _, q := range p.Communicators[0].queues {
				same(t, "state", "unsupported", q.State)
				contains(t, q.Reason, `PML "cm"`)
			}
		}
		awaitVerdict(t, hang{verdict: "unknown", calls: []string{"Recv", "Recv"}}, job.Target())
	})
}
