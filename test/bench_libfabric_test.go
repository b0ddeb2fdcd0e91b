package test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func BenchmarkWhyOverLibfabricAgainstOB1(b *testing.B) {
	const ranks, runs, limit = 4, 7, 2
	why := func(b *testing.B, build testjob.MPI) cost {
		job := build.Run(b, ringSource, ranks)
		expectVerdictAtRest(b, deadlock(), job)
		return measure(b, runs, "DEADLOCK", binary(b), "why", job.Target())
	}
	var base cost
	b.Run("ob1", func(b *testing.B) {
		base = why(b, testjob.Debian())
		base.report(b)
	})
	for _, build := range testjob.OverLibfabric() {
		b.Run(build.Name, func(b *testing.B) {
			ours := why(b, build)
			ours.report(b)
			times := float64(ours.time) / float64(base.time)
			b.ReportMetric(times, "times-as-long")
			if base.time > 0 && times > limit {
				b.Errorf("it takes %.2f times as long as over ob1, and the limit is %d", times, limit)
			}
		})
	}
}
