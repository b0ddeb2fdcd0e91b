package test

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// cost is the median time of a command, and its largest resident size in MB.
type cost struct {
	time   time.Duration
	memory float64
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (c cost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(c.time), "ms")
	b.ReportMetric(c.memory, "MB")
}

// atMostTimes compares a cost with that of a smaller job.
func (c cost) atMostTimes(b *testing.B, limit float64, base cost) {
	times := float64(c.time) / float64(base.time)
	memory := c.memory / base.memory
	b.ReportMetric(times, "times-as-long")
	b.ReportMetric(memory, "times-the-memory")
	if max(times, memory) > limit {
		b.Errorf("it takes %.1f times as long and %.1f times the memory, and the limit is %g", times, memory, limit)
	}
}

// measure runs a command, which must print want.
func measure(b *testing.B, runs int, want string, command ...string) cost {
	b.Helper()
	// A child's largest size starts at that of its parent, so a small one must stand between.
	testjob.Need(b, "time")
	sizeFile := filepath.Join(b.TempDir(), "size")
	timed := append([]string{"time", "-q", "-f", "%M", "-o", sizeFile}, command...)
	var times []time.Duration
	var memory float64
	for range runs {
		start := time.Now()
		r := run(b, timed...)
		times = append(times, time.Since(start))
		if !strings.Contains(r.stdout, want) {
			b.Fatalf("%v did not print %q:\n%s%s", command, want, r.stdout, r.stderr)
		}
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(readFile(b, sizeFile)), 64)
		must(b, err)
		memory = max(memory, kibibytes/1024)
	}
	return cost{time: median(times), memory: memory}
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// gdbBacktraces is the time that gdb takes for the stacks of each process in turn.
func gdbBacktraces(b *testing.B, runs int, pids ...int) time.Duration {
	testjob.Need(b, "gdb")
	var sum time.Duration
	for _, pid := range words(pids) {
		sum += measure(b, runs, "#1 ", "gdb", "-nx", "-batch", "-p", pid, "-ex", "thread apply all bt").time
	}
	return sum
}

// compare reports our cost beside a peer's, and fails below the target ratio.
func compare(b *testing.B, ours cost, peer time.Duration, target float64) {
	b.Helper()
	ratio := float64(peer) / float64(ours.time)
	ours.report(b)
	b.ReportMetric(milliseconds(peer), "peer-ms")
	b.ReportMetric(ratio, "times-faster")
	if ratio < target {
		b.Errorf("%v against the peer's %v is %.1f times faster, and the target is %g", ours.time, peer, ratio, target)
	}
}
