package test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// soak counts the verdicts on healthy jobs. One that is starved of processor time
// may be called stalled now and then, but none may be called anything else.
type soak struct {
	captures int
	running  int
	all      int
}

// verify captures a job many times. A job whose library counts messages is also
// judged while it is stopped as a whole, which gives one pass at any point of its work.
func (s *soak) verify(t *testing.T, job *testjob.Job, counted bool) {
	for i := range s.captures {
		document, r := ask[cases.Why](t, "why", capture(t, job.Target()))
		if r.status != 0 {
			t.Fatalf("status %d for a healthy job:\n%s%s", r.status, r.stdout, r.stderr)
		}
		s.all++
		if document.Verdict == "running" {
			s.running++
		} else {
			t.Log(document.Findings)
		}
		if counted && i%2 == 0 {
			job.Stop()
			expectNoDeadlock(t, rankscope(t, "why", job.Target()))
			job.Signal(syscall.SIGCONT, job.PIDs...)
		}
	}
}

// expectNoDeadlock takes any other verdict, but no failure and no crash.
func expectNoDeadlock(t *testing.T, r result) {
	t.Helper()
	verdict, _, _ := strings.Cut(r.stdout, " ")
	isAlive := r.status == 0 && (verdict == "RUNNING" || verdict == "STALLED")
	isOpen := r.status == statusNoVerdict && verdict == "UNKNOWN"
	if !isAlive && !isOpen {
		t.Fatalf("status %d for a healthy job:\n%s%s", r.status, r.stdout, r.stderr)
	}
}

func (s *soak) expectMostlyRunning(t *testing.T) {
	t.Logf("%d of %d captures gave running", s.running, s.all)
	if 100*s.running < 95*s.all {
		t.Error("that is under 95%")
	}
}

func TestHealthyJobsAreNeverCalledDeadlocked(t *testing.T) {
	s := soak{captures: testjob.Rounds(4, 150)}
	jobs := []struct {
		build testjob.MPI
		ranks int
		mode  string
	}{
		{testjob.Debian(), 3, "busy"},
		{testjob.Debian(), 3, "busy_windows"},
		{testjob.OpenMPI5(), 4, "busy"},
		{testjob.OpenMPI5(), 2, "busy_windows"},
	}
	for _, j := range jobs {
		t.Run(j.build.Name+"/"+j.mode, func(t *testing.T) {
			s.verify(t, j.build.Run(t, mpiWaitsSource, j.ranks, j.mode), true)
		})
	}
	t.Run("debian/healthy", func(t *testing.T) { s.verify(t, testjob.Debian().Run(t, healthySource, 4), true) })
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		s.verify(t, testjob.RunAlone(t, nil, build.Compile(t, ompWaitsSource), "busy"), true)
	})
	s.expectMostlyRunning(t)
}

func TestHealthyJobsOfMPICHAndUCXAreNeverCalledDeadlocked(t *testing.T) {
	s := soak{captures: testjob.Rounds(3, 25)}
	testjob.Each(t, testjob.Uncounted(), func(t *testing.T, build testjob.MPI) {
		// In the ring no register and no word of the stack ever changes.
		for _, mode := range testjob.Tiered([]string{"busy_ring"}, "busy") {
			t.Run(mode, func(t *testing.T) { s.verify(t, build.Run(t, mpiWaitsSource, 2, mode), false) })
		}
	})
	for _, name := range testjob.Tiered(nil, "mpich-5.0", "mpich-4.0.3") {
		t.Run("busy_windows/"+name, func(t *testing.T) {
			// The members' own states tell what a window waits for, so one pass must do as well as with counters.
			s.verify(t, testjob.MPICH(name).Run(t, mpiWaitsSource, 2, "busy_windows"), true)
		})
	}
	t.Run("three ranks", func(t *testing.T) {
		s.verify(t, testjob.MPICH("debian-mpich").Run(t, mpiWaitsSource, 3, "busy"), false)
	})
	s.expectMostlyRunning(t)
}
