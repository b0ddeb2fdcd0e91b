package watchdog

import (
	"errors"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// idleCommand gives the pid of a process that does nothing. The test's own process is at work.
func idleCommand(t *testing.T) int {
	command := exec.Command("cat")
	input, err := command.StdinPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = command.Wait()
	})
	return command.Process.Pid
}

// timeUntilEnd checks as often as Watch does, for two of the longer period. It gives 0 for a job that is not ended.
func (h *harness) timeUntilEnd(t *testing.T) time.Duration {
	start := time.Now()
	for time.Since(start) < 2*max(h.HangAfter, h.KillAfter) {
		if h.checkJobs(t.Context()) != nil {
			return time.Since(start)
		}
		time.Sleep(min(h.HangAfter, h.KillAfter) / passesPerPeriod)
	}
	return 0
}

func withKillAfter(t *testing.T, killAfter time.Duration, state diagnose.Verdict, test func(*testing.T, *harness)) {
	pid := idleCommand(t)
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(time.Minute, state)
		h.CommandPID = pid
		h.KillAfter = killAfter
		test(t, h)
	})
}

func TestAStandstillIsReportedOnceAndEndedOnTime(t *testing.T) {
	for killAfter, reportedAfter := range map[time.Duration]string{20 * time.Second: "20s", 2 * time.Minute: "1m0s"} {
		withKillAfter(t, killAfter, diagnose.Stalled, func(t *testing.T, h *harness) {
			same(t, "the time until it is ended", killAfter, h.timeUntilEnd(t))
			same(t, "messages", []string{"stalled: the job has made no progress for " + reportedAfter}, h.told)
		})
	}
}

func TestKillAfterSparesAJobThatComputes(t *testing.T) {
	withKillAfter(t, 20*time.Second, diagnose.Running, func(t *testing.T, h *harness) {
		same(t, "the time until it is ended", 0, h.timeUntilEnd(t))
		same(t, "messages", nil, h.told)
	})
}

func TestKillAfterDoesNotCountTheTimeOfASuspension(t *testing.T) {
	withKillAfter(t, 2*time.Minute, diagnose.Stalled, func(t *testing.T, h *harness) {
		h.job.stopped = true
		same(t, "the time until it is ended while it is stopped", 0, h.timeUntilEnd(t))
		h.job.stopped = false
		same(t, "the time until it is ended after that", h.KillAfter, h.timeUntilEnd(t))
	})
}

func TestKillAfterSparesAJobOfWhichAProcessIsStopped(t *testing.T) {
	withKillAfter(t, 2*time.Minute, diagnose.Stalled, func(t *testing.T, h *harness) {
		h.job.others = []snapshot.Process{{Rank: mpi.Unknown, PID: 9, Host: "far", State: snapshot.Stopped}}
		same(t, "the time until it is ended", 0, h.timeUntilEnd(t))
		same(t, "the last message", "the job is not ended: pid 9 is stopped or frozen", h.told[len(h.told)-1])
	})
}

func TestAJobThatMovesDuringItsReportIsNotEnded(t *testing.T) {
	withKillAfter(t, 20*time.Second, diagnose.Stalled, func(t *testing.T, h *harness) {
		h.Report = func(string, *snapshot.Snapshot, *diagnose.Report) { h.job.state = diagnose.Running }
		same(t, "the time until it is ended", 0, h.timeUntilEnd(t))
	})
}

func TestAShortKillAfterDoesNotLengthenTheHistory(t *testing.T) {
	withKillAfter(t, 20*time.Second, diagnose.Stalled, func(t *testing.T, h *harness) {
		h.job.others = []snapshot.Process{{Rank: mpi.Unknown, PID: 9, Host: "far", State: snapshot.Stopped}}
		h.timeUntilEnd(t)
		same(t, "passes", 6, len(h.histories[0].passes))
	})
}
