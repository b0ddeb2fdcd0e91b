package watchdog

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// fakeJob is one process with two threads.
type fakeJob struct {
	// state is the verdict that the threads earn.
	state    diagnose.Verdict
	err      error
	computed time.Duration
	stopped  bool
	// others are more processes of the job, without threads.
	others []snapshot.Process
}

func (j *fakeJob) ReadPass(context.Context) (*snapshot.Snapshot, error) { return j.read(1) }

func (j *fakeJob) Capture(context.Context) (*snapshot.Snapshot, error) { return j.read(2) }

func (j *fakeJob) read(passes int) (*snapshot.Snapshot, error) {
	if j.err != nil {
		return nil, j.err
	}
	var builder snapshot.Builder
	stack := builder.Stack(snapshot.Stack{})
	for range passes {
		process := snapshot.Process{
			Rank:    mpi.Unknown,
			PID:     1,
			Time:    time.Now(),
			State:   snapshot.Live,
			Threads: j.threads(stack),
		}
		if j.stopped {
			process.State = snapshot.Stopped
		}
		if err := builder.AddPass(append([]snapshot.Process{process}, j.others...)); err != nil {
			return nil, err
		}
	}
	return builder.Snapshot(), nil
}

// threads has the first wait for a mutex of the second, which computes, sleeps or joins the first.
func (j *fakeJob) threads(stack int) []snapshot.Thread {
	waiter := snapshot.Thread{ID: 1, Stack: stack, Activity: target.Sleeping}
	waiter.Wait = &snapshot.Wait{Kind: snapshot.Mutex, Object: 0x1000, Thread: 2}
	owner := snapshot.Thread{ID: 2, Stack: stack, Activity: target.Sleeping}
	switch j.state {
	case diagnose.Running:
		j.computed += time.Second
		waiter.Wait = nil
		owner.Activity = target.Runnable
	case diagnose.Deadlock:
		owner.Wait = &snapshot.Wait{Kind: snapshot.Joining, Thread: 1}
	default:
	}
	owner.CPUTime = j.computed
	return []snapshot.Thread{waiter, owner}
}

// harness is a watchdog over a fakeJob, with all that it has told the user.
type harness struct {
	Watchdog
	job  fakeJob
	told []string
}

func newHarness(hangAfter time.Duration, state diagnose.Verdict) *harness {
	h := &harness{job: fakeJob{state: state}}
	h.Watchdog = Watchdog{
		HangAfter:  hangAfter,
		CommandPID: os.Getpid(),
		Jobs: func(context.Context, int) ([]job.Started, error) {
			return []job.Started{{Source: &h.job}}, nil
		},
		Report: func(reason string, _ *snapshot.Snapshot, report *diagnose.Report) {
			h.told = append(h.told, string(report.Verdict)+": "+reason)
		},
		Say: func(message string) { h.told = append(h.told, message) },
	}
	return h
}

// check runs some checks on synctest's clock, and reports whether any has asked to end the job.
func (h *harness) check(t *testing.T, times int) (kill bool) {
	for range times {
		time.Sleep(h.HangAfter / passesPerPeriod)
		if h.checkJobs(t.Context()) != nil {
			kill = true
		}
	}
	return kill
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAJobThatMakesProgressIsNeverReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(time.Minute, diagnose.Running)
		h.Kill = true
		same(t, "whether it is ended", false, h.check(t, 20))
		same(t, "messages", nil, h.told)
	})
}

func TestAHangIsReportedOnceAfterAWholePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(time.Minute, diagnose.Deadlock)
		h.check(t, passesPerPeriod)
		same(t, "messages within the period", nil, h.told)
		same(t, "whether it is ended without Kill", false, h.check(t, 20))
		same(t, "messages", []string{"deadlock: the job has made no progress for 1m0s"}, h.told)
	})
}

func TestAHangIsReportedAgainAfterProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(time.Minute, diagnose.Stalled)
		for _, state := range []diagnose.Verdict{diagnose.Stalled, diagnose.Running, diagnose.Stalled} {
			h.job.state = state
			h.check(t, 2*passesPerPeriod)
		}
		const report = "stalled: the job has made no progress for 1m0s"
		same(t, "messages", []string{report, report}, h.told)
	})
}

func TestKillEndsADeadlockButNeverAStall(t *testing.T) {
	for state, want := range map[diagnose.Verdict]bool{diagnose.Deadlock: true, diagnose.Stalled: false} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(time.Minute, state)
			h.Kill = true
			same(t, string(state), want, h.check(t, 20))
		})
	}
}

func TestTheHistoryOfALongHangStaysShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(time.Minute, diagnose.Stalled)
		h.check(t, 100)
		// Six passes span a period and one more interval.
		same(t, "passes", 6, len(h.histories[0].passes))
	})
}

func TestAnUnreadableJobGetsOneWarningAndOneThatHasEndedNone(t *testing.T) {
	for err, want := range map[error][]string{
		errors.New("no access"): {"warning: the job cannot be watched: no access"},
		target.ErrGone:          nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(time.Minute, diagnose.Running)
			h.job.err = err
			h.check(t, 3)
			same(t, "messages", want, h.told)
		})
	}
}

func TestAJobWithOtherProcessesStartsANewHistory(t *testing.T) {
	known := historiesOf([]job.Started{{PIDs: []int{1, 2}}, {PIDs: []int{3, 4}}}, nil)
	now := historiesOf([]job.Started{{PIDs: []int{3, 4}}, {PIDs: []int{1, 5}}}, known)
	same(t, "whether the same job keeps its history", true, now[0] == known[1])
	same(t, "whether another job takes one over", false, now[1] == known[0])
}

func TestSIGUSR1GetsAReportOnAJobThatRuns(t *testing.T) {
	h := newHarness(time.Hour, diagnose.Running)
	h.answer(t.Context(), syscall.SIGUSR1)
	same(t, "messages", []string{"running: SIGUSR1 asks for a report"}, h.told)
}

func TestADeadlockedCommandIsEnded(t *testing.T) {
	command := exec.Command("sleep", "60")
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	h := newHarness(20*time.Millisecond, diagnose.Deadlock)
	h.Kill = true
	h.CommandPID = command.Process.Pid
	announced := false
	h.Ending = func() { announced = true }
	h.Watch(t.Context())
	same(t, "whether the supervisor was told", true, announced)
	same(t, "the command's end", "signal: terminated", command.Wait().Error())
}

func TestThePeriodStartsAgainAfterAnySuspension(t *testing.T) {
	for name, suspend := range map[string]func(*harness){
		"the job is stopped":    func(h *harness) { h.job.stopped = true },
		"a debugger has it":     func(h *harness) { h.job.err = errors.New("already traced") },
		"this process was held": func(h *harness) { h.pulse.resumed = time.Now().Add(h.HangAfter / passesPerPeriod) },
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(time.Minute, diagnose.Deadlock)
			h.Kill = true
			h.check(t, passesPerPeriod)
			suspend(h)
			same(t, name+": whether it is ended then", false, h.check(t, 1))
			h.job = fakeJob{state: diagnose.Deadlock}
			same(t, name+": whether it is ended within a period", false, h.check(t, passesPerPeriod-1))
			same(t, name+": whether it is ended after one", true, h.check(t, 2))
		})
	}
}

func TestAStoppedJobGetsOneMessageAndNoVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(time.Minute, diagnose.Deadlock)
		h.Kill = true
		h.job.stopped = true
		same(t, "whether it is ended", false, h.check(t, 20))
		same(t, "messages", []string{"the job is suspended, which is no hang: pid 1 is stopped or frozen"}, h.told)
	})
}

func TestAProcessThatIsHeldOnAnotherNodeSparesAConfirmedDeadlock(t *testing.T) {
	for state, why := range map[snapshot.State]string{
		snapshot.Stopped:    "pid 9 is stopped or frozen",
		snapshot.Unreadable: "pid 9 cannot be read, so a debugger may hold it",
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(time.Minute, diagnose.Deadlock)
			h.Kill = true
			h.job.others = []snapshot.Process{{Rank: mpi.Unknown, PID: 9, Host: "far", State: state}}
			same(t, "whether it is ended", false, h.check(t, 20))
			want := []string{"deadlock: the job has made no progress for 1m0s", "the job is not ended: " + why}
			same(t, "messages", want, h.told)
		})
	}
}

func TestWhatHappensDuringTheReportCanSpareTheJob(t *testing.T) {
	for why, change := range map[string]func(*fakeJob){
		"pid 1 is stopped or frozen":                     func(j *fakeJob) { j.stopped = true },
		"it has moved or was suspended since the report": func(j *fakeJob) { j.state = diagnose.Running },
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newHarness(time.Minute, diagnose.Deadlock)
			h.Kill = true
			h.Report = func(string, *snapshot.Snapshot, *diagnose.Report) { change(&h.job) }
			same(t, "whether it is ended", false, h.check(t, passesPerPeriod+1))
			same(t, "messages", []string{"the job is not ended: " + why}, h.told)
		})
	}
}

func TestOnlyThreadsOfTheProcessesInvolvedSpareADeadlock(t *testing.T) {
	rank := func(number mpi.Value, states ...diagnose.State) diagnose.Process {
		p := diagnose.Process{Process: &snapshot.Process{Rank: number}}
		for id, state := range states {
			p.Threads = append(p.Threads, diagnose.Thread{Thread: &snapshot.Thread{ID: id}, State: state})
		}
		return p
	}
	for want, other := range map[string]diagnose.Process{
		"":                   rank(2, diagnose.Free),
		"thread 0 of rank 1": rank(1, diagnose.Free),
		"thread 1 of rank 2": rank(2, diagnose.Deadlocked, diagnose.Free),
		"thread 1 of rank 3": rank(3, diagnose.Deadlocked, diagnose.Blocked),
	} {
		processes := []diagnose.Process{rank(0, diagnose.Deadlocked), other}
		report := &diagnose.Report{Culprits: []int{1}, Processes: processes}
		same(t, "the thread that can act", want, threadThatCanAct(report))
	}
}
