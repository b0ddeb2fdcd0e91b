package test

import (
	"fmt"
	"io"
	"strconv"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const legalScript = "python/legal.py"

// forEachLegalScript starts one job for each seed: on Open MPI, and on each Python in turn.
func forEachLegalScript(t *testing.T, seeds, stalls int, test func(*testing.T, *testjob.Job)) {
	const withMPI = "mpi4py"
	platforms := append([]string{withMPI}, pythonsWithGIL()...)
	first := numberFrom(t, seedVariable, 0)
	for seed := first; seed < first+seeds; seed++ {
		platform := platforms[seed%len(platforms)]
		args := []string{strconv.Itoa(seed), strconv.Itoa(stalls)}
		env := []string{"PYTHONDONTWRITEBYTECODE=1"}
		t.Run(fmt.Sprintf("%d-%s", seed, platform), func(t *testing.T) {
			if platform == withMPI {
				command := append(testjob.MPI4Py(t, legalScript), append(args, "mpi")...)
				test(t, testjob.Debian().Start(t, testjob.Launch{Ranks: 2, Command: command, Env: env}))
			} else {
				command := append([]string{pythonCommand(t, platform), testjob.Source(legalScript)}, args...)
				test(t, testjob.RunAlone(t, env, command...))
			}
		})
	}
}

func askLegalScript(t *testing.T, job *testjob.Job) {
	t.Helper()
	why, r := ask[cases.Why](t, "why", job.Target())
	if why.Verdict == "deadlock" {
		t.Fatalf("a legal program gives:\n%s\nIt has printed:\n%s", r.stdout, job.Output())
	}
}

// askLegalScriptWhileStopped gives rankscope only one pass, as cores do.
func askLegalScriptWhileStopped(t *testing.T, job *testjob.Job) {
	t.Helper()
	job.Stop()
	askLegalScript(t, job)
	job.Signal(syscall.SIGCONT, job.PIDs...)
}

func TestGeneratedScriptsThatEndAreNeverDeadlocked(t *testing.T) {
	stalls := testjob.Rounds(3, 10)
	forEachLegalScript(t, testjob.Rounds(2, 21), stalls, func(t *testing.T, job *testjob.Job) {
		for stall := range stalls {
			job.AwaitOutput(fmt.Sprintf("stall %d holds", stall))
			job.AwaitRest()
			askLegalScript(t, job)
			askLegalScriptWhileStopped(t, job)
			// Python misses a signal that comes while its main thread is on the way back to sleep.
			job.AwaitRest()
			_, err := io.WriteString(job.Input, "\n")
			must(t, err)
		}
		same(t, "exit status", 0, job.Wait())
	})
}

func TestGeneratedScriptsAreNotDeadlockedAtAnyInstant(t *testing.T) {
	forEachLegalScript(t, testjob.Rounds(2, 7), 0, func(t *testing.T, job *testjob.Job) {
		askLegalScript(t, job)
		for range testjob.Rounds(10, 150) {
			askLegalScriptWhileStopped(t, job)
		}
	})
}
