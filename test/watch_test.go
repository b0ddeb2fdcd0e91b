package test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const phasesSource = "trace/phases.c"

// shareOf sums a state in PajeNG's rows, against all that the container was in.
func shareOf(rows []string, container, value string) float64 {
	var part, whole float64
	for _, row := range having(rows, "State, "+container+", ") {
		cells := strings.Split(strings.TrimSpace(row), ", ")
		seconds, _ := strconv.ParseFloat(cells[5], 64)
		if whole += seconds; cells[7] == value {
			part += seconds
		}
	}
	return part / whole
}

func TestAJobsPhasesAreRecordedWithTheirShares(t *testing.T) {
	testjob.Each(t, []testjob.MPI{testjob.Debian(), testjob.MPICH("mpich-4.3")}, func(t *testing.T, build testjob.MPI) {
		job, sysfs, path := build.Run(t, phasesSource, 2), fakeSysfs(t), filepath.Join(t.TempDir(), "job.paje")
		sysfs.keepRising("counters/port_xmit_data", 1000)
		var summary traceStats
		var theirs []string
		testjob.Eventually(t, func() error {
			summary, _ = ask[traceStats](t, "watch", job.Target(), "--interval", "10ms", "--duration", "2500ms", "--sysfs", sysfs.root, "-o", path)
			theirs = pajeDump(t, path)
			receiving, sending := shareOf(theirs, "rank-1.main", "MPI_Recv"), shareOf(theirs, "rank-0.main", "MPI_Ssend")
			// That is about two standard errors of 250 independent samples.
			if t.Logf("%d samples give %.3f and %.3f", summary.Samples, receiving, sending); !(math.Abs(receiving-0.7) < 0.06 && math.Abs(sending-0.3) < 0.06) {
				return fmt.Errorf("the shares are %.2f and %.2f", receiving, sending)
			}
			return nil
		})
		sameRows(t, theirs, rows(rankscope(t, "trace", "dump", path).stdout))
		if arrows := len(having(having(theirs, "Link, "), "message, rank-0, rank-1")); arrows < 10 || arrows > 60 {
			t.Errorf("there are %d arrows for about 25 rounds", arrows)
		}
		contains(t, strings.Join(theirs, ""), "Event, 0, note, 0.000000, sampled", "Event, 0, verdict, ", "Variable, rank-1, unexpected messages, ", ".mlx5_0:1, port_xmit_data, ")
		if len(having(theirs, "port_xmit_data")) < 2 {
			t.Error("the port's counter does not rise")
		}
	})
}

func TestAnInterruptedRecordingIsValid(t *testing.T) {
	job := testjob.Debian().Run(t, phasesSource, 2)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		for _, name := range []string{"job.paje", "job.json"} {
			path := filepath.Join(t.TempDir(), name)
			watcher := testjob.Start(t, nil, binary(t, "cmd/rankscope"), "watch", job.Target(), "--interval", "20ms", "-o", path)
			testjob.Eventually(t, func() error {
				text, _ := os.ReadFile(path)
				return differ(true, strings.Count(string(text), "MPI_Recv") > 2)
			})
			watcher.Signal(signal, watcher.Launcher)
			status := 0
			if signal == syscall.SIGKILL {
				status = -1
			}
			same(t, "status", status, watcher.Wait())
			if name == "job.json" {
				phases := chromePhases(t, path)
				same(t, "slices, counters and whether all slices end", []bool{true, true, signal != syscall.SIGKILL}, []bool{phases["B"] > 0, phases["C"] > 0, phases["B"] == phases["E"]})
			} else {
				contains(t, strings.Join(pajeDump(t, path), ""), "MPI_Recv")
			}
		}
	}
	awaitVerdict(t, hang{verdict: "running"}, job.Target())
}

func TestWatchShowsAHangOnATerminalAndEndsWithTheJob(t *testing.T) {
	testjob.Need(t, "script")
	job, path := testjob.Debian().Run(t, ringSource, 3), filepath.Join(t.TempDir(), "job.paje")
	watcher := testjob.Start(t, []string{"TERM=xterm", "NO_COLOR=1"}, "script", "-qefc", fmt.Sprint(binary(t, "cmd/rankscope"), " watch ", job.Target(), " -o ", path), "/dev/null")
	watcher.AwaitOutput("DEADLOCK")
	contains(t, watcher.Output(), "Sampled about every 100ms", "[0-2]  MPI_Recv  0      3         0", "No progress for 2", "Network: no InfiniBand port.", "A\x1b[J")
	job.End()
	same(t, "status", 0, watcher.Wait())
	contains(t, watcher.Output(), "The job has ended.")
	contains(t, strings.Join(pajeDump(t, path), ""), "verdict, 2.", ", deadlock")
}

func TestWatchRecordsOpenMPStatesAndWhatStaysUnpaired(t *testing.T) {
	job, path := testjob.RunAlone(t, append(testjob.Sleeping(), "OMP_NUM_THREADS=8"), testjob.GCC().Compile(t, reportSource), "wide"), filepath.Join(t.TempDir(), "job.paje")
	job.AwaitState(job.PIDs[0], 'S')
	same(t, "status", 0, rankscope(t, "watch", job.Target(), "--duration", "0.2", "-o", path).status)
	contains(t, strings.Join(having(pajeDump(t, path), "OpenMP state"), ""), "barrier")
	job.End()

	// This watch begins before the ranks do.
	command, env := testjob.Debian().Command(t, testjob.Launch{Ranks: 3, Command: []string{testjob.Debian().Compile(t, ringSource)}})
	job = testjob.Start(t, env, append([]string{"sh", "-c", `sleep 0.3; exec "$@"`, "sh"}, command...)...)
	contains(t, rankscope(t, "watch", job.Target(), "--duration", "0.1").stdout, "3 ranks on 1 node")
	awaitVerdict(t, hang{verdict: "deadlock"}, job.Target())
	summary, _ := ask[traceStats](t, "watch", job.Target(), "--duration", "0.2", "-o", path)
	same(t, "summary", "deadlock 3", fmt.Sprint(summary.Verdict, " ", summary.Unpaired))
	same(t, "receives without a send", 3, len(having(pajeDump(t, path), "was never sent")))
	same(t, "watching a file", 2, execute(t, exec.Command(binary(t, "cmd/rankscope"), "watch", testjob.Source("../examples/halo.snapshot"))).status)
}
