package test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestAMessageThatWaitsInSharedMemoryIsSeen(t *testing.T) {
	builds := []testjob.MPI{testjob.Debian().OverUCX()}
	names := testjob.Tiered([]string{"mpich-4.0.3", "mpich-5.0", "mvapich"},
		"debian-mpich", "mpich-3.4.3", "mpich-4.1", "mpich-4.2", "mpich-4.3")
	for _, name := range names {
		builds = append(builds, testjob.MPICH(name))
	}
	builds = testjob.Tiered(builds, testjob.OpenMPI5().OverUCX())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := startByCalls(t, build, "untaken_message", 2)
		job.AwaitRest()
		saved, err := snapshot.Read(strings.NewReader(rankscope(t, "capture", job.Target(), "-o", "-").stdout))
		must(t, err)
		ranks := saved.Latest()
		same(t, "who has taken all", []bool{true, false}, []bool{ranks[0].MPI.Info.Drained, ranks[1].MPI.Info.Drained})
	})
}
