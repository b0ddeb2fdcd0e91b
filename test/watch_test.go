package test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// shareOf sums a state in PajeNG's rows, against all that the container was in.
func shareOf(rows []string, container, state string) float64 {
	const (
		durationCell = 5
		valueCell    = 7
	)
	var part, whole float64
	for _, row := range having(rows, "State, "+container+", ") {
		cells := strings.Split(strings.TrimSpace(row), ", ")
		seconds, _ := strconv.ParseFloat(cells[durationCell], 64)
		whole += seconds
		if cells[valueCell] == state {
			part += seconds
		}
	}
	return part / whole
}

func expectShare(t *testing.T, what string, want, got float64) {
	// Each edge of a phase is found up to an interval late, and a busy machine stretches the program's sleeps.
	const tolerance = 0.12
	if math.IsNaN(got) || math.Abs(got-want) > tolerance {
		t.Errorf("the share of %s is %.2f, not %.2f", what, got, want)
	}
}

func TestAJobsPhasesAreRecordedWithTheirShares(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian()}, testjob.MPICH("mpich-4.3"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, phasesSource, 2)
		sysfs := fakeSysfs(t)
		sysfs.keepRising("counters/port_xmit_data", 50)
		path := filepath.Join(t.TempDir(), "job.paje")
		rankscope(t, "watch", job.Target(),
			"--interval", "10ms", "--duration", "2500ms", "--sysfs", sysfs.root, "-o", path)

		theirs := pajeDump(t, path)
		sameAsPajeNG(t, theirs, ourDump(t, path))
		expectShare(t, "receiving", 0.7, shareOf(theirs, "rank-1.main", "MPI_Recv"))
		expectShare(t, "sending", 0.3, shareOf(theirs, "rank-0.main", "MPI_Ssend"))
		arrows := len(having(having(theirs, "Link, "), "message, rank-0, rank-1"))
		if arrows < 10 || arrows > 60 {
			t.Errorf("there are %d arrows for about 25 rounds", arrows)
		}
		contains(t, strings.Join(theirs, ""),
			"Event, 0, note, 0.000000, sampled",
			"Event, 0, verdict, ",
			"Variable, rank-1, unexpected messages, ",
			".mlx5_0:1, port_xmit_data, ",
		)
		if len(having(theirs, "port_xmit_data")) < 2 {
			t.Error("the port's counter does not rise")
		}
	})
}

// startWatching records phasesSource, and returns once the file has several of its rounds.
func startWatching(t *testing.T, job *testjob.Job, path string) *testjob.Job {
	const rounds = 6
	watcher := testjob.Start(t, nil, binary(t), "watch", job.Target(), "--interval", "10ms", "-o", path)
	testjob.Eventually(t, func() error {
		text, _ := os.ReadFile(path)
		if strings.Count(string(text), "MPI_Recv") < rounds {
			return errors.New("the trace is still short")
		}
		return nil
	})
	return watcher
}

func TestAnInterruptedRecordingIsValid(t *testing.T) {
	job := testjob.Debian().Run(t, phasesSource, 2)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		interrupted := func(name string) string {
			path := filepath.Join(t.TempDir(), name)
			watcher := startWatching(t, job, path)
			watcher.Signal(signal, watcher.Launcher)
			same(t, "whether it ends in order", signal != syscall.SIGKILL, watcher.Wait() == 0)
			return path
		}
		contains(t, strings.Join(pajeDump(t, interrupted("job.paje")), ""), "MPI_Recv")
		phases := chromePhases(t, interrupted("job.json"))
		if phases["B"] == 0 || phases["C"] == 0 {
			t.Errorf("slices or counters are missing from %v", phases)
		}
		same(t, "whether all slices end", signal != syscall.SIGKILL, phases["B"] == phases["E"])
	}
	expectNoDeadlock(t, rankscope(t, "why", job.Target()))
	lacks(t, shell(t, "/proc", `for pid; do cat $pid/status; done`, words(job.PIDs)...), "stop)")
}

func TestWatchShowsAHangOnATerminalAndEndsWithTheJob(t *testing.T) {
	testjob.Need(t, "script")
	job := testjob.Debian().Run(t, ringSource, 3)
	job.AwaitRest()
	path := filepath.Join(t.TempDir(), "job.paje")
	command := fmt.Sprint(binary(t), " watch ", job.Target(), " -o ", path)
	watcher := testjob.Start(t, []string{"TERM=xterm", "NO_COLOR=1"}, "script", "-qefc", command, "/dev/null")
	watcher.AwaitOutput("DEADLOCK")
	job.End()
	same(t, "status", 0, watcher.Wait())
	const redraw = "A\x1b[J"
	contains(t, watcher.Output(),
		"Sampled about every 100ms",
		"[0-2]  MPI_Recv  0      3         0",
		"No progress for 2",
		"Network: no InfiniBand port.",
		redraw,
		"The job has ended.",
	)
	contains(t, strings.Join(pajeDump(t, path), ""), "verdict, 2.", ", deadlock")
}

func TestWatchRecordsOpenMPStates(t *testing.T) {
	env := append(testjob.Sleeping(), "OMP_NUM_THREADS=8")
	job := testjob.RunAlone(t, env, testjob.GCC().Compile(t, reportSource), "wide")
	job.AwaitRest()
	path := filepath.Join(t.TempDir(), "job.paje")
	same(t, "status", 0, rankscope(t, "watch", job.Target(), "--duration", "0.2", "-o", path).status)
	contains(t, strings.Join(having(pajeDump(t, path), "OpenMP state"), ""), "barrier")
}

func TestWatchWaitsForTheRanksAndRecordsWhatStaysUnpaired(t *testing.T) {
	build := testjob.Debian()
	command, env := build.Command(t, testjob.Launch{Ranks: 3, Command: []string{build.Compile(t, ringSource)}})
	// This watch begins before the ranks do.
	job := testjob.Start(t, env, append([]string{"sh", "-c", `sleep 0.3; exec "$@"`, "sh"}, command...)...)
	contains(t, rankscope(t, "watch", job.Target(), "--duration", "0.1").stdout, "3 ranks on 1 node")

	job.AwaitReady(3)
	job.AwaitRest()
	path := filepath.Join(t.TempDir(), "job.paje")
	summary, _ := ask[traceStats](t, "watch", job.Target(), "--duration", "0.2", "-o", path)
	same(t, "verdict", "deadlock", summary.Verdict)
	same(t, "unpaired", 3, summary.Unpaired)
	same(t, "receives without a send", 3, len(having(pajeDump(t, path), "was never sent")))
}

func TestAFileCannotBeWatched(t *testing.T) {
	fails(t, rankscope(t, "watch", shippedSnapshot()), statusUsage)
}
