package test

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// simulator runs SimGrid in a folder of its own.
type simulator struct {
	t   testing.TB
	dir string
}

func newSimulator(t testing.TB) simulator {
	testjob.Need(t, "smpirun", "smpicc")
	return simulator{t: t, dir: t.TempDir()}
}

func (s simulator) run(ranks int, args ...string) string {
	platform := []string{"-np", strconv.Itoa(ranks), "-platform", testjob.Source("trace/cluster.xml")}
	command := exec.Command("smpirun", append(platform, args...)...)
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
	path := filepath.Join(s.dir, fmt.Sprint(filepath.Base(program), ranks))
	s.run(ranks, slices.Concat(flags, []string{"-trace-file", path, "--log=root.thres:warning", program}, args)...)
	return path
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

// ourDump gives the rows of `trace dump`.
func ourDump(t testing.TB, args ...string) []string {
	return sortedLines(rankscope(t, append([]string{"trace", "dump"}, args...)...).stdout)
}

// pajeDump gives PajeNG's rows. It prints its complaints among them, and may still succeed.
func pajeDump(t testing.TB, path string, flags ...string) []string {
	t.Helper()
	testjob.Need(t, "pj_dump")
	r := execute(t, exec.Command("pj_dump", append(flags, path)...))
	if r.status != 0 || strings.Contains(r.stdout, "problematic event") {
		t.Fatalf("pj_dump refuses %s:\n%.2000s", path, r.stdout)
	}
	return sortedLines(r.stdout)
}

// sameAsPajeNG allows for its faults: it keeps variables in 32 bits, and of several
// things that take no time at a trace's end it lists only one.
func sameAsPajeNG(t *testing.T, theirs, ours []string) {
	t.Helper()
	ours = slices.DeleteFunc(slices.Clone(ours), func(row string) bool {
		takesNoTime := strings.HasPrefix(row, "Link") && strings.Contains(row, "0.000000, 0.000000, 0.000000")
		return takesNoTime && !slices.Contains(theirs, row)
	})
	theirRows, theirValues := splitOffValues(theirs)
	ourRows, ourValues := splitOffValues(ours)
	same(t, "rows", theirRows, ourRows)
	tolerance := 1e-6 * slices.Max(slices.Concat([]float64{0}, theirValues, ourValues))
	if !slices.EqualFunc(theirValues, ourValues, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Errorf("the variables differ: %v against %v", theirValues, ourValues)
	}
}

// splitOffValues takes the last cell off each variable's row.
func splitOffValues(rows []string) (rest []string, values []float64) {
	for _, row := range rows {
		if strings.HasPrefix(row, "Variable") {
			at := strings.LastIndex(row, ", ")
			value, _ := strconv.ParseFloat(strings.TrimSpace(row[at+2:]), 64)
			values = append(values, value)
			row = row[:at]
		}
		rest = append(rest, row)
	}
	return rest, values
}

// chromeEvent is an event of the format that Perfetto opens.
type chromeEvent struct {
	Phase  string  `json:"ph"`
	Name   string  `json:"name"`
	Thread int     `json:"tid"`
	ID     int     `json:"id"`
	Time   float64 `json:"ts"`
}

// chromePhases counts a document's events by phase, and checks what viewers need.
func chromePhases(t *testing.T, path string) map[string]int {
	var document struct {
		Events []chromeEvent `json:"traceEvents"`
	}
	must(t, json.Unmarshal([]byte(readFile(t, path)), &document))
	expectNestedSlices(t, document.Events)
	expectBoundFlows(t, document.Events)
	phases := map[string]int{}
	for _, e := range document.Events {
		phases[e.Phase]++
	}
	return phases
}

func expectNestedSlices(t *testing.T, events []chromeEvent) {
	open := map[int][]string{}
	for _, e := range events {
		switch e.Phase {
		case "B":
			open[e.Thread] = append(open[e.Thread], e.Name)
		case "E":
			last := len(open[e.Thread]) - 1
			same(t, "the slice that ends", open[e.Thread][last], e.Name)
			open[e.Thread] = open[e.Thread][:last]
		}
	}
}

// expectBoundFlows wants each end of a flow right after a slice to hang on, and its start first.
func expectBoundFlows(t *testing.T, events []chromeEvent) {
	starts := map[int]float64{}
	for i, e := range events {
		if e.Phase != "s" && e.Phase != "f" {
			continue
		}
		slice := events[i-1]
		if slice.Phase != "X" || slice.Time != e.Time || slice.Thread != e.Thread {
			t.Errorf("the flow %+v has no slice", e)
		}
		start, hasStarted := starts[e.ID]
		if hasStarted != (e.Phase == "f") || e.Time < start {
			t.Errorf("the flow %+v is out of order", e)
		}
		starts[e.ID] = e.Time
	}
}
