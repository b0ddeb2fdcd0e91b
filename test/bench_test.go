package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// stoppedRing is a deadlock whose ranks leave the processors to what is measured.
func stoppedRing(b *testing.B, build testjob.MPI, ranks int) *testjob.Job {
	job := build.Run(b, ringSource, ranks)
	expectVerdictAtRest(b, deadlock(), job)
	job.Stop()
	return job
}

func BenchmarkQueuesOf32RanksAgainstGDB(b *testing.B) {
	for _, build := range testjob.OpenMPIs() {
		b.Run(build.Name, func(b *testing.B) {
			job := stoppedRing(b, build, 32)
			ours := measure(b, 9, "32 ranks", binary(b), "queues", job.Target())
			compare(b, ours, gdbBacktraces(b, 1, job.PIDs...), 200)
			if ours.memory >= 100 {
				b.Errorf("it took %.0f MB, and the limit is 100", ours.memory)
			}
		})
	}
}

func BenchmarkStacksOf32RanksAgainstEUStack(b *testing.B) {
	testjob.Need(b, "eu-stack")
	job := stoppedRing(b, testjob.Debian(), 32)
	ours := measure(b, 9, "recv_ring.c:", binary(b), "stacks", job.Target())
	loop := func(flags string) []string {
		return append([]string{"sh", "-c", `for pid; do eu-stack ` + flags + ` "$pid"; done`, "sh"}, words(job.PIDs)...)
	}
	// The target is against the loop that finds no lines.
	withLines := measure(b, 1, "recv_ring.c:", loop("-s -p")...)
	b.ReportMetric(milliseconds(withLines.time), "peer-with-lines-ms")
	compare(b, ours, measure(b, 5, " main\n", loop("-p")...).time, 20)
}

func BenchmarkPrintOn32RanksAgainstGDB(b *testing.B) {
	testjob.Need(b, "gdb")
	job := testjob.Debian().Run(b, "mpi/gaps.c", 32)
	job.Stop()
	ours := measure(b, 9, "41 [0-31]", binary(b), "print", "step", job.Target())
	const script = `for pid; do gdb -nx -batch -p "$pid" -ex 'print step'; done`
	loop := append([]string{"sh", "-c", script, "sh"}, words(job.PIDs)...)
	compare(b, ours, measure(b, 1, "$1 = 41", loop...).time, 100)
}

// The ranks are stopped already, so that none of the time is a wait for a processor.
func BenchmarkHowLongARankIsHeld(b *testing.B) {
	builds := []testjob.MPI{
		testjob.Debian(),
		testjob.OpenMPI5(),
		testjob.MPICH("debian-mpich"),
		testjob.MPICH("mpich-4.3"),
	}
	for _, build := range builds {
		b.Run(build.Name, func(b *testing.B) {
			held := pauses(b, 9, stoppedRing(b, build, 12).Target())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(slices.Max(held)), "longest-ms")
			b.ReportMetric(milliseconds(median(held)), "ms")
			if median(held) >= time.Millisecond {
				b.Errorf("the median is %v, and the limit is 1ms", median(held))
			}
		})
	}
}

func BenchmarkManyPendingRequests(b *testing.B) {
	var base cost
	for _, requests := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			// One operation in fifteen leaves nothing.
			job := testjob.Debian().Run(b, "mpi/random_queues.c", 2, "1", strconv.Itoa(requests*15/14))
			expectVerdictAtRest(b, deadlock(), job)
			job.Stop()
			ours := measure(b, 7, "more: see --all", binary(b), "queues", job.Target())
			ours.report(b)
			if base.time > 0 {
				ours.atMostTimes(b, 12, base)
			}
			base = ours
		})
	}
}

func BenchmarkThreadsAgainstGDB(b *testing.B) {
	sizes := []struct {
		threads int
		target  float64
	}{{threads: 64, target: 5}, {threads: 640, target: 1}}
	for _, build := range debianOpenMPs() {
		program := build.Compile(b, reportSource)
		var tenthAsMany time.Duration
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d", build.Name, size.threads), func(b *testing.B) {
				env := append(testjob.Sleeping(), "OMP_NUM_THREADS="+strconv.Itoa(size.threads))
				job := testjob.RunAlone(b, env, program, "wide")
				job.AwaitState(job.PIDs[0], 'S')
				job.Stop()
				ours := measure(b, 9, "missing from the barrier: thread 5\n", binary(b), "threads", job.Target())
				compare(b, ours, gdbBacktraces(b, 5, job.PIDs[0]), size.target)
				if tenthAsMany > 0 && ours.time > 10*tenthAsMany {
					b.Errorf("%v is more than linear: a tenth of the threads took %v", ours.time, tenthAsMany)
				}
				tenthAsMany = ours.time
			})
		}
	}
}

func BenchmarkWhyOnASmallLiveJob(b *testing.B) {
	// The second takes every pass that there is.
	for _, mode := range []string{"barrier", "win_lock"} {
		b.Run(mode, func(b *testing.B) {
			job := testjob.Debian().Run(b, mpiWaitsSource, 4, mode)
			expectVerdictAtRest(b, deadlock(), job)
			ours := measure(b, 5, "DEADLOCK", binary(b), "why", job.Target())
			compare(b, ours, gdbBacktraces(b, 1, job.PIDs...), 1)
			if ours.time > time.Second {
				b.Errorf("it took %v, and the limit is a second", ours.time)
			}
		})
	}
}

func BenchmarkAHealthyJobUnderTheWatchdog(b *testing.B) {
	observed := func(env, command []string) *testjob.Job {
		return testjob.Start(b, env, append([]string{binary(b), "run", "--"}, command...)...)
	}
	overhead{limitPercent: 1, runs: 1, seconds: 62}.verify(b, observed)
}

func BenchmarkAJobWatchedAt10Hz(b *testing.B) {
	observed := func(env, command []string) *testjob.Job {
		job := testjob.Start(b, env, command...)
		job.AwaitReady(2)
		path := filepath.Join(b.TempDir(), "job.paje")
		summary, _ := ask[traceStats](b, "watch", job.Target(), "--interval", "100ms", "-o", path)
		b.ReportMetric(float64(summary.Samples), "samples")
		return job
	}
	overhead{limitPercent: 1.5, runs: 5, seconds: 4}.verify(b, observed)
}

func BenchmarkAJobProfiledAt10Hz(b *testing.B) {
	observed := func(env, command []string) *testjob.Job {
		job := testjob.Start(b, env, command...)
		job.AwaitReady(2)
		contains(b, rankscope(b, "stacks", job.Target(), "--for", "1m", "--interval", "100ms").stdout, "MPI_Allreduce")
		return job
	}
	overhead{limitPercent: 1.5, runs: 5, seconds: 4}.verify(b, observed)
}

// overhead is a limit on how much slower a job gets when it is observed.
type overhead struct {
	limitPercent float64
	runs         int
	seconds      int
}

// Two runs of one job differ by more than 1%, so the job itself adds up the time
// that it loses in gaps, when it is observed and when not. The two take turns.
func (o overhead) verify(b *testing.B, observed func(env, command []string) *testjob.Job) {
	build := testjob.Debian()
	program := []string{build.Compile(b, "mpi/steady.c"), strconv.Itoa(o.seconds)}
	command, env := build.Command(b, testjob.Launch{Ranks: 2, Command: program})
	var slowdowns []float64
	for range o.runs {
		alone := shareOfWork(b, testjob.Start(b, env, command...))
		underWatch := shareOfWork(b, observed(env, command))
		slowdowns = append(slowdowns, 100*(alone/underWatch-1))
	}
	slowdown := median(slowdowns)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowdown, "%-slower")
	if slowdown >= o.limitPercent {
		b.Errorf("the job is %.2f%% slower, and the limit is %g%%", slowdown, o.limitPercent)
	}
}

// shareOfWork waits for steady.c to end, and gives the share of its time that it did not lose.
func shareOfWork(b *testing.B, job *testjob.Job) float64 {
	job.Wait()
	_, printed, _ := strings.Cut(job.Output(), " rounds, ")
	var lost float64
	if _, err := fmt.Sscan(printed, &lost); err != nil {
		b.Fatalf("%v: %s", err, job.Output())
	}
	return 1 - lost
}
