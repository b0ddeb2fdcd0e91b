package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/paje"
)

func converted(t testing.TB, path, name string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), name)
	r := rankscope(t, "trace", "convert", path, "-o", out)
	if r.status != 0 {
		t.Fatal(r.stderr)
	}
	return out
}

func (s traceStats) countOf(state string) int {
	for _, sum := range s.States {
		if sum.Value == state {
			return sum.Count
		}
	}
	return 0
}

func TestDumpAndConvertAgreeWithPajeNG(t *testing.T) {
	s := newSimulator(t)
	ring := s.record("trace/ring.c", 4, []string{"-trace"}, "12")
	basic := s.record("trace/ring.c", 3, []string{"-trace", "--cfg=tracing/basic:yes"})
	withSizes := s.record("trace/ring.c", 2, []string{"-trace", "--cfg=tracing/smpi/display-sizes:yes"})
	allCalls := s.record("trace/allcalls.c", 3, []string{"-trace"})
	for _, path := range append([]string{ring, basic, withSizes, allCalls}, testjob.Public(t, "pajeng/*.trace")...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			ours := rankscope(t, "trace", "dump", path)
			// PajeNG gives up on a time that goes back.
			if !strings.Contains(ours.stderr, "time goes back") {
				same(t, "status", 0, ours.status)
				sameAsPajeNG(t, pajeDump(t, path, "-n", "-z"), sortedLines(ours.stdout))
			}
			rewritten := filepath.Join(t.TempDir(), "rewritten")
			rankscope(t, "trace", "convert", path, "-o", rewritten)
			sameAsPajeNG(t, pajeDump(t, rewritten), ourDump(t, rewritten))
			again := without(ourDump(t, "-u", rewritten), "Event, 0, unpaired, ")
			same(t, "rows after a rewrite", ourDump(t, "-u", path), again)
		})
	}
	// SimGrid gives the two ends of a Sendrecv different keys.
	contains(t, rankscope(t, "trace", "dump", allCalls).stderr, "unpaired: ", "never arrives")
	stats, _ := ask[traceStats](t, "trace", "stats", ring)
	same(t, "messages", 48, stats.Links[0].Count)
	same(t, "sends", 48, stats.countOf("PMPI_Send"))
	same(t, "arrows for Perfetto", 48, chromePhases(t, converted(t, ring, "job.json"))["f"])
}

// eventsNamed uses one name for everything, with a pop too many and links in every order.
func eventsNamed(name string, root *trace.Container, time float64) []trace.Event {
	kind := &trace.Type{Kind: trace.DefineContainerType, Name: name, Parent: root.Type}
	state := &trace.Type{Kind: trace.DefineStateType, Name: name, Parent: kind}
	link := &trace.Type{Kind: trace.DefineLinkType, Name: name, Parent: root.Type, From: kind, To: kind}
	own := &trace.Container{Name: name, Type: kind, Parent: root}
	extra := []trace.Field{{Name: name, Type: name, Value: name}, {Name: "Time", Value: name}}
	events := []trace.Event{
		{Kind: kind.Kind, Type: kind},
		{Kind: state.Kind, Type: state},
		{Kind: link.Kind, Type: link},
		{Kind: trace.CreateContainer, Type: kind, Container: own},
		{Kind: trace.PopState, Type: state, Container: own},
		{Kind: trace.PushState, Time: time, Type: state, Container: own, Value: name, Extra: extra},
	}
	for n, half := range []trace.Kind{trace.StartLink, trace.EndLink, trace.EndLink, trace.StartLink, trace.StartLink} {
		events = append(events, trace.Event{
			Kind: half, Time: float64(20 - n), Type: link, Container: root,
			Peer: own, Value: name, Key: name, Extra: extra,
		})
	}
	return append(events, trace.Event{Kind: trace.PopState, Time: 30, Type: state, Container: own})
}

func TestNoNameAndNoOrderOfLinksBreaksAFileThatWeWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd.paje")
	file, err := os.Create(path)
	must(t, err)
	writer := paje.NewWriter(file, func(trace.Problem) {})
	root := trace.NewRoot()
	for i, name := range []string{`a "b" c`, "x#y", "two\nlines\r", "", "%EventDef", "é\x00\xff", "1"} {
		for _, event := range eventsNamed(name, root, float64(i)) {
			must(t, writer.Write(&event))
		}
	}
	must(t, writer.Close())
	must(t, file.Close())

	theirs := pajeDump(t, path)
	same(t, "states", 7, len(having(theirs, "State, ")))
	same(t, "links", 14, len(having(theirs, "Link, ")))
	same(t, "events", 8, len(having(theirs, "Event, ")))
	same(t, "rows", theirs, ourDump(t, path))
	same(t, "flows", 14, chromePhases(t, converted(t, path, "odd.json"))["s"])
}

func TestBadTracesSayWhyAndLoseNothing(t *testing.T) {
	dir := t.TempDir()
	good := writeFile(t, dir, "good.paje", "kept")
	inputs := []struct{ text, cause string }{
		{"", "is empty"},
		{"hello\n", "neither an action nor the name of a file"},
		{`{"traceEvents":[]}`, "open it in Perfetto"},
		{"%nothing\n1 2\n", "not a Paje trace"},
	}
	for _, input := range inputs {
		r := rankscope(t, "trace", "convert", writeFile(t, dir, "in", input.text), "-o", good)
		fails(t, r, statusFailed, input.cause)
	}
	fails(t, rankscope(t, "trace", "convert", good, "-o", good), statusUsage)
	same(t, "the old output", "kept", readFile(t, good))
	same(t, "the files", "good.paje\nin\n", shell(t, dir, "ls -A"))
}

func TestSimGridReplaysOurRewriteToTheSameTime(t *testing.T) {
	s := newSimulator(t)
	original := s.record("trace/allcalls.c", 3, []string{"-trace-ti", "--cfg=tracing/smpi/sleeping:yes"})
	simulated := func(index string) string {
		return regexp.MustCompile(`Simulation time \S+`).FindString(s.run(3, "-replay", index))
	}
	want := simulated(original)
	contains(t, want, "Simulation time ")
	same(t, "a rewrite", want, simulated(converted(t, original, "rewritten.ti")))
	asPaje := converted(t, original, "actions.paje")
	same(t, "by way of Paje", want, simulated(converted(t, asPaje, "back.ti")))
	sameAsPajeNG(t, pajeDump(t, asPaje), ourDump(t, asPaje))
}

// blockedInReplay gives the ranks that SimGrid finds deadlocked in a snapshot's replay.
func blockedInReplay(t *testing.T, saved string, ranks int) []int {
	replay := converted(t, saved, "hang.ti")
	output := newSimulator(t).run(ranks, "--cfg=smpi/send-is-detached-thresh:0", "-replay", replay)
	var blocked []int
	for _, match := range regexp.MustCompile(`Actor \d+ \((\d+)@`).FindAllStringSubmatch(output, -1) {
		rank, _ := strconv.Atoi(match[1])
		blocked = append(blocked, rank)
	}
	same(t, "SimGrid reports a deadlock", len(blocked) > 0, strings.Contains(output, "Deadlock detected"))
	slices.Sort(blocked)
	return blocked
}

func TestASnapshotReplaysAsItsDeadlock(t *testing.T) {
	replays := []struct {
		name    string
		blocked []int
	}{
		{"recv_ring", []int{0, 1, 2, 3}},
		{"send_send", []int{0, 1, 2, 3}},
		{"intercommunicator", []int{0, 3}},
		{"early_return", []int{0, 2, 3}},
		{"collective_mismatch", []int{0, 1, 2, 3}},
		{"slow_rank", nil},
		{"any_source_alive", nil},
	}
	for _, want := range replays {
		t.Run(want.name, func(t *testing.T) {
			saved := filepath.Join("golden", "testdata", "openmpi", want.name+".snapshot")
			same(t, "blocked ranks", want.blocked, blockedInReplay(t, saved, cases.Find(t, want.name).Ranks))
			passes := pajeDump(t, converted(t, saved, "passes.paje"))
			contains(t, strings.Join(passes, ""), "Event, 0, verdict, ", "rank-0.main, MPI call")
		})
	}
}

// repeatTenTimes repeats a trace's steps, a minute later each time. SimGrid would need 15 GB to make such a trace.
const repeatTenTimes = `awk '
	FNR == 1 { n++ }
	$1 == 7 { next }
	$1 ~ /^1[2356]$/ { $2 = sprintf("%f", $2 + 60 * n); print; next }
	n == 1' "$1" "$1" "$1" "$1" "$1" "$1" "$1" "$1" "$1" "$1" >"$2"`

func BenchmarkDumpAgainstPajeNG(b *testing.B) {
	testjob.Need(b, "pj_dump")
	flags := []string{"-trace", "--cfg=smpi/simulate-computation:no"}
	path := newSimulator(b).record("trace/ring.c", 16, flags, "15250")
	quietly := func(runs int, command ...string) cost {
		const script = `"$@" >/dev/null && echo done`
		return measure(b, runs, "done", append([]string{"sh", "-c", script, "sh"}, command...)...)
	}
	ours := quietly(7, binary(b), "trace", "dump", path)
	compare(b, ours, quietly(3, "pj_dump", path).time, 5)

	longer := path + ".longer"
	shell(b, ".", repeatTenTimes, path, longer)
	tenfold := quietly(1, binary(b), "trace", "dump", longer)
	b.ReportMetric(milliseconds(tenfold.time), "tenfold-ms")
	b.ReportMetric(tenfold.memory, "tenfold-MB")
	if ours.memory >= 64 || tenfold.memory > ours.memory*1.1 {
		b.Errorf("it takes %.0f MB, and %.0f MB for ten times the events. The limits are 64, and no more",
			ours.memory, tenfold.memory)
	}
}
