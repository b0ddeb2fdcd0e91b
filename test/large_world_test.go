package test

import (
	"strconv"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const largeWorldSource = "mpi/large_world.c"

// worldOffsets gives the arguments with which large_world.c finds the fields of a build.
func worldOffsets(t testing.TB, build testjob.MPI) []string {
	job := build.Run(t, largeWorldSource, 3)
	defer job.End()
	table := shownLayout(t, "openmpi", job.Target())
	var offsets []string
	for _, field := range []string{
		"ompi_communicator_t.c_local_group",
		"ompi_group_t.grp_proc_count",
		"ompi_group_t.grp_proc_pointers",
		"ompi_communicator_t.c_pml_comm",
		"mca_pml_ob1_comm_t.procs",
		"mca_pml_ob1_comm_t.num_procs",
	} {
		entry, found := table.Entries[field]
		if !found {
			t.Fatalf("the layout lacks %s", field)
		}
		offsets = append(offsets, strconv.FormatInt(entry.Offset, 10))
	}
	return offsets
}

// rankOfALargeWorld starts a real rank whose tables have the size that they would have in a large job.
func rankOfALargeWorld(t testing.TB, build testjob.MPI, size int, offsets []string) *testjob.Job {
	job := build.Run(t, largeWorldSource, 3, append([]string{strconv.Itoa(size)}, offsets...)...)
	job.Stop()
	return job
}

func TestARankOfALargeWorldShowsTheQueuesOfThePeersThatItHasMet(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := rankOfALargeWorld(t, build, 100_000, worldOffsets(t, build))
		s, err := snapshot.Load(capture(t, "--only", strconv.Itoa(job.PIDs[0])))
		must(t, err)
		world := s.Latest()[0].MPI.Communicators[0]
		same(t, "size", 100_000, s.Groups[world.Local].Size())
		same(t, "is counted", true, world.Counted)
		var envelopes [][2]int
		for _, operation := range append(world.Unexpected.Items, world.Receives.Items...) {
			envelopes = append(envelopes, [2]int{int(operation.Peer), int(operation.Tag)})
		}
		same(t, "peers and tags", [][2]int{{1, 41}, {2, 42}}, envelopes)
	})
}

func BenchmarkOneRankAsItsWorldGrows(b *testing.B) {
	// This much is noise.
	const limit = 1.5
	for _, build := range testjob.OpenMPIs() {
		b.Run(build.Name, func(b *testing.B) {
			offsets := worldOffsets(b, build)
			held := func(size int) time.Duration {
				job := rankOfALargeWorld(b, build, size, offsets)
				defer job.End()
				return median(pauses(b, 25, "--only", strconv.Itoa(job.PIDs[0])))
			}
			small, large := held(32), held(100_000)
			ratio := float64(large) / float64(small)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(small), "32-ms")
			b.ReportMetric(milliseconds(large), "100k-ms")
			b.ReportMetric(ratio, "times")
			if ratio > limit {
				b.Errorf("it took %.1f times as long, and the limit is %g", ratio, limit)
			}
		})
	}
}
