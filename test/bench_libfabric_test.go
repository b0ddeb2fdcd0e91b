package test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func BenchmarkWhyOverLibfabricAgainstOB1(b *testing.B) {
	const ranks, runs, limit = 4, 5, 2
	why := func(b *testing.B, build testjob.MPI) cost {
		// MPICH's ranks never yield the processor, so none may.
		launch := testjob.Launch{Ranks: ranks, Env: []string{"OMPI_MCA_mpi_yield_when_idle=0"}}
		launch.Command = []string{build.Compile(b, ringSource)}
		job := build.Start(b, launch)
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
			if base.time == 0 {
				b.Skip("there is no time of ob1 to compare with")
			}
			times := float64(ours.time) / float64(base.time)
			b.ReportMetric(times, "times-as-long")
			if times > limit {
				b.Errorf("it takes %.2f times as long as over ob1, and the limit is %d", times, limit)
			}
		})
	}
}
