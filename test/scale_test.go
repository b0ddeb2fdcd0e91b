package test

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/simjob"
)

// simulate saves a simulated job, and returns its path and its bytes for each rank.
func simulate(t testing.TB, shape simjob.Shape, ranks int) (string, float64) {
	defer debug.FreeOSMemory()
	defer debug.SetGCPercent(debug.SetGCPercent(40))
	s, err := shape.Job(ranks)
	must(t, err)
	path := filepath.Join(t.TempDir(), shape.Name)
	must(t, s.Save(path))
	info, err := os.Stat(path)
	must(t, err)
	return path, float64(info.Size()) / float64(ranks)
}

func fitsAScreen(t testing.TB, args ...string) {
	t.Helper()
	r := rankscope(t, args...)
	lines := strings.Count(r.stdout, "\n")
	if lines < 3 || lines > 45 || len(r.stdout) > 45*160 {
		t.Errorf("%v gave %d lines and %d bytes:\n%.5000s%s", args, lines, len(r.stdout), r.stdout, r.stderr)
	}
}

func TestSimulatedLargeJobsAreSmallOnDiskAndOnScreen(t *testing.T) {
	const ranks = 8000
	for _, shape := range simjob.Shapes() {
		t.Run(shape.Name, func(t *testing.T) {
			path, bytes := simulate(t, shape, ranks)
			if bytes > 100 {
				t.Errorf("it takes %.0f bytes for each rank", bytes)
			}
			same(t, "confirmed", true, expectVerdict(t, deadlock(shape.Culprits(ranks)...), path).Confirmed)
			for _, command := range []string{"why", "queues", "stacks"} {
				fitsAScreen(t, command, path)
			}
		})
	}
}

func BenchmarkWhyOnSimulatedJobs(b *testing.B) {
	release := buildFirstRelease(b)
	for _, shape := range simjob.Shapes() {
		var base cost
		b.Run(shape.Name+"/100000", func(b *testing.B) {
			var bytes float64
			base, bytes = measureWhy(b, shape, 100_000)
			if bytes > 100 {
				b.Errorf("it takes %.0f bytes a rank, and the limit is 100", bytes)
			}
			compareWithRelease(b, base, release, shape)
		})
		b.Run(shape.Name+"/1000000", func(b *testing.B) {
			ours, _ := measureWhy(b, shape, 1_000_000)
			if base.time > 0 {
				ours.atMostTimes(b, 11, base)
			}
		})
	}
}

// compareWithRelease does nothing for a shape that the release does not have.
func compareWithRelease(b *testing.B, ours cost, release string, shape simjob.Shape) {
	path := filepath.Join(release, shape.Name+".snapshot")
	_, err := os.Stat(path)
	if err != nil {
		return
	}
	theirs := measure(b, 3, "Confirmed", filepath.Join(release, "rankscope"), "why", path)
	compare(b, ours, theirs.time, 3)
	b.ReportMetric(theirs.memory, "peer-MB")
	if ours.memory > theirs.memory/2 {
		b.Errorf("%.0f MB is more than half of the release's %.0f", ours.memory, theirs.memory)
	}
}

// measureWhy also returns the snapshot's bytes for each rank.
func measureWhy(b *testing.B, shape simjob.Shape, ranks int) (cost, float64) {
	path, bytes := simulate(b, shape, ranks)
	ours := measure(b, 3, "Confirmed", binary(b), "why", path)
	ours.report(b)
	b.ReportMetric(bytes, "bytes/rank")
	fitsAScreen(b, "why", path)
	return ours, bytes
}
