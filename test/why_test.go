package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

type whyDocument struct {
	Verdict        string `json:"verdict"`
	Confirmed      bool   `json:"confirmed"`
	Culprits       []int  `json:"culprits"`
	CulpritThreads []struct {
		Rank      mpi.Value `json:"rank"`
		OSThread  int       `json:"os_tid"`
		ThreadNum mpi.Value `json:"thread_num"`
	} `json:"culprit_threads"`
	MissingRanks []int `json:"missing_ranks"`
	Findings     []struct {
		Kind    string `json:"kind"`
		Summary string `json:"summary"`
	} `json:"findings"`
	Processes []struct {
		process
		Call    string `json:"call"`
		Site    site   `json:"site"`
		Threads []struct {
			OSThread int         `json:"os_tid"`
			WaitsFor []mpi.Value `json:"waits_for"`
		} `json:"threads"`
	} `json:"processes"`
}

// hang is a row of a cases.tsv. Zero fields are not checked.
type hang struct {
	source           string
	args             []string
	ranks            int
	verdict, finding string
	culprits         []int
	calls            []string
	threads          []int
}

func readCases(t *testing.T, folder string) []hang {
	t.Helper()
	text, err := os.ReadFile(testjob.Source(folder + "/cases.tsv"))
	must(t, err)
	words := func(field string) []string {
		if field == "-" || field == "*" {
			return nil
		}
		return strings.Split(field, ",")
	}
	numbers := func(field string) (list []int) {
		for _, word := range words(field) {
			number, err := strconv.Atoi(word)
			must(t, err)
			list = append(list, number)
		}
		return list
	}
	var cases []hang
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		f := strings.Split(line, "\t")
		command := strings.Fields(f[0])
		cases = append(cases, hang{
			source: filepath.Join(folder, command[0]), args: command[1:], ranks: numbers(f[1])[0], verdict: f[2],
			culprits: numbers(f[3]), finding: strings.Join(words(f[4]), ""), calls: words(f[5]), threads: numbers(f[6]),
		})
		// A twin has its verdict, then its culprits: ranks if it has any, else threads.
		if h := &cases[len(cases)-1]; len(f) > 7 && f[7] != "-" {
			verdict, culprits, _ := strings.Cut(f[7], " ")
			twin := hang{source: h.source, args: append(slices.Clone(h.args), "twin"), ranks: h.ranks, verdict: verdict}
			if culprits != "" && h.ranks > 0 {
				twin.culprits = numbers(culprits)
			} else if culprits != "" {
				twin.threads = numbers(culprits)
			}
			cases = append(cases, twin)
		}
	}
	return cases
}

func (h hang) name() string {
	return strings.Join(append([]string{filepath.Base(h.source)}, h.args...), " ")
}

func (h hang) check(d whyDocument, status int) error {
	errs := []error{differ(h.verdict, d.Verdict), differ(map[string]int{"deadlock": 3, "unknown": 4}[h.verdict], status)}
	if h.culprits != nil {
		errs = append(errs, differ(h.culprits, d.Culprits))
	}
	var kinds []string
	for _, finding := range d.Findings {
		kinds = append(kinds, finding.Kind)
	}
	if len(kinds) == 0 && d.Verdict != "running" {
		errs = append(errs, errors.New("no finding explains the verdict"))
	}
	if h.finding != "" && !slices.Contains(kinds, h.finding) {
		errs = append(errs, fmt.Errorf("the findings %v lack %s", kinds, h.finding))
	}
	for _, p := range d.Processes {
		if h.calls == nil || h.calls[p.Rank] == "*" || h.calls[p.Rank] == "Finalize" && p.Exited {
			continue
		}
		errs = append(errs, differ(strings.TrimSuffix("MPI_"+h.calls[p.Rank], "MPI_-"), p.Call))
	}
	if h.threads != nil {
		var threads []int
		for _, thread := range d.CulpritThreads {
			threads = append(threads, int(thread.ThreadNum))
		}
		errs = append(errs, differ(h.threads, slices.Sorted(slices.Values(threads))))
	}
	return errors.Join(errs...)
}

// awaitVerdict waits until a job has come to its hang. A false deadlock on the way fails at once.
func awaitVerdict(t testing.TB, want hang, targets ...string) whyDocument {
	t.Helper()
	var document whyDocument
	_, liveErr := strconv.Atoi(targets[0])
	testjob.Eventually(t, func() error {
		var r result
		document, r = ask[whyDocument](t, append([]string{"why"}, targets...)...)
		err := want.check(document, r.status)
		if err == nil {
			return nil
		}
		err = fmt.Errorf("%w\n%s", err, rankscope(t, append([]string{"why"}, targets...)...).stdout)
		if liveErr != nil || document.Verdict == "deadlock" && want.verdict != "deadlock" {
			t.Fatal(err)
		}
		return err
	})
	return document
}

// allCases has the reference hangs, then a program and its twin for each kind of wait.
func allCases(t *testing.T) []hang { return append(readCases(t, "hangs"), readCases(t, ".")...) }

func (h hang) showsInCores() bool { return h.finding != "polling" && h.verdict != "running" }

// verify also takes cores, except of jobs that can be judged only live.
func (h hang) verify(t *testing.T, job *testjob.Job) {
	document := awaitVerdict(t, h, job.Target())
	// No counter shows that a call on a window has not returned.
	if !slices.ContainsFunc(h.calls, func(call string) bool { return slices.Contains([]string{"Win_start", "Win_wait", "Win_lock"}, call) }) {
		same(t, "confirmed", h.verdict == "deadlock", document.Confirmed)
	}
	if h.showsInCores() && (testjob.Exhaustive() || !slices.Contains(h.args, "twin")) {
		awaitVerdict(t, h, job.KernelCores())
	}
}

func TestHangsOfMPIGetTheirVerdict(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		mine := testjob.Turns(slices.Index(testjob.OpenMPIs(), build), len(testjob.OpenMPIs()))
		for _, want := range allCases(t) {
			// Debian's build gets every reference hang.
			if want.ranks == 0 || !mine() && (build.Prefix != "/usr" || len(want.args) > 0) {
				continue
			}
			command := append([]string{build.Compile(t, want.source)}, want.args...)
			t.Run(want.name(), func(t *testing.T) {
				want.verify(t, build.Start(t, testjob.Launch{Ranks: want.ranks, Command: command}))
			})
		}
	})
}

func TestHangsOfThreadsGetTheirVerdict(t *testing.T) {
	eachOpenMP(t, func(t *testing.T, build testjob.OpenMP) {
		mine, everyWay := testjob.Turns(len(build.Name), 3), testjob.Turns(len(build.Name), 2)
		for _, want := range allCases(t) {
			if want.ranks > 0 || build.Library != "" && !mine() {
				continue
			}
			command := append([]string{build.Compile(t, want.source)}, want.args...)
			verify := func(t *testing.T, env []string) {
				// This release nests teams only if the older switch is on too.
				if strings.HasPrefix(build.Name, "libgomp-9") {
					env = append(env, "OMP_NESTED=true")
				}
				want.verify(t, testjob.RunAlone(t, env, command...))
			}
			if testjob.Exhaustive() || build.Library == "" && want.verdict == "deadlock" && everyWay() {
				eachSetUp(t, build, want.name(), verify)
			} else {
				t.Run(want.name(), func(t *testing.T) { verify(t, nil) })
			}
		}
	})
}

func TestACycleIsExplainedWithEachCallSite(t *testing.T) {
	const source = "hangs/mpi/recv_ring.c"
	job := testjob.Debian().Run(t, source, 4)
	line := testjob.LineOf(t, source, "MPI_Recv")
	for rank, p := range awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0, 1, 2, 3}}, job.Target()).Processes {
		same(t, "site", site{"main", testjob.Source(source), line}, p.Site)
		same(t, "waits for", []mpi.Value{mpi.Value(rank+3) % 4}, p.Threads[0].WaitsFor)
	}
	live := rankscope(t, "why", job.Target())
	contains(t, live.stdout, "DEADLOCK  4 ranks on 1 node", fmt.Sprintf("rank 0 waits in MPI_Recv at recv_ring.c:%d for tag 7 from rank 3", line))

	saved := filepath.Join(t.TempDir(), "saved")
	rankscope(t, "capture", job.Target(), "-o", saved)
	same(t, "from a snapshot", live.stdout, rankscope(t, "why", saved).stdout)
	same(t, "stacks from a snapshot", rankscope(t, "stacks", job.Target()).stdout, rankscope(t, "stacks", saved).stdout)
}

func TestMissingRanksLeaveTheVerdictOpenUntilTheyAreGiven(t *testing.T) {
	job, dir := testjob.Debian().Run(t, "hangs/mpi/recv_ring.c", 4), t.TempDir()
	deadlock := hang{verdict: "deadlock", culprits: []int{0, 1, 2, 3}}
	awaitVerdict(t, deadlock, job.Target())
	same(t, "missing", []int{0, 2, 3}, awaitVerdict(t, hang{verdict: "unknown"}, strconv.Itoa(job.PIDs[1]), "--only").MissingRanks)

	low, high := filepath.Join(dir, "low"), filepath.Join(dir, "high")
	rankscope(t, "capture", job.Target(), "--ranks", "0-1", "-o", low)
	rankscope(t, "capture", job.Target(), "--ranks", "[2,3]", "-o", high)
	same(t, "missing", []int{2, 3}, awaitVerdict(t, hang{verdict: "unknown"}, low).MissingRanks)
	awaitVerdict(t, deadlock, low, high)
	same(t, "processes with --ranks", 1, len(awaitVerdict(t, deadlock, dir, "--ranks", "2").Processes))
}

func TestTheShippedSnapshotIsExplained(t *testing.T) {
	awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0, 1}, finding: "needs-buffering", calls: []string{"Send", "Send", "Recv", "Recv"}},
		testjob.Source("../examples/halo.snapshot"))
}
