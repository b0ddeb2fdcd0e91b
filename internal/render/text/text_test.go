package text_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func printed(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q is not in:\n%s", want, got)
	}
}

func otherRank(rank int) mpi.Value {
	return mpi.Value(1 - rank)
}

func TestAVerdictHasItsFindingThenTheTableThenAdvice(t *testing.T) {
	s := rendertest.Job(2)
	report := rendertest.Deadlock(s, otherRank)
	report.Processes[1].Threads[0].Culprit = true
	report.Findings = append(report.Findings, diagnose.Finding{Kind: diagnose.TagMismatch, Summary: "Tags differ."})
	got := printed(t, func(w io.Writer) error { return text.Why(w, s, report, view.Options{}) })
	rendertest.Equal(t, `DEADLOCK  2 ranks on 1 node, Open MPI 5.0. Confirmed.

They wait.

  RANKS  IN        AT             WAITS FOR
> [1]    MPI_Recv  ring.c:5 main  [0]        node1, pid 101
  [0]    MPI_Recv  ring.c:5 main  [1]

Send first.

Also: Tags differ.
`, got)
}

func TestACulpritOutsideEveryWaitShowsItsFramesDownToTheApplication(t *testing.T) {
	s := rendertest.Job(2)
	var frames []snapshot.Frame
	for _, name := range []string{"read", "a", "b", "c", "fread"} {
		frames = append(frames, snapshot.Frame{Site: snapshot.Site{Function: name}})
	}
	s.Stacks[0].Frames = append(frames, s.Stacks[0].Frames[1])
	report := rendertest.Deadlock(s, otherRank)
	report.Processes[1].Threads[0].Culprit = true
	report.Processes[1].Threads[0].In = ""
	got := printed(t, func(w io.Writer) error { return text.Why(w, s, report, view.Options{}) })
	contains(t, got, "Top frames of [1]:\n  read\n  ...\n  fread\n  main  ring.c:5\n")
}

func TestOnlyOurOwnColoursReachTheTerminal(t *testing.T) {
	s := rendertest.Job(2)
	report := rendertest.Deadlock(s, otherRank)
	report.Findings[0].Summary = "\x1b[2J"
	got := printed(t, func(w io.Writer) error { return text.Why(w, s, report, view.Options{Colour: true}) })
	contains(t, got, "\x1b[1;31mDEADLOCK\x1b[0m")
	contains(t, got, "\x1b[1m\ufffd[2J\x1b[0m")
}

func TestALongTableIsCutAndSaysHowToSeeTheRest(t *testing.T) {
	s := rendertest.Job(35)
	for rank := range 35 {
		rendertest.World(s, rank).Sends.Items = []mpi.Operation{rendertest.Pending(mpi.Send, 0, mpi.Value(rank))}
	}
	got := printed(t, func(w io.Writer) error { return text.Queues(w, s, view.Options{}) })
	contains(t, got, "\n... and 5 more rows. Use --all, or --ranks to choose.\n")
	all := printed(t, func(w io.Writer) error { return text.Queues(w, s, view.Options{All: true}) })
	rendertest.Equal(t, 35, strings.Count(all, "pending"))
}

func TestStacksAreIndentedOnlyWhereTheyPart(t *testing.T) {
	s := rendertest.Job(4)
	s.Latest()[1].Threads[0].Call.Name = "MPI_Barrier"
	s.Latest()[3].State = snapshot.Unreadable
	got := printed(t, func(w io.Writer) error { return text.Stacks(w, s, view.Options{}) })
	rendertest.Equal(t, `3 of 4 ranks on 1 node, Open MPI 5.0.

main  ring.c:5  [0-2]
├─ MPI_Recv  [0,2]
└─ MPI_Barrier  [1]

--all adds the frames inside the runtimes.

Missing: rank 3.
`, got)
}

func TestProcessesWithTheSameTeamsStandOnce(t *testing.T) {
	got := printed(t, func(w io.Writer) error { return text.Threads(w, rendertest.Job(2), view.Options{}) })
	rendertest.Equal(t, "2 ranks on 1 node, Open MPI 5.0.\n\n[0-1]\nNo OpenMP runtime was found in the process.\n", got)
}

func TestALayoutTellsMembersFromSizesAndConstants(t *testing.T) {
	table := layout.Table{Runtime: "mpich", Library: "libmpi.so", Identity: "abc", Entries: map[string]layout.Entry{
		"req":       {Size: 64, Source: "dwarf"},
		"req.first": {Size: 4, Source: "dwarf"},
		"req.flag":  {Offset: 8, Size: 1, Mask: 0x10, Source: "derived", Basis: "assumed"},
		"WORLD":     {Value: 7, Source: "dwarf"},
	}}
	got := printed(t, func(w io.Writer) error { return text.Layouts(w, []layout.Table{table}, view.Options{}) })
	rendertest.Equal(t, `mpich  libmpi.so  amd64  abc

NAME       OFFSET  SIZE  VALUE      SOURCE   BASIS
WORLD      -       -     7          dwarf    -
req        -       64    -          dwarf    -
req.first  0       4     -          dwarf    -
req.flag   8       1     mask 0x10  derived  assumed
`, got)
}

func TestJobsAreListedBeforeSlurmsAllocations(t *testing.T) {
	here := []view.JobProcess{{Rank: 2}}
	jobs := []view.Job{{PID: new(9), User: "ann", Size: new(4), Command: "a.out", Processes: here}}
	allocations := []view.SlurmJob{{ID: "17", User: "bob", Nodes: "n[1-2]", Name: "cfd"}}
	got := printed(t, func(w io.Writer) error { return text.Jobs(w, jobs, allocations, view.Options{}) })
	rendertest.Equal(t, `PID  USER  RANKS  HERE  COMMAND
9    ann   4      [2]   a.out

SLURM  USER  NODES   NAME
17     bob   n[1-2]  cfd
`, got)
}

func TestARemoteJobCountsItsNodes(t *testing.T) {
	processes := []view.JobProcess{{Rank: 0, Host: "a"}, {Rank: 1, Host: "a"}, {Rank: 2, Host: "b"}}
	jobs := []view.Job{{Name: new("j1"), User: "ann", Command: "a.out", Processes: processes}}
	got := printed(t, func(w io.Writer) error { return text.RemoteJobs(w, jobs, view.Options{}) })
	rendertest.Equal(t, `JOB  SLURM  USER  RANKS  FOUND  NODES  COMMAND
j1   -      ann   -      [0-2]  2      a.out
`, got)
}

func TestTheColumnOfRatesNeedsTwoReadings(t *testing.T) {
	s := rendertest.Port()
	write := func(w io.Writer) error { return text.Fabric(w, view.NewFabric(s), view.Options{}) }
	rendertest.Equal(t, true, strings.Contains(printed(t, write), "RATE"))
	s.Passes = s.Passes[:1]
	rendertest.Equal(t, false, strings.Contains(printed(t, write), "RATE"))
}

func TestTheLiveViewShowsActivityNetworkAndProgress(t *testing.T) {
	status := &watch.Status{
		Interval:      time.Second,
		Elapsed:       3 * time.Second,
		Latest:        rendertest.Job(2),
		SinceProgress: 1520 * time.Millisecond,
		Fabric:        *rendertest.Port(),
	}
	const network = "Network: 1 port, 0 down; 1.5 kB/s out, 0 B/s in, 4 new errors."
	line := text.WatchLine(status, view.Options{})
	rendertest.Equal(t, "    3.0s  [0-1] MPI_Recv. No progress for 1.5s. "+network, line)
	got := printed(t, func(w io.Writer) error { return text.WatchScreen(w, status, view.Options{}) })
	rendertest.Equal(t, `2 ranks on 1 node, Open MPI 5.0.
Sampled about every 1s, for 3s. Ctrl-C ends.

RANKS  IN        SENDS  RECEIVES  UNEXPECTED
[0-1]  MPI_Recv  0      0         0

`+network+"\nNo progress for 1.5s.\n", got)
}

func TestTheSumsOfATraceLeaveOutEmptyTables(t *testing.T) {
	stats := view.NewTraceStats(rendertest.IgnoreProblem)
	rendertest.WriteTrace(t, stats)
	got := printed(t, func(w io.Writer) error { return text.TraceStats(w, stats, view.Options{}) })
	rendertest.Equal(t, `14 events in 2 containers, from 0 to 4 s. Unpaired: 1.

STATE  VALUE  COUNT  SECONDS  SHARE
state  wait   2      5        62.5%
state  work   1      3        37.5%

LINK     VALUE  COUNT  MEAN SECONDS
message  data   1      1

VARIABLE  MIN  MEAN  MAX
load      2    3     6
`, got)
}

func TestADumpHasTheRowsOfPjDumpAndNoHalfLinks(t *testing.T) {
	var out strings.Builder
	rendertest.WriteTrace(t, text.NewTraceDump(&out, false, rendertest.IgnoreProblem))
	contains(t, out.String(), "Container, 0, rank, 0, 4, 4, a\n")
	contains(t, out.String(), "State, a, state, 0.000000, 3.000000, 3.000000, 0.000000, work\n")
	contains(t, out.String(), "Variable, a, load, 3.000000, 4.000000, 1.000000, 6.000000\n")
	contains(t, out.String(), "Link, 0, message, 1.000000, 2.000000, 1.000000, data, a, b, k1\n")
	rendertest.Equal(t, 1, strings.Count(out.String(), "Link"))
}

func TestAFailedWriteIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	full := errors.New("the disk is full")
	reader.CloseWithError(full)
	if err := text.Capture(writer, rendertest.Job(1), "a.snapshot"); !errors.Is(err, full) {
		t.Errorf("got %v, want %v", err, full)
	}
}
