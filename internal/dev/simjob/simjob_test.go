package simjob

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func simulate(t testing.TB, shape Shape, size int) *snapshot.Snapshot {
	t.Helper()
	job, err := shape.Job(size)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestEachShapeIsAConfirmedDeadlockOfItsCulprits(t *testing.T) {
	const size = 3 * RanksPerNode
	for _, shape := range Shapes() {
		report := diagnose.Explain(simulate(t, shape, size))
		if report.Verdict != diagnose.Deadlock || !report.Confirmed {
			t.Errorf("%s: the verdict is %s. %s", shape.Name, report.Verdict, report.Evidence)
		}
		if diff := cmp.Diff(shape.Culprits(size), report.Culprits); diff != "" {
			t.Errorf("%s: %s", shape.Name, diff)
		}
	}
}

// BenchmarkReadingASnapshot measures decoding alone, without the verdict.
func BenchmarkReadingASnapshot(b *testing.B) {
	const size = 100_000
	for _, shape := range Shapes() {
		b.Run(shape.Name, func(b *testing.B) {
			var file bytes.Buffer
			if err := simulate(b, shape, size).Write(&file); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := snapshot.Read(bytes.NewReader(file.Bytes())); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(file.Len())/size, "bytes/rank")
		})
	}
}
