package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// cost is the median time of a command, and its largest resident size in MB.
type cost struct {
	time   time.Duration
	memory float64
}

func (c cost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.time.Seconds()*1000, "ms")
	b.ReportMetric(c.memory, "MB")
}

// atMostTimes compares a cost with that of a smaller job.
func (c cost) atMostTimes(b *testing.B, limit float64, base cost) {
	times, memory := float64(c.time)/float64(base.time), c.memory/base.memory
	b.ReportMetric(times, "times-as-long")
	if b.ReportMetric(memory, "times-the-memory"); max(times, memory) > limit {
		b.Errorf("it takes %.1f times as long and %.1f times the memory, and the limit is %g", times, memory, limit)
	}
}

// measure runs a command, which must print want.
func measure(b *testing.B, runs int, want string, command ...string) cost {
	b.Helper()
	var times []time.Duration
	var c cost
	// A child's largest size starts at that of its parent, so a small one must stand between.
	testjob.Need(b, "time")
	sizeFile := filepath.Join(b.TempDir(), "size")
	for range runs {
		process, start := exec.Command("time", append([]string{"-q", "-f", "%M", "-o", sizeFile}, command...)...), time.Now()
		r := execute(b, process)
		if times = append(times, time.Since(start)); !strings.Contains(r.stdout, want) {
			b.Fatalf("%v did not print %q:\n%s%s", command, want, r.stdout, r.stderr)
		}
		text, err := os.ReadFile(sizeFile)
		must(b, err)
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
		must(b, err)
		c.memory = max(c.memory, kibibytes/1024)
	}
	c.time = median(times)
	return c
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func gdbBacktraces(b *testing.B, runs, pid int) time.Duration {
	testjob.Need(b, "gdb")
	return measure(b, runs, "#1 ", "gdb", "-nx", "-batch", "-p", strconv.Itoa(pid), "-ex", "thread apply all bt").time
}

// compare reports our cost beside a peer's, and fails below the target ratio.
func compare(b *testing.B, ours cost, peer time.Duration, target float64) {
	b.Helper()
	ratio := float64(peer) / float64(ours.time)
	ours.report(b)
	b.ReportMetric(peer.Seconds()*1000, "peer-ms")
	b.ReportMetric(ratio, "times-faster")
	if ratio < target {
		b.Errorf("%v against the peer's %v is %.1f times faster, and the target is %g", ours.time, peer, ratio, target)
	}
}

func BenchmarkQueuesOf32RanksAgainstGDB(b *testing.B) {
	for _, build := range testjob.OpenMPIs() {
		b.Run(build.Name, func(b *testing.B) {
			job := build.Run(b, "hangs/mpi/recv_ring.c", 32)
			awaitVerdict(b, hang{verdict: "deadlock"}, job.Target())
			job.Stop()
			ours := measure(b, 9, "32 ranks", binary(b, "cmd/rankscope"), "queues", job.Target())
			var peer time.Duration
			for _, pid := range job.PIDs {
				peer += gdbBacktraces(b, 1, pid)
			}
			if compare(b, ours, peer, 200); ours.memory >= 100 {
				b.Errorf("it took %.0f MB, and the limit is 100", ours.memory)
			}
		})
	}
}

func BenchmarkStacksOf32RanksAgainstEUStack(b *testing.B) {
	testjob.Need(b, "eu-stack")
	job := testjob.Debian().Run(b, ringSource, 32)
	awaitVerdict(b, hang{verdict: "deadlock"}, job.Target())
	job.Stop()
	ours := measure(b, 9, "recv_ring.c:", binary(b, "cmd/rankscope"), "stacks", job.Target())
	loop := `for pid; do eu-stack -p "$pid"; done`
	compare(b, ours, measure(b, 5, " main\n", append([]string{"sh", "-c", loop, "sh"}, strings.Fields(strings.Trim(fmt.Sprint(job.PIDs), "[]"))...)...).time, 8)
}

// pauses gives the time from the first attach to the last detach, of each rank in each pass of some captures.
func pauses(b *testing.B, job *testjob.Job, captures int) (all []time.Duration) {
	for range captures {
		s, err := snapshot.Read(strings.NewReader(rankscope(b, "capture", job.Target(), "-o", "-").stdout))
		must(b, err)
		for _, pass := range s.Passes {
			for _, p := range pass.Processes {
				all = append(all, p.Paused)
			}
		}
	}
	return all
}

// The ranks are stopped already, so that none of the time is a wait for a processor.
func BenchmarkHowLongARankIsHeld(b *testing.B) {
	for _, build := range []testjob.MPI{testjob.Debian(), testjob.OpenMPI5(), testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-4.3")} {
		b.Run(build.Name, func(b *testing.B) {
			job := build.Run(b, ringSource, 12)
			awaitVerdict(b, hang{verdict: "deadlock"}, job.Target())
			job.Stop()
			held := pauses(b, job, 9)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Max(held).Seconds()*1000, "longest-ms")
			if b.ReportMetric(median(held).Seconds()*1000, "ms"); median(held) >= time.Millisecond {
				b.Errorf("the median is %v, and the limit is 1ms", median(held))
			}
		})
	}
}

func BenchmarkManyPendingRequests(b *testing.B) {
	build := testjob.Debian()
	program := build.Compile(b, "mpi/random_queues.c")
	var base cost
	for _, requests := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			// One operation in fifteen leaves nothing.
			job := build.Start(b, testjob.Launch{Ranks: 2, Command: []string{program, "1", strconv.Itoa(requests * 15 / 14)}})
			awaitVerdict(b, hang{verdict: "deadlock"}, job.Target())
			job.Stop()
			ours := measure(b, 7, "more: see --all", binary(b, "cmd/rankscope"), "queues", job.Target())
			if ours.report(b); base.time > 0 {
				ours.atMostTimes(b, 12, base)
			}
			base = ours
		})
	}
}

func BenchmarkThreadsAgainstGDB(b *testing.B) {
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		program, times := build.Compile(b, reportSource), map[int]time.Duration{}
		for _, threads := range []int{64, 640} {
			b.Run(fmt.Sprintf("%s/%d", build.Name, threads), func(b *testing.B) {
				job := testjob.RunAlone(b, append(testjob.Sleeping(), "OMP_NUM_THREADS="+strconv.Itoa(threads)), program, "wide")
				job.AwaitState(job.PIDs[0], 'S')
				job.Stop()
				ours := measure(b, 9, "missing from the barrier: thread 5\n", binary(b, "cmd/rankscope"), "threads", job.Target())
				compare(b, ours, gdbBacktraces(b, 5, job.PIDs[0]), map[int]float64{64: 5, 640: 1}[threads])
				if times[threads] = ours.time; times[64] > 0 && ours.time > times[64]*time.Duration(threads/64) {
					b.Errorf("%v is more than linear: 64 threads took %v", ours.time, times[64])
				}
			})
		}
	}
}

func BenchmarkWhyOnASmallLiveJob(b *testing.B) {
	// The second takes every pass that there is.
	for _, mode := range []string{"barrier", "win_lock"} {
		b.Run(mode, func(b *testing.B) {
			job := testjob.Debian().Run(b, mpiWaits, 4, mode)
			awaitVerdict(b, hang{verdict: "deadlock"}, job.Target())
			ours := measure(b, 5, "DEADLOCK", binary(b, "cmd/rankscope"), "why", job.Target())
			var peer time.Duration
			for _, pid := range job.PIDs {
				peer += gdbBacktraces(b, 1, pid)
			}
			if compare(b, ours, peer, 1); ours.time > time.Second {
				b.Errorf("it took %v, and the limit is a second", ours.time)
			}
		})
	}
}

func BenchmarkAHealthyJobUnderTheWatchdog(b *testing.B) {
	slowsByLessThan(b, 1, 1, "62", func(env, command []string) *testjob.Job {
		return testjob.Start(b, env, append([]string{binary(b, "cmd/rankscope"), "run", "--"}, command...)...)
	})
}

func BenchmarkAJobWatchedAt10Hz(b *testing.B) {
	slowsByLessThan(b, 2, 5, "4", func(env, command []string) *testjob.Job {
		job := testjob.Start(b, env, command...)
		job.AwaitReady(2)
		summary, _ := ask[traceStats](b, "watch", job.Target(), "--interval", "100ms", "-o", filepath.Join(b.TempDir(), "job.paje"))
		b.ReportMetric(float64(summary.Samples), "samples")
		return job
	})
}

// Two runs of one job differ by more than 1%, so the job itself adds up the time
// that it loses in gaps, when it is observed and when not. The two take turns.
func slowsByLessThan(b *testing.B, percent float64, runs int, seconds string, observed func(env, command []string) *testjob.Job) {
	build := testjob.Debian()
	command, env := build.Command(b, testjob.Launch{Ranks: 2, Command: []string{build.Compile(b, "mpi/steady.c"), seconds}})
	lostBy := func(job *testjob.Job) (lost float64) {
		job.Wait()
		_, result, _ := strings.Cut(job.Output(), " rounds, ")
		if _, err := fmt.Sscan(result, &lost); err != nil {
			b.Fatalf("%v: %s", err, job.Output())
		}
		return lost
	}
	var slowdowns []float64
	for range runs {
		alone := lostBy(testjob.Start(b, env, command...))
		slowdowns = append(slowdowns, 100*((1-alone)/(1-lostBy(observed(env, command)))-1))
	}
	slowdown := slices.Sorted(slices.Values(slowdowns))[runs/2]
	b.ReportMetric(0, "ns/op")
	if b.ReportMetric(slowdown, "%-slower"); slowdown >= percent {
		b.Errorf("the job is %.2f%% slower, and the limit is %g%%", slowdown, percent)
	}
}
