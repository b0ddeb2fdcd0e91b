package test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// checked.c verifies every message, and counts the signals that it gets.
func TestReadingDoesNoHarmEvenWhenRankscopeIsKilled(t *testing.T) {
	const firstRealTime = syscall.Signal(34)
	job := testjob.Debian().Run(t, "mpi/checked.c", 2)
	random := rand.New(rand.NewPCG(1, 2))
	wanted := testjob.Rounds(100, 1000)
	var usual time.Duration
	var started, killed int
	for started < wanted || killed < wanted/10 {
		reading := exec.Command(binary(t), "queues", job.Target())
		start := time.Now()
		must(t, reading.Start())
		started++
		job.Signal(firstRealTime, job.PIDs[0])
		toKill := killed < started/10
		if toKill {
			// The pause picks a moment; nothing depends on its length.
			time.Sleep(time.Duration(random.Float64() * float64(usual)))
			_ = reading.Process.Kill()
		}
		err := reading.Wait()
		switch {
		case err == nil:
			usual = time.Since(start)
		case toKill && reading.ProcessState.ExitCode() < 0:
			killed++
		default:
			t.Fatalf("run %d: %v", started, err)
		}
	}
	testjob.Eventually(t, func() error {
		if !strings.Contains(readFile(t, fmt.Sprintf("/proc/%d/status", job.PIDs[0])), "ShdPnd:\t0000000000000000") {
			return errors.New("signals are still pending")
		}
		return nil
	})
	writeFile(t, job.Dir, "stop", "")
	same(t, "status", 0, job.Wait())
	contains(t, job.Output(), fmt.Sprintf("0 wrong, %d signals\n", started))
	t.Logf("%d runs, of which %d were killed", started, killed)
}

func TestRanksThatExitWhileTheyAreReadCauseNoFalseVerdict(t *testing.T) {
	for range 4 {
		job := testjob.Debian().Run(t, "mpi/steady.c", 2, "0.3")
		for !job.Ended() {
			r := rankscope(t, "why", job.Target())
			// A job that is gone is a plain failure, but a fault of rankscope's is not.
			isGone := r.status == statusFailed && !strings.Contains(r.stderr, "rankscope has failed")
			if !isGone {
				expectNoDeadlock(t, r)
			}
		}
		same(t, "status", 0, job.Wait())
	}
}
