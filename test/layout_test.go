package test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

const peerField = "mca_pml_base_request_t.req_peer"

// shownLayout returns one runtime's table from `layout show`, which must have no warning.
func shownLayout(t testing.TB, runtime string, args ...string) layout.Table {
	t.Helper()
	r := rankscope(t, append([]string{"layout", "show", "--format", "json"}, args...)...)
	same(t, "warnings", "", r.stderr)
	tables, err := layout.Read(strings.NewReader(r.stdout))
	must(t, err)
	for _, table := range tables {
		if table.Runtime == runtime {
			return table
		}
	}
	t.Fatalf("no layout of %s is shown:\n%.2000s", runtime, r.stdout)
	return layout.Table{}
}

func saveLayout(t *testing.T, table layout.Table) string {
	t.Helper()
	var text bytes.Buffer
	must(t, layout.Write(&text, []layout.Table{table}))
	return writeFile(t, t.TempDir(), "layout.json", text.String())
}

func TestAGeneratedLayoutIsStoredForItsBuildAndUsedWhenGiven(t *testing.T) {
	build := testjob.Debian()
	job := cases.Find(t, "queues").StartOn(t, build)
	derived := shownLayout(t, "openmpi", job.Target())
	same(t, "source", layout.Derived, derived.Entries[peerField].Source)
	contains(t, rankscope(t, "layout", "show", job.Target()).stdout, peerField, "derived")

	contains(t, rankscope(t, "layout", "generate", "--mpicc", build.Tool(t, "mpicc")).stdout, "Saved")
	path := filepath.Join(scratch, "data", "rankscope", "layouts", "openmpi-"+derived.Identity+".json")
	t.Cleanup(func() { _ = os.Remove(path) })

	given := shownLayout(t, "openmpi", job.Target(), "--layout", path)
	same(t, "source of a field in the headers", layout.FromFile, given.Entries[peerField].Source)
	same(t, "basis of a field in the headers", layout.Measured, given.Entries[peerField].Basis)
	same(t, "source of a field of ob1", layout.Derived, given.Entries["mca_pml_ob1_comm_t.procs"].Source)
	expectRows(t, knownQueues(), brief, job.Target(), "--layout", path)
}

func TestGeneratingWithoutHeadersSaysWhatIsMissing(t *testing.T) {
	generate := func(mpicc string) result { return rankscope(t, "layout", "generate", "--mpicc", mpicc) }
	fails(t, generate(testjob.OpenMPI5().Tool(t, "mpicc")), statusFailed, "does not find the internal headers")
	fails(t, generate("/no/such/mpicc"), statusFailed, "cannot run the compiler")
}

func TestTheLayoutOfAnotherBuildOfTheSameVersionIsRefused(t *testing.T) {
	other := testjob.OpenMPI4().Run(t, ringSource, 1)
	table := shownLayout(t, "openmpi", other.Target())
	other.End()
	same(t, "source", layout.FromDWARF, table.Entries[peerField].Source)
	foreign := saveLayout(t, table)

	job := cases.Find(t, "queues").StartOn(t, testjob.Debian())
	expectRows(t, knownQueues(), brief, job.Target(), "--layout", foreign)
	contains(t, rankscope(t, "queues", job.Target(), "--layout", foreign).stderr,
		"does not fit this build and was not used")
}

func TestALayoutFileThatCannotServeIsRefusedWithItsCause(t *testing.T) {
	files := []struct{ text, cause string }{
		{
			text:  `{"schema": 1, "layouts": [{"runtime": "MPICH.", "entries": {"a": {"size": 1}}}]}`,
			cause: `the runtime "MPICH." is none of`,
		},
		{text: `{"schema": 1, "layouts": [],}`, cause: "invalid character"},
	}
	for _, file := range files {
		path := writeFile(t, t.TempDir(), "layout", file.text)
		contains(t, rankscope(t, "layout", "show", path).stderr, file.cause)
		contains(t, rankscope(t, "queues", "--layout", path).stderr, file.cause)
	}
}
