package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/job/cluster"
)

func TestADurationIsAboveZeroAndMayLackItsUnit(t *testing.T) {
	const refused = 0
	for given, want := range map[string]time.Duration{
		"90":   90 * time.Second,
		"0.5":  500 * time.Millisecond,
		"5m":   5 * time.Minute,
		"0":    refused,
		"-1s":  refused,
		"soon": refused,
	} {
		var got time.Duration
		err := durationFlag{&got}.Set(given)
		same(t, given, want, got)
		same(t, "whether "+given+" is refused", want == refused, err != nil)
	}
}

func TestRanksAddUpWhenTheFlagIsRepeated(t *testing.T) {
	var flag ranksFlag
	must(t, flag.Set("0"))
	must(t, flag.Set("3-5"))
	for rank, want := range map[int]bool{0: true, 1: false, 4: true} {
		same(t, "whether the rank is listed", want, flag.set.Contains(rank))
	}
}

func TestTheLauncherHasTheCompilersFolderAndSuffix(t *testing.T) {
	same(t, "launcher", "/opt/mpicc/bin/mpiexec.mpich", launcherBeside("/opt/mpicc/bin/mpicc.mpich"))
}

func TestAReportQuotesOnlyFilesThatAreNamedLikeSource(t *testing.T) {
	folder := t.TempDir()
	for name, want := range map[string]bool{"solver.c": true, "SOLVER.F90": true, "notes.txt": false, "c": false} {
		path := filepath.Join(folder, name)
		must(t, os.WriteFile(path, []byte("text\n"), 0o600))
		same(t, name, want, len(sourceFiles{}.lines(path)) > 0)
	}
}

func TestAnErrorThatAsksForAChoiceListsTheJobs(t *testing.T) {
	ranks := []cluster.Rank{{Rank: 0, PID: 11, Host: "n1"}}
	for want, choices := range map[string]job.Listing{
		"10 ann 2 [0] solver": {
			Jobs: []job.Summary{{PID: 10, User: "ann", Size: 2, Command: "solver", Ranks: ranks}},
		},
		"key 7.0 ann - [0] 1 solver": {
			Remote: true,
			Jobs:   []job.Summary{{Name: "key", SlurmStep: "7.0", User: "ann", Command: "solver", Ranks: ranks}},
		},
		"120_7 ann n1 name": {
			Allocations: []cluster.Allocation{
				{ID: "127", DisplayID: "120_7", User: "ann", NodeList: "n1", Name: "name"},
			},
		},
	} {
		lines := strings.Split(messageWithChoices(&job.AmbiguousError{Message: "Name one", Choices: choices}), "\n")
		same(t, "first line", "Name one:", lines[0])
		same(t, "row", want, strings.Join(strings.Fields(lines[2]), " "))
	}
}

func TestWatchLogsOnlyWhereThatSpoilsNoData(t *testing.T) {
	cases := []struct {
		format, timeline string
		want             displayMode
	}{
		{format: formatText, timeline: "job.paje", want: appendLines},
		{format: formatText, timeline: stdoutPath, want: showNothing},
		{format: formatJSON, timeline: "job.paje", want: showNothing},
	}
	for _, c := range cases {
		a := &app{format: c.format, stdout: &strings.Builder{}, stderr: &strings.Builder{}}
		flags := &watchFlags{selection: newSelection(onePass), timeline: traceOutput{path: c.timeline}}
		same(t, c.format+" "+c.timeline, c.want, a.newWatchDisplay(flags).mode)
	}
}
