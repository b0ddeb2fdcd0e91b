package test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/paje"
)

// simulator runs SimGrid in a folder of its own.
type simulator struct {
	t   testing.TB
	dir string
}

func newSimulator(t testing.TB) simulator {
	testjob.Need(t, "smpirun", "smpicc")
	return simulator{t, t.TempDir()}
}

func (s simulator) path(name string) string { return filepath.Join(s.dir, name) }

func (s simulator) run(ranks int, args ...string) string {
	command := exec.Command("smpirun", append([]string{"-np", strconv.Itoa(ranks), "-platform", testjob.Source("trace/cluster.xml")}, args...)...)
	command.Dir = s.dir
	r := execute(s.t, command)
	if r.status != 0 {
		s.t.Fatalf("%v:\n%s", command, r.stderr)
	}
	return r.stdout + r.stderr
}

// record returns the path of a trace.
func (s simulator) record(source string, ranks int, flags []string, args ...string) string {
	program := testjob.CompileWith(s.t, "smpicc", source)
	path := s.path(fmt.Sprint(filepath.Base(program), ranks))
	s.run(ranks, slices.Concat(flags, []string{"-trace-file", path, "--log=root.thres:warning", program}, args)...)
	return path
}

func rows(text string) []string { return slices.Sorted(strings.Lines(text)) }

// pajeDump gives PajeNG's rows. It prints its complaints among them, and may still succeed.
func pajeDump(t testing.TB, path string, flags ...string) []string {
	t.Helper()
	testjob.Need(t, "pj_dump")
	r := execute(t, exec.Command("pj_dump", append(flags, path)...))
	if r.status != 0 || strings.Contains(r.stdout, "problematic event") {
		t.Fatalf("pj_dump refuses %s:\n%.2000s", path, r.stdout)
	}
	return rows(r.stdout)
}

// sameRows allows for PajeNG's faults: it keeps variables in 32 bits, and of several things that take no time at a trace's end it lists only one.
func sameRows(t *testing.T, theirs, ours []string) {
	t.Helper()
	largest := 0.0
	split := func(rows []string) (exact []string, numbers []float64) {
		for _, row := range rows {
			if at := strings.LastIndex(row, ", "); strings.HasPrefix(row, "Variable") {
				number, _ := strconv.ParseFloat(strings.TrimSpace(row[at+2:]), 64)
				row, numbers, largest = row[:at], append(numbers, number), max(largest, number)
			}
			exact = append(exact, row)
		}
		return exact, numbers
	}
	theirs, theirNumbers := split(theirs)
	ours, ourNumbers := split(slices.DeleteFunc(slices.Clone(ours), func(row string) bool {
		return strings.HasPrefix(row, "Link") && strings.Contains(row, "0.000000, 0.000000, 0.000000") && !slices.Contains(theirs, row)
	}))
	same(t, "rows", theirs, ours)
	if !slices.EqualFunc(theirNumbers, ourNumbers, func(a, b float64) bool { return math.Abs(a-b) <= largest*1e-6 }) {
		t.Errorf("the variables differ: %v against %v", theirNumbers, ourNumbers)
	}
}

func TestDumpAndConvertAgreeWithPajeNG(t *testing.T) {
	s := newSimulator(t)
	traces := []string{
		s.record("trace/ring.c", 4, []string{"-trace"}, "12"),
		s.record("trace/ring.c", 3, []string{"-trace", "--cfg=tracing/basic:yes"}),
		s.record("trace/ring.c", 2, []string{"-trace", "--cfg=tracing/smpi/display-sizes:yes"}),
		s.record("trace/allcalls.c", 3, []string{"-trace"}),
	}
	for _, path := range append(traces, testjob.Public(t, "pajeng/*.trace")...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			ours, rewritten := rankscope(t, "trace", "dump", path), filepath.Join(t.TempDir(), "rewritten")
			// PajeNG gives up on a time that goes back.
			if !strings.Contains(ours.stderr, "time goes back") {
				same(t, "status", 0, ours.status)
				sameRows(t, pajeDump(t, path, "-n", "-z"), rows(ours.stdout))
			}
			rankscope(t, "trace", "convert", path, "-o", rewritten)
			sameRows(t, pajeDump(t, rewritten), rows(rankscope(t, "trace", "dump", rewritten).stdout))
			same(t, "rows after a rewrite", rows(rankscope(t, "trace", "dump", "-u", path).stdout), slices.DeleteFunc(rows(rankscope(t, "trace", "dump", "-u", rewritten).stdout), func(row string) bool {
				return strings.HasPrefix(row, "Event, 0, unpaired, ")
			}))
		})
	}
	// SimGrid gives the two ends of a Sendrecv different keys.
	contains(t, rankscope(t, "trace", "dump", traces[3]).stderr, "unpaired: ", "never arrives")
	stats, _ := ask[traceStats](t, "trace", "stats", traces[0])
	same(t, "messages and sends", []int{48, 48}, []int{stats.Links[0].Count, stats.state("PMPI_Send").Count})
	same(t, "arrows for Perfetto", 48, chromePhases(t, converted(t, traces[0], "job.json"))["f"])
}

func converted(t testing.TB, path, name string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), name)
	if r := rankscope(t, "trace", "convert", path, "-o", out); r.status != 0 {
		t.Fatal(r.stderr)
	}
	return out
}

// chromePhases counts a document's events by phase, and checks what viewers need.
func chromePhases(t *testing.T, path string) map[string]int {
	var document struct {
		Events []struct {
			Ph, Name     string
			Pid, Tid, ID int
			Ts           float64
		} `json:"traceEvents"`
	}
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, &document))
	phases, open, flows := map[string]int{}, map[int][]string{}, map[int]float64{}
	for i, e := range document.Events {
		switch phases[e.Ph]++; e.Ph {
		case "B":
			open[e.Tid] = append(open[e.Tid], e.Name)
		case "E":
			last := len(open[e.Tid]) - 1
			same(t, "the slice that ends", open[e.Tid][last], e.Name)
			open[e.Tid] = open[e.Tid][:last]
		case "s", "f":
			start, started := flows[e.ID]
			if slice := document.Events[i-1]; slice.Ph != "X" || slice.Ts != e.Ts || slice.Tid != e.Tid || started != (e.Ph == "f") || e.Ts < start {
				t.Errorf("the flow %+v has no slice or no start", e)
			}
			flows[e.ID] = e.Ts
		}
	}
	return phases
}

type stateSum struct {
	Type, Value string
	Count       int
	Share       float64
}

type traceStats struct {
	States, Links, Instants []stateSum
	Samples, Unpaired       int
	Verdict                 string
	Ended                   bool
}

func (s traceStats) state(value string) stateSum {
	if i := slices.IndexFunc(s.States, func(sum stateSum) bool { return sum.Value == value }); i >= 0 {
		return s.States[i]
	}
	return stateSum{}
}

func TestNoNameAndNoOrderOfLinksBreaksAFileThatWeWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd.paje")
	file, err := os.Create(path)
	must(t, err)
	w, root := paje.NewWriter(file, func(trace.Problem) {}), trace.NewRoot()
	write := func(e trace.Event) { must(t, w.Write(&e)) }
	names := []string{`a "b" c`, "x#y", "two\nlines\r", "", "%EventDef", "é\x00\xff", "1"}
	for i, name := range names {
		kind := &trace.Type{Kind: trace.DefineContainerType, Name: name, Parent: root.Type}
		state, link := &trace.Type{Kind: trace.DefineStateType, Name: name, Parent: kind}, &trace.Type{Kind: trace.DefineLinkType, Name: name, Parent: root.Type, From: kind, To: kind}
		own, extra := &trace.Container{Name: name, Type: kind, Parent: root}, []trace.Field{{Name: name, Type: name, Value: name}, {Name: "Time", Value: name}}
		for _, defined := range []*trace.Type{kind, state, link} {
			write(trace.Event{Kind: defined.Kind, Type: defined})
		}
		write(trace.Event{Kind: trace.CreateContainer, Type: kind, Container: own})
		write(trace.Event{Kind: trace.PopState, Type: state, Container: own})
		write(trace.Event{Kind: trace.PushState, Time: float64(i), Type: state, Container: own, Value: name, Extra: extra})
		for n, half := range []trace.Kind{trace.StartLink, trace.EndLink, trace.EndLink, trace.StartLink, trace.StartLink} {
			write(trace.Event{Kind: half, Time: float64(20 - n), Type: link, Container: root, Peer: own, Value: name, Key: name, Extra: extra})
		}
		write(trace.Event{Kind: trace.PopState, Time: 30, Type: state, Container: own})
	}
	must(t, w.Close())
	must(t, file.Close())
	theirs, ours := pajeDump(t, path), rankscope(t, "trace", "dump", path)
	same(t, "states, links and events", []int{7, 14, 8}, []int{len(having(theirs, "State, ")), len(having(theirs, "Link, ")), len(having(theirs, "Event, "))})
	same(t, "rows", theirs, rows(ours.stdout))
	same(t, "flows", 14, chromePhases(t, converted(t, path, "odd.json"))["s"])
}

func TestBadTracesSayWhyAndLoseNothing(t *testing.T) {
	dir := t.TempDir()
	good := filepath.Join(dir, "good.paje")
	must(t, os.WriteFile(good, []byte("kept"), 0o600))
	for text, want := range map[string]string{"": "is empty", "hello\n": "neither an action nor the name of a file", `{"traceEvents":[]}`: "open it in Perfetto", "%nothing\n1 2\n": "not a Paje trace"} {
		must(t, os.WriteFile(filepath.Join(dir, "in"), []byte(text), 0o600))
		r := rankscope(t, "trace", "convert", filepath.Join(dir, "in"), "-o", good)
		same(t, "status", 1, r.status)
		contains(t, r.stderr, want)
	}
	same(t, "converting onto the input", 2, rankscope(t, "trace", "convert", good, "-o", good).status)
	kept, _ := os.ReadFile(good)
	left, _ := os.ReadDir(dir)
	same(t, "what is left", "kept 2", fmt.Sprint(string(kept), " ", len(left)))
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
	sameRows(t, pajeDump(t, asPaje), rows(rankscope(t, "trace", "dump", asPaje).stdout))
}

// replayBlocks gives the ranks that SimGrid finds deadlocked in a snapshot's replay.
func replayBlocks(t *testing.T, saved string, ranks int) (blocked []int) {
	output := newSimulator(t).run(ranks, "--cfg=smpi/send-is-detached-thresh:0", "-replay", converted(t, saved, "hang.ti"))
	for _, match := range regexp.MustCompile(`Actor \d+ \((\d+)@`).FindAllStringSubmatch(output, -1) {
		rank, _ := strconv.Atoi(match[1])
		blocked = append(blocked, rank)
	}
	same(t, "SimGrid reports a deadlock", len(blocked) > 0, strings.Contains(output, "Deadlock detected"))
	return slices.Sorted(slices.Values(blocked))
}

func TestASnapshotReplaysAsItsDeadlock(t *testing.T) {
	for name, want := range map[string][]int{"recv_ring": {0, 1, 2, 3}, "send_send": {0, 1, 2, 3}, "slow_rank": nil, "intercommunicator": {0, 3}, "early_return": {0, 2, 3}, "collective_mismatch": {0, 1, 2, 3}, "any_source_alive": nil} {
		t.Run(name, func(t *testing.T) {
			job, saved := testjob.Debian().Run(t, "hangs/mpi/"+name+".c", 4), filepath.Join(t.TempDir(), "saved")
			verdict := "deadlock"
			if want == nil {
				verdict = "stalled"
			}
			awaitVerdict(t, hang{verdict: verdict}, job.Target())
			rankscope(t, "capture", job.Target(), "-o", saved)
			job.End()
			same(t, "blocked ranks", want, replayBlocks(t, saved, 4))
			contains(t, strings.Join(pajeDump(t, converted(t, saved, "passes.paje")), ""), "Event, 0, verdict, ", "rank-0.main, MPI call")
		})
	}
}

func BenchmarkDumpAgainstPajeNG(b *testing.B) {
	testjob.Need(b, "pj_dump")
	path := newSimulator(b).record("trace/ring.c", 16, []string{"-trace", "--cfg=smpi/simulate-computation:no"}, "15250")
	dump := func(runs int, command ...string) cost {
		return measure(b, runs, "done", append([]string{"sh", "-c", `"$@" >/dev/null && echo done`, "sh"}, command...)...)
	}
	ours := dump(7, binary(b, "cmd/rankscope"), "trace", "dump", path)
	compare(b, ours, dump(3, "pj_dump", path).time, 5)
	// SimGrid would need 15 GB for ten times the events, so the steps are repeated, a minute later each time.
	longer := path + ".longer"
	repeat := `awk 'FNR == 1 { n++ } $1 == 7 { next } $1 ~ /^1[2356]$/ { $2 = sprintf("%f", $2 + 60 * n); print; next } n == 1' "$1" "$1" "$1" "$1" "$1" "$1" "$1" "$1" "$1" "$1" >"$2"`
	same(b, "awk", "", execute(b, exec.Command("sh", "-c", repeat, "sh", path, longer)).stderr)
	tenfold := dump(1, binary(b, "cmd/rankscope"), "trace", "dump", longer)
	b.ReportMetric(tenfold.time.Seconds()*1000, "tenfold-ms")
	if b.ReportMetric(tenfold.memory, "tenfold-MB"); ours.memory >= 64 || tenfold.memory > ours.memory*1.1 {
		b.Errorf("it takes %.0f MB, and %.0f MB for ten times the events. The limits are 64, and no more", ours.memory, tenfold.memory)
	}
}
