package testjob

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

const (
	defaultPatience = 90 * time.Second
	firstPause      = 2 * time.Millisecond
	longestPause    = 25 * time.Millisecond
)

// Eventually waits until check returns nil, and fails with its last error. It is for
// states of the job. Never use it on rankscope's answer: one that is wrong only
// sometimes would pass. RANKSCOPE_TEST_PATIENCE, such as 3s, makes a failure come sooner.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	patience, err := time.ParseDuration(os.Getenv("RANKSCOPE_TEST_PATIENCE"))
	if err != nil {
		patience = defaultPatience
	}
	start := time.Now()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > patience {
			t.Fatalf("still after %v: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

// readyLine may follow any text, because the launcher mixes it with the unfinished lines of other ranks.
var readyLine = regexp.MustCompile(`(?m)ready +(\d+) +(\d+) *$`)

// AwaitReady waits for a "ready RANK PID" line from each rank.
func (j *Job) AwaitReady(ranks int) {
	j.t.Helper()
	Eventually(j.t, func() error {
		ended := j.Ended()
		j.PIDs = readyPIDs(j.Output(), ranks)
		if !slices.Contains(j.PIDs, 0) {
			return nil
		}
		if ended {
			j.t.Fatalf("the job ended before it was ready:\n%s", j.Output())
		}
		return fmt.Errorf("the job is not ready:\n%s", j.Output())
	})
}

// readyPIDs has 0 for each rank that is not ready.
func readyPIDs(output string, ranks int) []int {
	pids := make([]int, ranks)
	for _, match := range readyLine.FindAllStringSubmatch(output, -1) {
		rank, _ := strconv.Atoi(match[1])
		if rank < ranks {
			pids[rank], _ = strconv.Atoi(match[2])
		}
	}
	return pids
}

// AwaitOutput waits until the job has printed text.
func (j *Job) AwaitOutput(text string) {
	j.t.Helper()
	Eventually(j.t, func() error {
		if !strings.Contains(j.Output(), text) {
			return fmt.Errorf("the job has not printed %q:\n%s", text, j.Output())
		}
		return nil
	})
}

// Wait waits for the command to exit, and returns its status.
func (j *Job) Wait() int {
	j.t.Helper()
	Eventually(j.t, func() error {
		if !j.Ended() {
			return fmt.Errorf("the job has not ended:\n%s", j.Output())
		}
		return nil
	})
	return j.status
}

// AwaitState waits until every living thread of a process has a state of /proc.
func (j *Job) AwaitState(pid int, state byte) {
	j.t.Helper()
	Eventually(j.t, func() error {
		if _, err := procfs.NewProc(pid); err != nil {
			return err
		}
		for _, thread := range livingThreads(pid) {
			if thread.State != string(state) {
				return fmt.Errorf("thread %d is in state %s, not %c", thread.PID, thread.State, state)
			}
		}
		return nil
	})
}

// AwaitDeath waits until no thread of a process lives. Its parent need not have noticed.
func (j *Job) AwaitDeath(pid int) {
	j.t.Helper()
	Eventually(j.t, func() error {
		if !looksDead(pid) {
			return fmt.Errorf("pid %d still lives", pid)
		}
		return nil
	})
}
