package html

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	stdhtml "html"
	"io/fs"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/trace"
)

func pageOf(t *testing.T, report Report) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, report); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func between(t *testing.T, text, start, end string) string {
	t.Helper()
	_, rest, hasStart := strings.Cut(text, start)
	inner, _, hasEnd := strings.Cut(rest, end)
	if !hasStart || !hasEnd {
		t.Fatalf("the page has no %s...%s", start, end)
	}
	return inner
}

// unpacked is the script's data as the script sees it.
type unpacked struct {
	Job struct {
		Ranks, Details []int
		DetailList     []processDetails
	}
	Timeline struct {
		Values         []string
		Slices, Arrows [][]float64
	}
}

func dataOf(t *testing.T, report Report) unpacked {
	t.Helper()
	packed, err := base64.RawURLEncoding.DecodeString(between(t, pageOf(t, report), `data-packed="`, `"`))
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	var data unpacked
	if err := json.NewDecoder(unzipped).Decode(&data); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestThePolicyAllowsThePagesScriptWhichHasEveryPart(t *testing.T) {
	page := pageOf(t, Report{Snapshot: rendertest.Job(1)})
	script := between(t, page, "<script>", "</script>")
	hash := sha256.Sum256([]byte(script))
	allowed := stdhtml.UnescapeString(between(t, page, "'sha256-", "'"))
	rendertest.Equal(t, base64.StdEncoding.EncodeToString(hash[:]), allowed)

	names, err := fs.Glob(pageFiles, "page/*.js")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, name := range names {
		if part, _ := pageFiles.ReadFile(name); !strings.Contains(script, string(part)) {
			t.Errorf("the script lacks %s", name)
		}
	}
}

func TestNamesFromTheJobStayText(t *testing.T) {
	s := rendertest.Job(1)
	s.Stacks[0].Frames[1].Function = "vector<img>\u202e"
	page := pageOf(t, Report{Snapshot: s})
	rendertest.Equal(t, true, strings.Contains(page, "vector&lt;img&gt;\ufffd"))
	rendertest.Equal(t, false, strings.Contains(page, "<img>"))
}

func TestRanksThatDifferOnlyByPositionShareTheirDetails(t *testing.T) {
	s := rendertest.Job(4)
	for rank := range 4 {
		next := mpi.Value((rank + 1) % 4)
		rendertest.World(s, rank).Sends.Items = []mpi.Operation{rendertest.Pending(mpi.Send, next, 7)}
		s.Latest()[rank].Threads[0].Call = nil
	}
	job := dataOf(t, Report{Snapshot: s}).Job
	rendertest.Equal(t, []int{0, 1, 1, 1}, job.Ranks)
	rendertest.Equal(t, []int{0, 0, 0, 1}, job.Details)
	want := [][]string{{"send", "MPI_COMM_WORLD", "\x01-3\x01", "7", "8", "-", "pending"}}
	rendertest.Equal(t, want, job.DetailList[1].Queues)
}

func TestOnlyRanksInATextBecomeDistances(t *testing.T) {
	rendertest.Equal(t, "tag 9 from \x01-2\x01, rank \x011\x01", markRanks("tag 9 from 3, rank 6", 5))
	rendertest.Equal(t, "rank 6", markRanks("rank 6", mpi.Unknown))
}

func TestAnExcerptStaysInsideItsFile(t *testing.T) {
	file := []string{"1", "\t2", "3", "4", "5", "6"}
	lines, first := excerpt(file, 2)
	rendertest.Equal(t, []string{"1", "    2", "3", "4", "5"}, lines)
	rendertest.Equal(t, 1, first)
	lines, first = excerpt(file, 6)
	rendertest.Equal(t, []string{"3", "4", "5", "6"}, lines)
	rendertest.Equal(t, 3, first)
	lines, _ = excerpt(file, 7)
	rendertest.Equal(t, nil, lines)
}

func TestTwoRanksThatWaitForEachOtherStandSideBySideWithArrowsApart(t *testing.T) {
	s := rendertest.Job(2)
	report := rendertest.Deadlock(s, func(rank int) mpi.Value { return mpi.Value(1 - rank) })
	d := drawGraph(view.NewWaitGraph(s, report, view.Options{}), s)
	// The centres are at -270 and 270, so the inner borders are at -154 and 154. The heads stop 4 short of them.
	rendertest.Equal(t, []string{"M-154 -13 Q0 -30 150 -13", "M154 13 Q0 30 -150 13"}, d.Arrows)
	rendertest.Equal(t, []int{0, 1}, []int{d.Boxes[0].Process, d.Boxes[1].Process})
}

func TestNodesBeyondTheDrawingsRoomAreCountedAndLoseTheirArrows(t *testing.T) {
	s := rendertest.Job(20)
	report := rendertest.Deadlock(s, func(rank int) mpi.Value { return mpi.Value((rank + 1) % 20) })
	d := drawGraph(view.NewWaitGraph(s, report, view.Options{All: true}), s)
	rendertest.Equal(t, 6, d.Omitted)
	rendertest.Equal(t, 13, len(d.Arrows))
}

func TestATimelineHasALaneForEachRankAndNoneForAMissingEnd(t *testing.T) {
	timeline := NewTimeline(rendertest.IgnoreProblem)
	rendertest.WriteTrace(t, timeline)
	data := dataOf(t, Report{Timeline: timeline}).Timeline
	rendertest.Equal(t, []string{"work", "wait"}, data.Values)
	rendertest.Equal(t, [][]float64{{0, 0, 0, 0, 3}, {0, 1, 0, 3, 4}, {1, 1, 0, 0, 4}}, data.Slices)
	rendertest.Equal(t, [][]float64{{0, 1, 1, 2}, {1, -1, 4, 4}}, data.Arrows)
}

func TestALongTraceKeepsItsEnd(t *testing.T) {
	var events traceio.Queue
	root := trace.NewRoot()
	rankType := events.Define(trace.DefineContainerType, "rank", root.Type)
	state := events.Define(trace.DefineStateType, "state", rankType)
	rank := events.Create(0, "a", rankType, root)
	timeline := NewTimeline(rendertest.IgnoreProblem)
	const seconds = 2*maxIntervals + 10
	var event trace.Event
	for second := range seconds + 1 {
		events.Add(trace.Event{Kind: trace.SetState, Time: float64(second), Type: state, Container: rank, Value: "x"})
		for events.Read(&event) == nil {
			if err := timeline.Write(&event); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := timeline.Close(); err != nil {
		t.Fatal(err)
	}
	data := timeline.finish()
	rendertest.Equal(t, true, data.Cut)
	rendertest.Equal(t, maxIntervals, data.Slices[0].start)
	rendertest.Equal(t, seconds, data.Slices[len(data.Slices)-1].end)
}
