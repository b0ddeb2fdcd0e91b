package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// gist is what must be the same wherever a core has caught the threads that spin.
func gist(report *diagnose.Report) string {
	text := fmt.Sprint(report.Verdict, " confirmed=", report.Confirmed, " culprits=", report.Culprits)
	for _, finding := range report.Findings {
		text += " " + string(finding.Kind)
	}
	for _, p := range report.Processes {
		for _, thread := range p.Threads {
			if thread.In != "" {
				text += fmt.Sprintf("\n%s at line %d, culprit=%t", thread.In, thread.Site.Line, thread.Culprit)
			}
		}
	}
	return text
}

// stepper takes the threads of stopped jobs through each instruction of their waits.
type stepper struct {
	// waits are those that an earlier job has shown.
	waits    map[string]bool
	instants int
}

func (s *stepper) verify(t *testing.T, job *testjob.Job, want hang) {
	const longestLoop = 1500
	awaitVerdict(t, want, strconv.Itoa(job.PIDs[0]))
	job.Stop()
	inspector := inspect.New(inspect.Options{})
	defer func() { _ = inspector.Close() }()
	var members []inspect.Member
	for _, pid := range job.PIDs {
		process, err := live.Open(pid)
		must(t, err)
		members = append(members, inspect.Member{Target: process})
	}
	sampler := inspector.NewSampler(members)
	explain := func() *diagnose.Report {
		taken, err := sampler.Look(t.Context())
		must(t, err)
		return diagnose.Explain(taken)
	}
	first := explain()
	same(t, "verdict", want.verdict, string(first.Verdict))
	for _, p := range first.Processes {
		for _, thread := range p.Threads {
			wait := fmt.Sprint(thread.In, thread.Site)
			if s.waits[wait] {
				continue
			}
			s.waits[wait] = true
			for seen := map[testjob.Instant]bool{}; len(seen) < longestLoop && job.Step(p.PID, thread.ID, seen); s.instants++ {
				if err := differ(gist(first), gist(explain())); err != nil {
					t.Fatalf("%v\n%s", err, rankscope(t, "stacks", strconv.Itoa(p.PID), "--only").stdout)
				}
			}
		}
	}
}

// each runs the cases that one look can judge. Unless all are wanted, it takes those that are named.
func (s *stepper) each(t *testing.T, applies func(hang) bool, named []string, start func(*testing.T, hang) *testjob.Job) {
	s.waits = map[string]bool{}
	for _, want := range allCases(t) {
		if applies(want) && want.showsInCores() && !slices.Contains(want.args, "twin") && (testjob.Exhaustive() || slices.Contains(named, want.name())) {
			t.Run(want.name(), func(t *testing.T) { s.verify(t, start(t, want), want) })
		}
	}
}

func TestAStoppedJobGetsOneVerdictAtEveryInstruction(t *testing.T) {
	anyMPI := func(h hang) bool { return h.ranks > 0 }
	waits := func(h hang) bool { return h.source == mpiWaits }
	windows := func(h hang) bool {
		return waits(h) && strings.HasPrefix(h.args[0], "win_") && h.args[0] != "win_create"
	}
	deadlocks := func(h hang) bool { return anyMPI(h) && !waits(h) && h.verdict == "deadlock" }
	var s stepper
	for _, c := range []struct {
		build   testjob.MPI
		env     []string
		applies func(hang) bool
		named   []string
	}{
		{testjob.Debian(), nil, anyMPI, []string{"waits.c comm_dup", "waits.c win_start"}},
		{testjob.Debian(), []string{"WINDOW=shared"}, windows, []string{"waits.c win_start"}},
		{testjob.Debian(), []string{"THREADS=1"}, waits, []string{"waits.c waitany"}},
		{testjob.OpenMPI5(), nil, anyMPI, []string{"waits.c win_start"}},
		{testjob.OpenMPI5(), []string{"OMPI_MCA_osc=rdma"}, windows, nil},
		{testjob.OpenMPI5(), []string{"THREADS=1"}, waits, []string{"waits.c comm_dup"}},
		{testjob.OpenMPI5().OverUCX(), nil, deadlocks, nil},
		{testjob.MPICH("debian-mpich"), nil, deadlocks, []string{"probe_cycle.c"}},
	} {
		t.Run(strings.Join(append([]string{c.build.Name}, c.env...), " "), func(t *testing.T) {
			s.each(t, c.applies, c.named, func(t *testing.T, h hang) *testjob.Job {
				return c.build.Start(t, testjob.Launch{Ranks: h.ranks, Command: append([]string{c.build.Compile(t, h.source)}, h.args...), Env: c.env})
			})
		})
	}
	eachOpenMP(t, func(t *testing.T, build testjob.OpenMP) {
		s.each(t, func(h hang) bool { return h.ranks == 0 }, []string{"waits.c taskwait", "waits.c spin"}, func(t *testing.T, h hang) *testjob.Job {
			// The shell stays the parent, which would otherwise share wait events with the tracer. GCC 9 needs OMP_NESTED.
			return testjob.RunAlone(t, append(testjob.Spinning(), "OMP_NESTED=true"), append([]string{"sh", "-c", `"$@"; exit`, "sh", build.Compile(t, h.source)}, h.args...)...)
		})
	})
	if t.Log(s.instants, "instructions"); s.instants == 0 {
		t.Error("no thread could be stepped")
	}
}
