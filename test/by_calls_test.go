package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests are of the verdicts that rest on calls and their arguments alone.

const byCallsSource = "mpi/by_calls.c"

// answerByCalls is a case's answer as far as calls can show it.
func answerByCalls(c cases.Case) answer {
	want := c.Answer
	switch c.Name {
	case "tag_mismatch":
		// The message with the other tag is in a queue.
		want.Finding = "cycle"
	case "reduce_left_early":
		// Intel MPI keeps rank 1 in its reduction.
		want.Calls = nil
	case "split_halves":
		// Only the library knows the members of a half, so every rank of the knot is named.
		want.Culprits = []int{0, 1, 2, 3, 4, 5}
	}
	return want
}

func TestHangsGetTheirVerdictFromCallsAlone(t *testing.T) {
	inCI := map[string][]string{
		"intel-mpi-tcp":       {"recv_ring", "early_return", "nonblocking_collective", "slow_rank", "healthy"},
		"mpich-5.0-no-layout": {"send_send", "intercommunicator", "waitall_partial"},
	}
	testjob.Each(t, testjob.ByCallsAlone(), func(t *testing.T, build testjob.MPI) {
		for _, c := range cases.Reference(t) {
			isPlanned := testjob.Exhaustive() || slices.Contains(inCI[build.Name], c.Name)
			// In shared memory Intel MPI buffers those sends, so that the job hangs elsewhere.
			isBuffered := c.Name == "send_send" && build == testjob.Intel()
			if c.Ranks == 0 || !isPlanned || isBuffered {
				continue
			}
			t.Run(c.Name, func(t *testing.T) {
				document := expectVerdict(t, answerByCalls(c), c.StartOn(t, build).Target())
				same(t, "confirmed", false, document.Confirmed)
			})
		}
	})
}

func startByCalls(t *testing.T, build testjob.MPI, name string, ranks int, flags ...string) *testjob.Job {
	command := []string{build.Compile(t, byCallsSource, flags...), name}
	return build.Start(t, testjob.Launch{Ranks: ranks, Command: command})
}

// eachWayByCalls runs a test on unoptimised and optimised code. `make test` takes only the first, on one build.
func eachWayByCalls(t *testing.T, inCI testjob.MPI, test func(t *testing.T, build testjob.MPI, level string)) {
	builds := []testjob.MPI{inCI}
	if testjob.Exhaustive() {
		builds = testjob.ByCallsAlone()
	}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for _, level := range testjob.Tiered([]string{"-O0"}, "-O2") {
			t.Run(level, func(t *testing.T) { test(t, build, level) })
		}
	})
}

func TestAHealthyJobIsNeverDeadlockedByItsCalls(t *testing.T) {
	eachWayByCalls(t, testjob.Intel(), func(t *testing.T, build testjob.MPI, level string) {
		for _, name := range testjob.Tiered([]string{"uncounted_ring"}, "static_counter", "heap_counter") {
			t.Run(name, func(t *testing.T) {
				document, _ := ask[cases.Why](t, "why", startByCalls(t, build, name, 3, level).Target())
				lacks(t, document.Verdict, "deadlock")
			})
		}
		t.Run("long_transfer", func(t *testing.T) {
			testjob.OnlyExhaustive(t)
			document, _ := ask[cases.Why](t, "why", startByCalls(t, build, "long_transfer", 2, level).Target())
			lacks(t, document.Verdict, "deadlock")
		})
	})
}

func TestArgumentsProveNoMoreThanTheyShow(t *testing.T) {
	programs := []struct {
		name  string
		ranks int
		want  answer
	}{
		{"changed_peer", 3, answer{Verdict: "stalled", Culprits: []int{2}}},
		{"skips_on_duplicate", 3, deadlock(1)},
		{"shift", 3, deadlock(1)},
		{"queued_behind_sleeper", 3, answer{Verdict: "stalled"}},
		{"file_behind_sleeper", 2, answer{Verdict: "stalled", Culprits: []int{1}}},
	}
	eachWayByCalls(t, testjob.Intel(), func(t *testing.T, build testjob.MPI, level string) {
		for _, p := range testjob.Tiered(programs[:2], programs[2:]...) {
			t.Run(p.name, func(t *testing.T) {
				if p.name == "queued_behind_sleeper" && build.Provider != "" {
					t.Skip("the first send to a rank outside MPI blocks, since it needs a connection")
				}
				expectVerdictAtRest(t, p.want, startByCalls(t, build, p.name, p.ranks, level))
			})
		}
	})
}

func TestRecoveredArgumentsAreThoseThatTheProgramPassed(t *testing.T) {
	eachWayByCalls(t, testjob.Intel(), func(t *testing.T, build testjob.MPI, level string) {
		job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{build.Compile(t, ringSource, level)}})
		job.AwaitRest()
		text := rankscope(t, "why", "--format", "json", job.Target()).stdout
		for _, left := range []string{"0", "1", "2"} {
			contains(t, text, "tag 7 from rank "+left+" on MPI_COMM_WORLD (inferred)")
		}
		same(t, "marks", 3, strings.Count(text, `"inferred": true`))
	})
}
