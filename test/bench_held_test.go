package test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Ten times the requests outgrow the processor's caches, so the limit has room. Quadratic work would take 100 times.
func BenchmarkHowLongARankWithManyRequestsIsHeld(b *testing.B) {
	const limit = 20
	for _, build := range testjob.MPIs() {
		b.Run(build.Name, func(b *testing.B) {
			few := heldInWaitall(b, build, 10_000)
			many := heldInWaitall(b, build, 100_000)
			ratio := float64(many) / float64(few)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(few), "10k-ms")
			b.ReportMetric(milliseconds(many), "100k-ms")
			b.ReportMetric(ratio, "times")
			if ratio > limit {
				b.Errorf("it took %.1f times as long, and the limit is %d", ratio, limit)
			}
		})
	}
}

func heldInWaitall(b *testing.B, build testjob.MPI, requests int) time.Duration {
	job := stoppedWithManyPending(b, build, "waitall", requests)
	defer job.End()
	var longest []time.Duration
	for range 5 {
		longest = append(longest, slices.Max(pauses(b, 1, job.Target())))
	}
	return median(longest)
}

func stoppedWithManyPending(t testing.TB, build testjob.MPI, kind string, count int) *testjob.Job {
	job := build.Run(t, "mpi/many_pending.c", 2, kind, strconv.Itoa(count))
	job.AwaitRest()
	job.Stop()
	return job
}
