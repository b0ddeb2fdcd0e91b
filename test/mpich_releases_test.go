package test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These builds have no column in the matrix. `make test-all` runs every case that MPICH 4.3 has.
func TestHangsOfFurtherMPICHsGetTheirVerdict(t *testing.T) {
	testjob.OnlyExhaustive(t)
	always := map[string][]string{
		"mpich-4.2": {"recv_ring"},
		// Each of these needs a wildcard or a handle that the standard ABI has in another form.
		"mpich-5.0-abi": {"waitall_partial", "probe_cycle"},
	}
	matrix := cases.ReadMatrix(t, "mpi.txt")
	testjob.Each(t, testjob.FurtherMPICHs(), func(t *testing.T, build testjob.MPI) {
		for _, c := range cases.OfMPI(t) {
			lacksBinding := build.StandardABI && filepath.Ext(c.Source) != ".c"
			isWanted := testjob.Exhaustive() && matrix.Plan(c, "mpich-4.3").Run && !lacksBinding
			if isWanted || slices.Contains(always[build.Name], c.Name) {
				t.Run(c.Name, func(t *testing.T) { verifyLive(t, c, c.StartOn(t, build), build.Counted()) })
			}
		}
	})
}

func TestAReleaseWithoutATableIsReadWithoutLearning(t *testing.T) {
	testjob.OnlyExhaustive(t)
	testjob.Each(t, testjob.MPICHsWithoutTable(), func(t *testing.T, build testjob.MPI) {
		c := cases.Find(t, "queues")
		job := c.StartOn(t, build)
		expectRows(t, knownQueues(), brief, job.Target())
		expectVerdict(t, c.Answer, job.Target())
	})
}
