package test

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/layout"
)

// The shift experiment stands for a build whose structure has one word more than we
// believe. It moves one member and all later ones of its structure by 8 bytes, and
// gives that layout with --layout. The answer must stay, or say that it is not complete.

const (
	shiftBytes       = 8
	uncheckedHeading = "## Values that cannot be checked"
)

// subject is a stopped job, and the reader whose layout is shifted.
type subject struct {
	name    string
	runtime string
	// page is the one in docs that lists the reader's unchecked values.
	page    string
	command string
	start   func(*testing.T) *testjob.Job
}

func queuesOn(build testjob.MPI, runtime, page string) subject {
	return subject{
		name:    runtime + "/" + build.Name,
		runtime: runtime,
		page:    page,
		command: "queues",
		start:   func(t *testing.T) *testjob.Job { return cases.Find(t, "queues").StartOn(t, build) },
	}
}

func threadsOn(build testjob.OpenMP, runtime, mode string) subject {
	c := cases.Case{Source: reportSource, Args: []string{mode}}
	return subject{
		name:    runtime + "/" + mode,
		runtime: runtime,
		page:    "openmp.md",
		command: "threads",
		start:   func(t *testing.T) *testjob.Job { return c.StartBelowShell(t, build, testjob.Sleeping()...) },
	}
}

func stacksOfPython(version string) subject {
	start := func(t *testing.T) *testjob.Job {
		python := testjob.Installed("python-"+version) + "/bin/python"
		testjob.Need(t, python)
		job := testjob.RunBelowShell(t, nil, python, testjob.Source("stacks/nested.py"))
		job.AwaitRest()
		return job
	}
	return subject{
		name:    "python/" + version,
		runtime: "python",
		page:    "python-and-glibc.md",
		command: "stacks",
		start:   start,
	}
}

func TestAShiftedLayoutNeverGivesAnotherAnswerAsComplete(t *testing.T) {
	always := []subject{
		queuesOn(testjob.Debian(), "openmpi", "open-mpi.md"),
		queuesOn(testjob.Debian().OverUCX(), "ucx", "ucx.md"),
		queuesOn(testjob.MPICH("mpich-4.3"), "mpich", "mpich.md"),
		threadsOn(testjob.GCC(), "libgomp", "tasks"),
		threadsOn(testjob.GCC(), "libgomp", "nested"),
		threadsOn(testjob.Clang(), "libomp", "tasks"),
		stacksOfPython("3.12"),
	}
	subjects := testjob.Tiered(always,
		threadsOn(testjob.Clang(), "libomp", "nested"),
		stacksOfPython("3.9"),
		stacksOfPython("3.14"),
		queuesOn(testjob.OpenMPI5(), "openmpi", "open-mpi.md"),
		queuesOn(testjob.Debian().Over(testjob.ProviderRxM), "ofi", "libfabric.md"),
		queuesOn(testjob.MPICH("mpich-5.0").Over(testjob.ProviderTCP), "ofi", "libfabric.md"),
		queuesOn(testjob.MPICH("mpich-5.0").Over(testjob.ProviderRxM), "ofi", "libfabric.md"),
		queuesOn(testjob.MPICH("mpich-5.0").Over(testjob.ProviderShm), "ofi", "libfabric.md"),
		queuesOn(testjob.OpenMPI5().Over(testjob.ProviderRxM), "openmpi", "open-mpi.md"),
		queuesOn(testjob.MPICH("debian-mpich"), "mpich", "mpich.md"),
		queuesOn(testjob.MPICH("mpich-3.4.3"), "mpich", "mpich.md"),
	)
	for _, s := range subjects {
		t.Run(s.name, s.experiment)
	}
}

func (s subject) experiment(t *testing.T) {
	job := s.start(t)
	job.Stop()
	table := shownLayout(t, s.runtime, firstRank(job))
	right := s.answerWith(t, job, table)
	if !right.accepted || !right.isComplete() {
		t.Fatalf("the layout as shown gives no complete answer:\n%s", right.document)
	}
	listed := uncheckedValues(t, s.page)
	var wrong []string
	for _, member := range members(table) {
		for _, shifted := range shifts(table, member) {
			difference := s.answerWith(t, job, shifted).falseClaim(right)
			if difference == "" {
				continue
			}
			wrong = append(wrong, member)
			if !slices.Contains(listed, member) {
				t.Errorf("with %s shifted, %s. Check the value, or list it in %s", member, difference, s.page)
			}
			break
		}
	}
	t.Logf("%d of %d shifts give another answer as complete: %v", len(wrong), len(members(table)), wrong)
}

// firstRank names the whole job, also where a shell stands above it.
func firstRank(job *testjob.Job) string { return strconv.Itoa(job.PIDs[0]) }

func members(table layout.Table) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table.Entries)), func(name string) bool {
		return !strings.Contains(name, ".") || table.Entries[name].Size == 0
	})
}

// shifts moves a member and the later ones: within the structure's old size, and
// then with the structure grown too, if its size is in the table.
func shifts(table layout.Table, member string) []layout.Table {
	structure, _, _ := strings.Cut(member, ".")
	moved := table
	moved.Entries = maps.Clone(table.Entries)
	for name, entry := range table.Entries {
		if strings.HasPrefix(name, structure+".") && entry.Offset >= table.Entries[member].Offset {
			entry.Offset += shiftBytes
			moved.Entries[name] = entry
		}
	}
	whole, hasSize := table.Entries[structure]
	if !hasSize {
		return []layout.Table{moved}
	}
	grown := moved
	grown.Entries = maps.Clone(moved.Entries)
	whole.Size += shiftBytes
	grown.Entries[structure] = whole
	return []layout.Table{moved, grown}
}

// uncheckedValues reads the names in backquotes below a page's heading for them.
func uncheckedValues(t *testing.T, page string) []string {
	_, section, _ := strings.Cut(readFile(t, testjob.Source("../docs/"+page)), uncheckedHeading)
	section, _, _ = strings.Cut(section, "\n## ")
	var names []string
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(section, -1) {
		names = append(names, match[1])
	}
	return names
}

type shiftedAnswer struct {
	accepted bool
	document json.RawMessage
}

// answerWith runs the command in this process, which saves starting hundreds.
func (s subject) answerWith(t *testing.T, job *testjob.Job, table layout.Table) shiftedAnswer {
	var stdout, stderr bytes.Buffer
	args := []string{s.command, firstRank(job), "--layout", saveLayout(t, table), "--format", "json"}
	status := cli.Run(t.Context(), args, nil, &stdout, &stderr)
	if status != 0 || !json.Valid(stdout.Bytes()) {
		t.Fatalf("status %d:\n%s", status, &stderr)
	}
	return shiftedAnswer{accepted: !strings.Contains(stderr.String(), "was not used"), document: stdout.Bytes()}
}

var incompleteState = regexp.MustCompile(`"state": "(partial|unsupported|unreadable)"`)

// isComplete reports whether no part of the answer says that it could not be read in full.
func (a shiftedAnswer) isComplete() bool { return !incompleteState.Match(a.document) }

// falseClaim names a value in which a complete answer differs from the right one.
func (a shiftedAnswer) falseClaim(right shiftedAnswer) string {
	changed := differences("", right.document, a.document)
	if len(changed) == 0 || !a.isComplete() {
		return ""
	}
	return changed[0].String()
}
