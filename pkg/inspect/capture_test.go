package inspect

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func always(report diagnose.Report) judge {
	return func(*snapshot.Snapshot) *diagnose.Report { return &report }
}

func statesOf(processes []snapshot.Process) []snapshot.State {
	var states []snapshot.State
	for _, p := range processes {
		states = append(states, p.State)
	}
	return states
}

func TestACaptureTakesAsManyPassesAsItsVerdictNeeds(t *testing.T) {
	stopped := &liveTarget{}
	stopped.threads = []target.Thread{{ID: 1, Activity: target.Stopped}}
	for name, c := range map[string]struct {
		target target.Target
		report diagnose.Report
		want   int
	}{
		"a core":        {target: &frozenTarget{}, want: 1},
		"a stopped job": {target: stopped, want: 1},
		"a stall":       {target: &liveTarget{}, report: diagnose.Report{Verdict: diagnose.Stalled}, want: 6},
		"an unconfirmed deadlock": {
			target: &liveTarget{}, report: diagnose.Report{Verdict: diagnose.Deadlock}, want: 7,
		},
		"a confirmed deadlock": {
			target: &liveTarget{}, report: diagnose.Report{Verdict: diagnose.Deadlock, Confirmed: true}, want: 2,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			capture := newTestInspector(t).newCapture(membersOf(c.target))
			if got := len(must(capture.untilSettled(t.Context(), 6, always(c.report))).Passes); got != c.want {
				t.Errorf("%s took %d passes, want %d", name, got, c.want)
			}
		})
	}
}

// stopCounter makes live targets, and notes if one is read while not all are stopped.
type stopCounter struct {
	stopped   atomic.Int32
	readAlone atomic.Bool
}

func (c *stopCounter) newTarget(all int32) *liveTarget {
	counted := &liveTarget{}
	counted.onStop = func(stopped bool) {
		if stopped {
			c.stopped.Add(1)
		} else {
			c.stopped.Add(-1)
		}
	}
	counted.onThreads = func() {
		if stopped := c.stopped.Load(); stopped > 0 && stopped < all {
			c.readAlone.Store(true)
		}
	}
	return counted
}

func TestInAnAllStopEveryProcessThatCanBeStoppedIsWhileAnyIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var counter stopCounter
		refusing := &liveTarget{stopErr: errors.New("it is traced already")}
		members := membersOf(counter.newTarget(3), refusing, counter.newTarget(3), counter.newTarget(3))
		capture := newTestInspector(t).newCapture(members)
		must(capture.sampleSeparately(t.Context()))
		counter.readAlone.Store(false)

		taken := must(capture.sampleAllStopped(t.Context()))
		if counter.readAlone.Load() {
			t.Error("a process was read while another ran")
		}
		want := []snapshot.State{snapshot.Live, snapshot.Unreadable, snapshot.Live, snapshot.Live}
		if diff := cmp.Diff(want, statesOf(taken.processes)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAPanicInAnAllStopLeavesNoProcessStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		corrupt := &liveTarget{}
		capture := newTestInspector(t).newCapture(membersOf(corrupt, &liveTarget{}))
		must(capture.sampleSeparately(t.Context()))
		corrupt.onThreads = func() { panic("index out of range") }

		processes := must(capture.sampleAllStopped(t.Context())).processes
		if diff := cmp.Diff([]snapshot.State{snapshot.Unreadable, snapshot.Live}, statesOf(processes)); diff != "" {
			t.Fatal(diff)
		}
		if problem := processes[0].Problems[0]; !strings.Contains(problem, "Please report that: index out of range") {
			t.Errorf("the problem is %q", problem)
		}
	})
}

func failingToOpen(rank int, err error) Member {
	return Member{
		Open:  func() (target.Target, error) { return nil, err },
		Known: Identity{HasRank: true, Rank: rank, JobSize: 3, PID: 100 + rank, Host: "node7", Job: "41"},
	}
}

func TestAProcessThatCannotBeReadIsDescribedByItsFinder(t *testing.T) {
	members := append(membersOf(&frozenTarget{}),
		failingToOpen(1, target.ErrGone), failingToOpen(2, errors.New("permission denied")))
	taken := must(newTestInspector(t).Look(t.Context(), members))
	want := []snapshot.Process{
		{Rank: 1, JobSize: 3, Job: "41", PID: 101, Host: "node7", State: snapshot.Exited},
		{
			Rank: 2, JobSize: 3, Job: "41", PID: 102, Host: "node7", State: snapshot.Unreadable,
			Problems: []string{"permission denied"},
		},
	}
	if diff := cmp.Diff(want, taken.Latest()[1:]); diff != "" {
		t.Error(diff)
	}
	if taken.Arch != target.AMD64 {
		t.Errorf("the processor is %q", taken.Arch)
	}
}

func TestOnlyTheFirstPassFailsIfNoProcessCanBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newTestInspector(t)
		ending := &liveTarget{}
		ending.onStop = func(bool) { ending.stopErr = target.ErrGone }
		taken := must(in.Capture(t.Context(), membersOf(ending)))
		if diff := cmp.Diff([]snapshot.State{snapshot.Exited}, statesOf(taken.Latest())); diff != "" {
			t.Error(diff)
		}
		if _, err := in.Capture(t.Context(), membersOf(ending)); !errors.Is(err, target.ErrGone) {
			t.Errorf("a job that has ended gave %v", err)
		}
	})
}

type closingTarget struct {
	frozenTarget
	closed bool
}

func (c *closingTarget) Close() error {
	c.closed = true
	return nil
}

func TestOnlyTargetsThatACaptureHasOpenedAreClosed(t *testing.T) {
	given := &closingTarget{}
	opened := &closingTarget{}
	members := []Member{{Target: given}, {Open: func() (target.Target, error) { return opened, nil }}}
	must(newTestInspector(t).Look(t.Context(), members))
	if given.closed || !opened.closed {
		t.Errorf("closed: the given one %v, the opened one %v", given.closed, opened.closed)
	}
}

func TestTheNextPassWaitsForAThreadThatHasNotHadTheProcessor(t *testing.T) {
	for activity, want := range map[target.Activity]time.Duration{
		target.Sleeping: 80 * time.Millisecond,
		target.Runnable: 3 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			process := &liveTarget{}
			process.threads = []target.Thread{{ID: 1, Activity: activity}}
			start := time.Now()
			taken := must(newTestInspector(t).LookAgain(t.Context(), membersOf(process)))
			if waited := taken.Latest()[0].Time.Sub(start); waited != want || len(taken.Passes) != 1 {
				t.Errorf("for a %s thread it gave %d passes after %v", activity, len(taken.Passes), waited)
			}
		})
	}
}

func TestAThreadThatWakesJustBeforeAPassIsMarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process := &liveTarget{}
		process.threads = []target.Thread{{ID: 1, Activity: target.Runnable}}
		// It is awake whenever it is read, and asleep at all other times.
		process.onStop = func(stopped bool) {
			process.threads[0].Activity = target.Sleeping
			if stopped {
				process.threads[0].Activity = target.Runnable
			}
		}
		taken := must(newTestInspector(t).Capture(t.Context(), membersOf(process)))
		first := taken.Passes[0].Processes[0].Threads[0]
		last := taken.Latest()[0].Threads[0]
		if first.JustWoke || !last.JustWoke {
			t.Errorf("the first pass has %+v, and the last %+v", first, last)
		}
	})
}

func TestAContextEndsACaptureBetweenPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := newTestInspector(t).Capture(ctx, membersOf(&liveTarget{}))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestASamplerSkipsKnownHelpersExceptOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process := &liveTarget{}
		open := func() (target.Target, error) { return process, nil }
		sampler := newTestInspector(t).NewSampler([]Member{{Open: open}})
		must(sampler.Look(t.Context()))
		sampler.capture.members[0].process.helperThreads = []int{7}

		must(sampler.Look(t.Context()))
		if diff := cmp.Diff([]int{7}, process.passedOver); diff != "" {
			t.Errorf("at once: %s", diff)
		}
		// The clock is synctest's, so this takes no time.
		time.Sleep(time.Second)
		must(sampler.Look(t.Context()))
		if process.passedOver != nil {
			t.Errorf("a second later it skips %v", process.passedOver)
		}
	})
}
