package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
)

// These waits are proven from a thread's registers and the code ahead of it, so the instruction matters most here.

// spinningProgram is a run of a program whose threads never sleep.
type spinningProgram struct {
	build  testjob.OpenMP
	source string
	// pattern is that of libomp's barriers.
	pattern   string
	arguments []string
}

func (p spinningProgram) run(t *testing.T, test func(*testing.T, *testjob.Job)) {
	t.Run(strings.Join(append([]string{p.build.Name, p.pattern}, p.arguments...), "/"), func(t *testing.T) {
		env := slices.Concat(testjob.Spinning(), barrierPattern(p.pattern), []string{"OMP_SCHEDULE=dynamic"})
		program := p.build.Compile(t, p.source, "-I"+testjob.Source("hangs"))
		job := testjob.RunBelowShell(t, env, append([]string{program}, p.arguments...)...)
		job.AwaitRest()
		test(t, job)
	})
}

const doacrossSource = "field/doacross.c"

func TestDoacrossLoopsAndOtherBarriersAreProvenAtEveryInstruction(t *testing.T) {
	newest := testjob.Libomp("23", testjob.Clang().Compiler).Strip()
	programs := testjob.Tiered(
		[]spinningProgram{{testjob.GCC(), doacrossSource, "hyper", []string{"vast", "skip"}}},
		spinningProgram{testjob.Libgomp("9").Strip(), doacrossSource, "hyper", []string{"vast", "skip"}},
		spinningProgram{testjob.Libgomp("16"), doacrossSource, "hyper", []string{"vast", "skip"}},
		spinningProgram{testjob.GCC(), doacrossSource, "hyper", []string{"wavefront", "skip"}},
		spinningProgram{testjob.Clang(), doacrossSource, "hyper", []string{"wavefront", "skip"}},
		spinningProgram{testjob.Libomp("13", "gcc"), doacrossSource, "hyper", []string{"wavefront", "skip"}},
		spinningProgram{newest, doacrossSource, "hyper", []string{"wavefront", "skip"}},
		spinningProgram{testjob.Clang(), barriersSource, "dist", []string{"barrier", "1"}},
		spinningProgram{newest, barriersSource, "dist", []string{"end", "1"}},
		spinningProgram{testjob.Clang(), barriersSource, "hierarchical", []string{"barrier", "1"}},
		spinningProgram{newest, barriersSource, "hierarchical", []string{"end", "1"}},
	)
	for _, p := range programs {
		p.run(t, func(t *testing.T, job *testjob.Job) {
			s := stepper{waits: map[string]bool{}}
			s.verify(t, job, answer{Verdict: "deadlock"})
			t.Log(s.instants, "instructions")
		})
	}
}

// One thread goes through its program an instruction at a time. Every few, the other gets as far as it can.
func TestALaggingThreadMakesNoDeadlockAtAnyInstruction(t *testing.T) {
	testjob.OnlyExhaustive(t)
	for _, p := range []spinningProgram{
		{testjob.GCC(), doacrossSource, "hyper", []string{"healthy"}},
		{testjob.Clang(), doacrossSource, "hyper", []string{"healthy"}},
		{testjob.Clang(), barriersSource, "dist", []string{"healthy", "0"}},
		{testjob.Clang(), barriersSource, "hierarchical", []string{"healthy", "0"}},
	} {
		p.run(t, func(t *testing.T, job *testjob.Job) {
			job.Stop()
			explain := explainer(t, job)
			threads := explain().Processes[0].Threads
			stepBehind(t, job, threads[0].ID, threads[1].ID, explain)
			stepBehind(t, job, threads[1].ID, threads[0].ID, explain)
		})
	}
}

func stepBehind(t *testing.T, job *testjob.Job, lagging, leading int, explain func() *diagnose.Report) {
	const instructions, fruitlessRounds, stride = 1000, 8, 24
	pid := job.PIDs[0]
	seen := map[testjob.Instant]bool{}
	seenOfLeader := map[testjob.Instant]bool{}
	for fruitless := 0; fruitless < fruitlessRounds && len(seen) < instructions; {
		advanced := job.Step(pid, lagging, seen)
		if !advanced {
			fruitless++
		}
		for leads := !advanced || len(seen)%stride == 0; leads; {
			leads = job.Step(pid, leading, seenOfLeader)
		}
		if explain().Verdict == diagnose.Deadlock {
			t.Fatalf("a deadlock is found in:\n%s", rankscope(t, "stacks", job.Target(), "--all").stdout)
		}
	}
	t.Log(len(seen), "instructions")
}
