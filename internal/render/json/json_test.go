package json_test

import (
	"bytes"
	stdjson "encoding/json"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// expect checks a document's values. Each is given by a path such as "processes.0.rank", and as compact JSON.
func expect(t *testing.T, write func(io.Writer) error, values map[string]string) {
	t.Helper()
	var written, document bytes.Buffer
	if err := write(&written); err != nil {
		t.Fatal(err)
	}
	if err := stdjson.Compact(&document, written.Bytes()); err != nil {
		t.Fatal(err)
	}
	for path, want := range values {
		value := document.Bytes()
		for step := range strings.SplitSeq(path, ".") {
			value = child(value, step)
		}
		if string(value) != want {
			t.Errorf("%s is %q, want %q", path, value, want)
		}
	}
}

// child gives nothing if the value has no such key or index.
func child(value []byte, step string) []byte {
	var object map[string]stdjson.RawMessage
	if stdjson.Unmarshal(value, &object) == nil {
		return object[step]
	}
	var list []stdjson.RawMessage
	index, err := strconv.Atoi(step)
	if err != nil || stdjson.Unmarshal(value, &list) != nil || index >= len(list) {
		return nil
	}
	return list[index]
}

func TestWhatATerminalWouldObeyIsEscaped(t *testing.T) {
	var out strings.Builder
	if err := json.Write(&out, "é\x1b\x7f\u202e\U000e0001"); err != nil {
		t.Fatal(err)
	}
	rendertest.Equal(t, `"é\u001b\u007f\u202e\udb40\udc01"`+"\n", out.String())
}

func TestAVerdictKeepsCulpritsThatAreNotListed(t *testing.T) {
	s := rendertest.Job(2)
	report := rendertest.Deadlock(s, func(int) mpi.Value { return mpi.Any })
	report.Culprits = []int{1}
	report.Processes[1].Threads[0].Culprit = true
	s.Latest()[1].State = snapshot.Unreadable
	expect(t, func(w io.Writer) error { return json.Why(w, s, report, view.Options{}) }, map[string]string{
		"schema":                          "1",
		"verdict":                         `"deadlock"`,
		"missing_ranks":                   "[1]",
		"culprits":                        "[1]",
		"culprit_threads":                 `[{"rank":1,"os_tid":101,"thread_num":null}]`,
		"findings.0.kind":                 `"cycle"`,
		"processes.0.call":                `"MPI_Recv"`,
		"processes.0.site":                `{"function":"main","file":"/src/ring.c","line":5}`,
		"processes.0.threads.0.waits_for": `["any"]`,
		"processes.0.threads.0.waits_for_threads": "[]",
		"processes.1": "",
	})
}

func TestQueuesTellUnknownFromEmptyAndMarkWhatIsInferred(t *testing.T) {
	s := rendertest.Job(2)
	send := rendertest.Pending(mpi.Send, 1, 7)
	send.Inferred = true
	send.Awaited = mpi.Inferred
	internal := rendertest.Pending(mpi.Receive, 1, -12)
	internal.Internal = true
	world := rendertest.World(s, 0)
	world.Sends.Items = []mpi.Operation{send}
	world.Receives.Items = []mpi.Operation{internal}
	world.Unexpected.Outcome = &snapshot.Outcome{State: snapshot.Unsupported, Reason: "offloaded"}
	const comm = "processes.0.communicators.0."
	expect(t, func(w io.Writer) error { return json.Queues(w, s, view.Options{}) }, map[string]string{
		"groups":                          `[{"members":[0,1]}]`,
		comm + "receives":                 `{"state":"complete","reason":null,"items":[]}`,
		comm + "unexpected":               `{"state":"unsupported","reason":"offloaded","items":[]}`,
		comm + "in_flight":                "null",
		comm + "sends.items.0.peer_world": "1",
		comm + "sends.items.0.count":      "null",
		comm + "sends.items.0.awaited":    "true",
		comm + "sends.items.0.inferred":   `["peer","peer_world","tag","bytes","awaited"]`,
	})
}

func TestThreadsAreEmptyListsWithAReasonWhereThereIsNoOpenMP(t *testing.T) {
	s := rendertest.Job(2)
	s.Latest()[0].OpenMP = rendertest.Team(ompd.Working, ompd.Barrier)
	expect(t, func(w io.Writer) error { return json.Threads(w, s, view.Options{}) }, map[string]string{
		"processes.0.threads.0.thread_num":      "0",
		"processes.0.threads.1.team_size":       "2",
		"processes.0.threads.1.barrier":         `"inner"`,
		"processes.0.teams.0.parent_thread_num": "null",
		"processes.0.teams.1.parent_thread_num": "0",
		"processes.1.openmp":                    "null",
		"processes.1.state":                     `"unsupported"`,
		"processes.1.threads":                   "[]",
	})
}

func TestAFramesAddressCountsFromItsModule(t *testing.T) {
	s := rendertest.Job(1)
	s.Latest()[0].Modules = []snapshot.Module{{Path: "/lib/libmpi.so", Start: 0x7000}}
	want := `{"pc":"0x7010","function":"PMPI_Recv","file":null,"line":null,"module":"/lib/libmpi.so","inlined":false}`
	write := func(w io.Writer) error { return json.Stacks(w, s, view.Options{}) }
	expect(t, write, map[string]string{"processes.0.threads.0.frames.0": want})
}

func TestACrashHasAnAddressOnlyIfItIsAFault(t *testing.T) {
	s := rendertest.Job(2)
	s.Latest()[0].Crash = &snapshot.Crash{Signal: "SIGSEGV", Fault: true}
	s.Latest()[1].Crash = &snapshot.Crash{Signal: "SIGABRT"}
	expect(t, func(w io.Writer) error { return json.Capture(w, s, "a.snapshot") }, map[string]string{
		"processes.0.crash.address": `"0x0"`,
		"processes.1.crash.address": "null",
	})
}

func TestNoJobsAreEmptyLists(t *testing.T) {
	write := func(w io.Writer) error { return json.Jobs(w, nil, nil) }
	expect(t, write, map[string]string{"jobs": "[]", "slurm_jobs": "[]"})
}

func TestACounterHasItsChangePerSecond(t *testing.T) {
	expect(t, func(w io.Writer) error { return json.Fabric(w, view.NewFabric(rendertest.Port())) }, map[string]string{
		"ports.0.counters.port_xmit_data.value":             "4000",
		"ports.0.counters.port_xmit_data.change.per_second": "1500",
		"ports.0.bits_per_second":                           "null",
	})
}

func TestAWatchedJobThatHasEndedHasSumsButNoVerdict(t *testing.T) {
	stats := view.NewTraceStats(rendertest.IgnoreProblem)
	rendertest.WriteTrace(t, stats)
	status := &watch.Status{Latest: rendertest.Job(1), Verdict: &diagnose.Report{Verdict: diagnose.Stalled}}
	write := func(w io.Writer) error { return json.WatchSummary(w, status, stats, "") }
	expect(t, write, map[string]string{"verdict": `"stalled"`})
	status.Ended = true
	expect(t, write, map[string]string{
		"verdict":  "null",
		"states.0": `{"type":"state","value":"wait","count":2,"time":5,"share":0.625}`,
		"instants": "[]",
	})
}

func TestADumpIsOneDocumentThatKeepsHalfLinks(t *testing.T) {
	var out bytes.Buffer
	rendertest.WriteTrace(t, json.NewTraceDump(&out, rendertest.IgnoreProblem))
	type row struct {
		Kind, From, To string
		Unpaired       bool
	}
	var document struct{ Rows []row }
	if err := stdjson.Unmarshal(out.Bytes(), &document); err != nil {
		t.Fatal(err)
	}
	var links []row
	for _, r := range document.Rows {
		if r.Kind == "link" {
			links = append(links, r)
		}
	}
	rendertest.Equal(t, []row{{Kind: "link", From: "a", To: "b"}, {Kind: "link", From: "b", Unpaired: true}}, links)
}
