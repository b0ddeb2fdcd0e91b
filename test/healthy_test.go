package test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func withMPI(build testjob.MPI, source string, ranks int, args ...string) func(*testing.T) *testjob.Job {
	return func(t *testing.T) *testjob.Job { return build.Run(t, source, ranks, args...) }
}

func TestHealthyJobsAreNeverCalledDeadlocked(t *testing.T) {
	alone := func(build testjob.OpenMP) func(*testing.T) *testjob.Job {
		return func(t *testing.T) *testjob.Job {
			return testjob.RunAlone(t, nil, build.Compile(t, waitsSource), "busy")
		}
	}
	looks := testjob.Rounds(10, 150)
	jobs := map[string]func(*testing.T) *testjob.Job{
		"ring": withMPI(testjob.Debian(), "hangs/mpi/healthy.c", 4), "mixed 4.1": withMPI(testjob.Debian(), mpiWaits, 3, "busy"),
		"mixed 5.0": withMPI(testjob.OpenMPI5(), mpiWaits, 4, "busy"), "windows 4.1": withMPI(testjob.Debian(), mpiWaits, 3, "busy_windows"),
		"windows 5.0": withMPI(testjob.OpenMPI5(), mpiWaits, 2, "busy_windows"), "libgomp": alone(testjob.GCC()), "libomp": alone(testjob.Clang()),
	}
	soak(t, jobs, looks, true)
}

func TestHealthyJobsOfMPICHAndUCXAreNeverCalledDeadlocked(t *testing.T) {
	jobs := map[string]func(*testing.T) *testjob.Job{}
	for _, build := range testjob.Uncounted() {
		// In this ring no register and no word of the stack ever changes.
		jobs["ring "+build.Name] = withMPI(build, mpiWaits, 2, "busy_ring")
		jobs["mixed "+build.Name] = withMPI(build, mpiWaits, 2, "busy")
	}
	soak(t, jobs, testjob.Rounds(4, 25), false)
}

// soak looks at each job many times. If its library counts messages, the job is also judged while it is stopped.
func soak(t *testing.T, jobs map[string]func(*testing.T) *testjob.Job, looks int, counted bool) {
	running, all := 0, 0
	for name, start := range jobs {
		t.Run(name, func(t *testing.T) {
			job, saved := start(t), filepath.Join(t.TempDir(), "saved")
			awaitVerdict(t, hang{verdict: "running"}, job.Target())
			for i := range looks {
				rankscope(t, "capture", job.Target(), "-o", saved)
				r := rankscope(t, "why", saved)
				if all++; strings.HasPrefix(r.stdout, "RUNNING") {
					running++
				} else if t.Log(r.stdout); r.status == 3 {
					t.Fatal("that is a false deadlock")
				}
				// A job that is stopped as a whole gives one pass, at any point of its work.
				if counted && i%2 == 0 {
					job.Stop()
					if r := rankscope(t, "why", job.Target()); r.status == 3 {
						t.Fatalf("a false deadlock of the stopped job:\n%s", r.stdout)
					}
					job.Signal(syscall.SIGCONT, job.PIDs...)
				}
			}
		})
	}
	if t.Logf("%d of %d looks gave running", running, all); 100*running < 95*all {
		t.Error("that is under 95%")
	}
}
