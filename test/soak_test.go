package test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const checkedSource = "mpi/checked.c"

// checked.c verifies every message and every child, and counts its signals. Together, the exhaustive
// runs take over 10,000 looks, and kill rankscope over 1,000 times while it holds a thread.
func TestNoLookAndNoKillHarmsAJob(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *testjob.Job{
		"openmpi": func(t *testing.T) *testjob.Job { return testjob.Debian().Run(t, checkedSource, 2) },
		"mpich":   func(t *testing.T) *testjob.Job { return testjob.MPICHs()[0].Run(t, checkedSource, 2) },
		"openmp": func(t *testing.T) *testjob.Job {
			return testjob.RunAlone(t, testjob.Sleeping(), testjob.GCC().Compile(t, checkedSource, "-DALONE"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			binary(t)
			s := &ordeal{t: t, job: start(t), random: rand.New(rand.NewPCG(1, 2))}
			s.run(testjob.Rounds(150, 3400), testjob.Rounds(12, 340))
		})
	}
}

// ordeal is a job that is looked at again and again, by rankscopes that come to a bad end.
type ordeal struct {
	t      *testing.T
	job    *testjob.Job
	random *rand.Rand
	// looks counts only the passes that a rankscope has lived to report.
	looks int
}

func (s *ordeal) run(looks, kills int) {
	stopSending := sendSignals(s.job.PIDs)
	defer stopSending()
	for kill := range kills {
		s.endDuringAHold(syscall.SIGKILL)
		if kill%10 == 0 {
			s.endDuringAHold(syscall.SIGTERM)
			s.endDuringAHold(syscall.SIGINT)
			s.suspendDuringAHold()
			expectNoDeadlock(s.t, rankscope(s.t, "why", s.job.Target()))
		}
	}
	for s.looks < looks {
		s.countLooks(s.watch("--duration", "500ms").wait())
	}
	sent := stopSending()
	s.expectUnharmed(sent)
	s.t.Logf("%d looks, %d kills during a hold, signals %v", s.looks, kills, sent)
}

func (s *ordeal) watch(flags ...string) *onlooker {
	args := []string{"watch", s.job.Target(), "--interval", "1ms", "--format", "json"}
	return startOnlooker(s.t, append(args, flags...)...)
}

func (s *ordeal) endDuringAHold(signal syscall.Signal) {
	o := s.watch()
	// The first look is unlike the later ones, and both must be hit.
	for range 1 + s.random.IntN(4) {
		o.signal(syscall.SIGCONT)
		o.freezeWhileHolding(s.job.PIDs, s.random)
	}
	o.endBy(signal)
	expectFree(s.t, "after "+signal.String(), s.job.PIDs)
}

func (s *ordeal) suspendDuringAHold() {
	o := s.watch()
	o.awaitHold(s.job.PIDs, 1)
	o.signal(syscall.SIGTSTP)
	same(s.t, "the stop", syscall.SIGTSTP, o.awaitStop())
	expectFree(s.t, "after Ctrl-Z", s.job.PIDs)
	o.endBy(syscall.SIGKILL)
}

func (s *ordeal) countLooks(r result) {
	summary := decode[struct {
		Samples int    `json:"samples"`
		Ended   bool   `json:"ended"`
		Verdict string `json:"verdict"`
	}](s.t, r)
	if summary.Ended || summary.Verdict == "deadlock" {
		s.t.Fatalf("a healthy job gave %+v\n%s", summary, s.job.Output())
	}
	s.looks += summary.Samples
	expectFree(s.t, "after a watch", s.job.PIDs)
}

func (s *ordeal) expectUnharmed(sent []int) {
	testjob.Eventually(s.t, func() error {
		if slices.ContainsFunc(s.job.PIDs, hasPendingSignal) {
			return errors.New("signals are still pending")
		}
		return nil
	})
	writeFile(s.t, s.job.Dir, "stop", "")
	same(s.t, "status", 0, s.job.Wait())
	for rank, count := range sent {
		contains(s.t, s.job.Output(), fmt.Sprintf("rank %d: 0 wrong, 0 own signals lost, %d signals\n", rank, count))
	}
}

func hasPendingSignal(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return !strings.Contains(string(status), "ShdPnd:\t0000000000000000")
}

// sendSignals sends real-time signals until stop is called, which gives their number for each process.
func sendSignals(pids []int) (stop func() []int) {
	sent := make([]int, len(pids))
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
			}
			for i, pid := range pids {
				sent[i] += sendBurst(pid)
			}
		}
	})
	return sync.OnceValue(func() []int {
		close(done)
		sender.Wait()
		return sent
	})
}

func sendBurst(pid int) (sent int) {
	const firstRealTime, burst = syscall.Signal(34), 4
	// A full queue drops signals without saying so.
	if hasPendingSignal(pid) {
		return 0
	}
	for sent < burst && syscall.Kill(pid, firstRealTime) == nil {
		sent++
	}
	return sent
}
