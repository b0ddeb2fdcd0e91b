package test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
)

func shownLayout(t *testing.T, args ...string) (layout.Table, result) {
	t.Helper()
	r := rankscope(t, append([]string{"layout", "show", "--format", "json"}, args...)...)
	tables, err := layout.Read(strings.NewReader(r.stdout))
	if err != nil {
		t.Fatalf("%v\n%s", err, r.stderr)
	}
	return tables[0], r
}

func saveLayout(t *testing.T, table layout.Table) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "layout.json")
	must(t, atomicfile.Write(path, func(w io.Writer) error { return layout.Write(w, []layout.Table{table}) }))
	return path
}

const peerField = "mca_pml_base_request_t.req_peer"

func TestAGeneratedLayoutIsStoredForItsBuildAndUsedWhenGiven(t *testing.T) {
	build := testjob.Debian()
	job := build.Run(t, "hangs/mpi/queues.c", 3)
	derived, _ := shownLayout(t, job.Target())
	same(t, "source", layout.Derived, derived.Entries[peerField].Source)
	contains(t, rankscope(t, "layout", "show", job.Target()).stdout, peerField, "derived")

	contains(t, rankscope(t, "layout", "generate", "--mpicc", build.Tool(t, "mpicc")).stdout, "Saved")
	path := filepath.Join(scratch, "data", "rankscope", "layouts", "openmpi-"+derived.Identity+".json")
	t.Cleanup(func() { _ = os.Remove(path) })
	_, err := resolve.ReadFile(path)
	must(t, err)

	given, r := shownLayout(t, job.Target(), "--layout", path)
	same(t, "warnings", "", r.stderr)
	same(t, "source of a field in the headers", layout.FromFile, given.Entries[peerField].Source)
	same(t, "source of a field of ob1", layout.Derived, given.Entries["mca_pml_ob1_comm_t.procs"].Source)
	awaitRows(t, knownQueues(), brief, job.Target(), "--layout", path)
}

func TestGeneratingWithoutHeadersSaysWhatIsMissing(t *testing.T) {
	r := rankscope(t, "layout", "generate", "--mpicc", testjob.OpenMPI5().Tool(t, "mpicc"))
	same(t, "status", 1, r.status)
	contains(t, r.stderr, "does not find the internal headers")
	contains(t, rankscope(t, "layout", "generate", "--mpicc", "/no/such/mpicc").stderr, "cannot run the compiler")
}

func TestTheLayoutOfAnotherBuildOfTheSameVersionIsRefused(t *testing.T) {
	var foreign string
	t.Run("take", func(inner *testing.T) {
		conda := testjob.MPI{Name: "openmpi-4.1", Prefix: testjob.Installed("openmpi-4.1"), Major: 4}
		table, _ := shownLayout(inner, conda.Run(inner, "hangs/mpi/recv_ring.c", 1).Target())
		same(inner, "source", layout.FromDWARF, table.Entries[peerField].Source)
		foreign = saveLayout(t, table)
	})
	if foreign == "" {
		t.SkipNow()
	}
	job := testjob.Debian().Run(t, "hangs/mpi/queues.c", 3)
	awaitRows(t, knownQueues(), brief, job.Target(), "--layout", foreign)
	contains(t, rankscope(t, "queues", job.Target(), "--layout", foreign).stderr, "does not fit this build and was not used")
}

func TestALayoutFileThatCannotServeIsRefusedWithItsCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "layout")
	for text, want := range map[string]string{
		`{"schema": 1, "layouts": [{"runtime": "MPICH.", "entries": {"a": {"size": 1}}}]}`: `the runtime "MPICH." is none of`,
		`{"schema": 1, "layouts": [],}`: "invalid character",
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		contains(t, rankscope(t, "layout", "show", path).stderr, want)
		contains(t, rankscope(t, "queues", "--layout", path).stderr, want)
	}
}
