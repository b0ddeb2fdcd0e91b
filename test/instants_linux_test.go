package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// A core can catch a spinning thread at any instruction. These tests step each
// thread through its wait, and take a verdict at every instruction.

// gist is what must be the same wherever the threads are caught.
func gist(report *diagnose.Report) string {
	var text strings.Builder
	fmt.Fprint(&text, report.Verdict, " confirmed=", report.Confirmed, " culprits=", report.Culprits)
	for _, finding := range report.Findings {
		fmt.Fprint(&text, " ", finding.Kind)
	}
	for _, p := range report.Processes {
		for _, thread := range p.Threads {
			if thread.In != "" {
				fmt.Fprintf(&text, "\n%s at line %d, culprit=%t", thread.In, thread.Site.Line, thread.Culprit)
			}
		}
	}
	return text.String()
}

// explainer returns a function that judges a stopped job from one pass.
func explainer(t *testing.T, job *testjob.Job) func() *diagnose.Report {
	look := looker(t, job)
	return func() *diagnose.Report { return diagnose.Explain(look()) }
}

// looker returns a function that takes one pass over a job.
func looker(t *testing.T, job *testjob.Job) func() *snapshot.Snapshot {
	inspector := inspect.New(inspect.Options{})
	t.Cleanup(func() { _ = inspector.Close() })
	var members []inspect.Member
	for _, pid := range job.PIDs {
		process, err := live.Open(pid)
		must(t, err)
		members = append(members, inspect.Member{Target: process})
	}
	sampler := inspector.NewSampler(members)
	return func() *snapshot.Snapshot {
		taken, err := sampler.Look(t.Context())
		must(t, err)
		return taken
	}
}

// stepper serves one runtime, and steps through each of its waits once.
type stepper struct {
	waits    map[string]bool
	instants int
}

func (s *stepper) verify(t *testing.T, job *testjob.Job, want answer) {
	job.Stop()
	explain := explainer(t, job)
	first := explain()
	same(t, "verdict", want.Verdict, string(first.Verdict))
	for _, p := range first.Processes {
		for _, thread := range p.Threads {
			wait := fmt.Sprint(thread.In, thread.Site)
			if s.waits[wait] {
				continue
			}
			s.waits[wait] = true
			s.step(t, job, p.PID, thread.ID, func() error { return differ(gist(first), gist(explain())) })
		}
	}
}

func (s *stepper) step(t *testing.T, job *testjob.Job, pid, tid int, check func() error) {
	const longestLoop = 1500
	seen := map[testjob.Instant]bool{}
	for len(seen) < longestLoop && job.Step(pid, tid, seen) {
		s.instants++
		if err := check(); err != nil {
			t.Fatalf("%v\n%s", err, rankscope(t, "stacks", strconv.Itoa(pid), "--only", "--all").stdout)
		}
	}
}

// stepThrough takes the named cases or, if all are wanted, each of the list that one pass can judge.
func stepThrough(t *testing.T, list []cases.Case, named []string, start func(*testing.T, cases.Case) *testjob.Job) {
	s := stepper{waits: map[string]bool{}}
	for _, c := range list {
		isWanted := testjob.Exhaustive() || slices.Contains(named, c.Name)
		if isWanted && c.ShowsInCores() && !c.Twin {
			t.Run(c.Name, func(t *testing.T) { s.verify(t, start(t, c), c.Answer) })
		}
	}
	t.Log(s.instants, "instructions")
	if len(s.waits) > 0 && s.instants == 0 {
		t.Error("no thread could be stepped")
	}
}

func casesWhere(list []cases.Case, keep func(cases.Case) bool) []cases.Case {
	return slices.DeleteFunc(slices.Clone(list), func(c cases.Case) bool { return !keep(c) })
}

func TestStoppedRanksGetOneVerdictAtEveryInstruction(t *testing.T) {
	all := cases.OfMPI(t)
	waits := casesWhere(all, func(c cases.Case) bool { return c.Source == mpiWaitsSource })
	windows := casesWhere(all, func(c cases.Case) bool {
		return strings.HasPrefix(c.Name, "win_") && c.Name != "win_create"
	})
	deadlocks := casesWhere(all, func(c cases.Case) bool {
		return c.Source != mpiWaitsSource && c.Verdict == "deadlock"
	})
	type setUp struct {
		build testjob.MPI
		env   []string
		list  []cases.Case
		named []string
	}
	always := []setUp{
		{build: testjob.Debian(), list: all, named: []string{"comm_dup", "win_start"}},
		{build: testjob.OpenMPI5(), env: []string{"THREADS=1"}, list: waits, named: []string{"waitany"}},
		{build: testjob.MPICH("debian-mpich"), list: deadlocks, named: []string{"probe_cycle"}},
	}
	setUps := testjob.Tiered(always,
		setUp{build: testjob.Debian(), env: []string{"WINDOW=shared"}, list: windows},
		setUp{build: testjob.Debian(), env: []string{"THREADS=1"}, list: waits},
		setUp{build: testjob.OpenMPI4(), list: deadlocks},
		setUp{build: testjob.OpenMPI5(), list: all},
		setUp{build: testjob.OpenMPI5(), env: []string{"OMPI_MCA_osc=rdma"}, list: windows},
		setUp{build: testjob.OpenMPI5().OverUCX(), list: deadlocks},
	)
	for _, s := range setUps {
		t.Run(strings.Join(append([]string{s.build.Name}, s.env...), "/"), func(t *testing.T) {
			stepThrough(t, s.list, s.named, func(t *testing.T, c cases.Case) *testjob.Job {
				return c.StartOn(t, s.build, s.env...)
			})
		})
	}
}

func startOnStaticMPICH(t *testing.T, source string) *testjob.Job {
	launch := testjob.Launch{Ranks: 2, Command: []string{withStaticMPICH(t, source)}}
	return testjob.MPICH("debian-mpich").Start(t, launch)
}

// expectRank0AtEveryInstruction steps the main thread of rank 0, and wants it in one state throughout.
func expectRank0AtEveryInstruction(t *testing.T, job *testjob.Job, state string) {
	job.Stop()
	explain := explainer(t, job)
	var s stepper
	s.step(t, job, job.PIDs[0], job.PIDs[0], func() error {
		return differ(state, string(explain().Processes[0].Threads[0].State))
	})
	t.Log(s.instants, "instructions")
	same(t, "stepped", true, s.instants > 0)
}

// An MPI that is linked into the program calls its transport through the program's own PLT stubs.
func TestAStaticMPIWaitsAtEveryInstruction(t *testing.T) {
	job := startOnStaticMPICH(t, ringSource)
	job.AwaitRest()
	expectRank0AtEveryInstruction(t, job, "blocked")
}

// After the operator's tail call, a stub's frame lies right below MPI's, as it does on the way to the transport.
func TestAnOperatorBelowAStaticMPIWaitsAtNoInstruction(t *testing.T) {
	job := startOnStaticMPICH(t, "mpi/operator_tail_call.c")
	job.AwaitState(job.PIDs[0], 'T')
	expectRank0AtEveryInstruction(t, job, "free")
}

// restartSleeps lets each thread sleep anew on its word's present value. libgomp changes a barrier's word for a task,
// and wakes only one sleeper. A step would send the others through code that runs once, and is no part of their wait.
func restartSleeps(job *testjob.Job) {
	job.Stop()
	job.Signal(syscall.SIGCONT, job.PIDs...)
	job.AwaitRest()
}

func TestStoppedThreadsGetOneVerdictAtEveryInstruction(t *testing.T) {
	builds := debianOpenMPs()
	if testjob.Exhaustive() {
		builds = testjob.OpenMPs()
	}
	eachOpenMP(t, builds, func(t *testing.T, build testjob.OpenMP) {
		start := func(t *testing.T, c cases.Case) *testjob.Job {
			job := c.StartBelowShell(t, build, testjob.Spinning()...)
			restartSleeps(job)
			return job
		}
		stepThrough(t, casesOfThreadsOn(t, build), []string{"taskwait", "spin"}, start)
	})
}
