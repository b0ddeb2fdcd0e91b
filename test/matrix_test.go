package test

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// verifyLive judges a job that is at rest. A deadlock must be confirmed if the runtime counts messages. If it does not,
// its transports must confirm one of plain receives.
func verifyLive(t *testing.T, c cases.Case, job *testjob.Job, counted bool) {
	t.Helper()
	document := expectVerdict(t, c.Answer, job.Target())
	// No counter shows that a call on a window has not returned.
	isOnWindow := slices.Contains([]string{"win_start", "win_wait", "win_lock"}, c.Name)
	onlyReceives := !slices.ContainsFunc(c.Calls, func(call string) bool { return call != "Recv" })
	// A rank that waits for its own mutex needs no count of messages.
	hasEvidence := counted || c.Finding == "self-lock" || onlyReceives
	if hasEvidence && !isOnWindow {
		same(t, "confirmed", c.Verdict == "deadlock", document.Confirmed)
	}
}

// verifyWithCores is for a runtime that counts. It ends the job.
func verifyWithCores(t *testing.T, c cases.Case, job *testjob.Job) {
	t.Helper()
	verifyLive(t, c, job, true)
	expectVerdict(t, c.Answer, job.KernelCores())
}

// verifyAsPlanned takes no cores without counters, since one pass cannot then rule out a message in flight.
func verifyAsPlanned(t *testing.T, c cases.Case, job *testjob.Job, plan cases.Plan, counted bool) {
	t.Helper()
	if plan.Cores && counted {
		verifyWithCores(t, c, job)
	} else {
		verifyLive(t, c, job, counted)
	}
}

func TestHangsOfMPIGetTheirVerdict(t *testing.T) {
	matrix := cases.ReadMatrix(t, "mpi.txt")
	testjob.Each(t, testjob.MPIs(), func(t *testing.T, build testjob.MPI) {
		for _, c := range cases.OfMPI(t) {
			plan := matrix.Plan(c, build.Name)
			if !plan.Run {
				continue
			}
			t.Run(c.Name, func(t *testing.T) { verifyAsPlanned(t, c, c.StartOn(t, build), plan, build.Counted()) })
		}
	})
}

// casesOfThreadsOn leaves out what a build cannot prove. A program with libomp.a imports pthread_cancel, so that a
// thread beside a cycle of mutexes might end it.
func casesOfThreadsOn(t *testing.T, build testjob.OpenMP) []cases.Case {
	linksLibomp := build.IsLibomp() && len(build.Links) > 0
	isUnprovable := func(c cases.Case) bool { return linksLibomp && c.Name == "mutex_order" }
	return slices.DeleteFunc(cases.OfThreads(t), isUnprovable)
}

func TestHangsOfThreadsGetTheirVerdict(t *testing.T) {
	matrix := cases.ReadMatrix(t, "threads.txt")
	eachOpenMP(t, testjob.OpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		for _, c := range casesOfThreadsOn(t, build) {
			plan := matrix.Plan(c, build.Name)
			verify := func(t *testing.T, env []string) {
				verifyAsPlanned(t, c, c.StartAlone(t, build, env...), plan, true)
			}
			switch {
			case plan.EachPolicy:
				eachPolicy(t, build.Policies(), c.Name, verify)
			case plan.Run:
				t.Run(c.Name, func(t *testing.T) { verify(t, nil) })
			}
		}
	})
}

func eachOpenMP(t *testing.T, builds []testjob.OpenMP, test func(*testing.T, testjob.OpenMP)) {
	for _, build := range builds {
		t.Run(build.Name, func(t *testing.T) { test(t, build) })
	}
}

// debianOpenMPs are the two compilers' own runtimes.
func debianOpenMPs() []testjob.OpenMP { return []testjob.OpenMP{testjob.GCC(), testjob.Clang()} }

func eachPolicy(t *testing.T, policies []testjob.Policy, name string, test func(t *testing.T, env []string)) {
	for _, policy := range policies {
		t.Run(name+"/"+policy.Name, func(t *testing.T) { test(t, policy.Env) })
	}
}

func TestWaitsAreUnderstoodInOtherSetUps(t *testing.T) {
	windows := testjob.Tiered([]string{"win_start", "win_lock"}, "win_fence", "win_wait", "win_lock-twin")
	threadedOn4 := testjob.Tiered([]string{"waitany", "comm_dup", "win_lock"}, "ssend", "detach", "barrier")
	threadedOn5 := testjob.Tiered([]string{"sendrecv", "persistent", "iallreduce"},
		"waitsome", "comm_dup", "file_write")
	setUps := []struct {
		build    testjob.MPI
		variable string
		names    []string
	}{
		{testjob.Debian(), "WINDOW=shared", windows},
		{testjob.OpenMPI5(), "OMPI_MCA_osc=rdma", windows},
		{testjob.Debian(), "THREADS=1", threadedOn4},
		{testjob.OpenMPI5(), "THREADS=1", threadedOn5},
	}
	for _, s := range setUps {
		for _, name := range s.names {
			t.Run(s.build.Name+"/"+s.variable+"/"+name, func(t *testing.T) {
				c := cases.Find(t, name)
				verifyWithCores(t, c, c.StartOn(t, s.build, s.variable))
			})
		}
	}
}
