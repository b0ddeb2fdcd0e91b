package inspect

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestIfOneProcessOfAnAllStopIsReadAgainAllAre(t *testing.T) {
	for badReadings, want := range map[int]int{1: 2, 99: mostAttempts} {
		synctest.Test(t, func(t *testing.T) {
			var counter stopCounter
			capture := newTestInspector(t).newCapture(membersOf(counter.newTarget(2), counter.newTarget(2)))
			must(capture.sampleSeparately(t.Context()))
			changing := &changingLibrary{badReadings: badReadings}
			steady := &changingLibrary{}
			capture.members[0].process.readers.mpi = changing
			capture.members[1].process.readers.mpi = steady
			counter.readAlone.Store(false)

			taken := must(capture.sampleAllStopped(t.Context()))
			if changing.readings != want || steady.readings != want || counter.readAlone.Load() {
				t.Errorf("%d and %d readings, alone: %v", changing.readings, steady.readings, counter.readAlone.Load())
			}
			problems := strings.Join(taken.processes[0].Problems, "\n")
			if strings.Contains(problems, "contradict") != (want == mostAttempts) {
				t.Errorf("the problems are %q", problems)
			}
		})
	}
}

// contestedTarget is held by another tracer until some time, and waits for it as a live process does.
type contestedTarget struct {
	liveTarget
	freeAt time.Time
}

func (c *contestedTarget) WhileStopped(ctx context.Context, read func() error) error {
	return transient.Retry(ctx, func() error {
		if time.Now().Before(c.freeAt) {
			return transient.Error{Cause: errors.New("it is traced already"), Patience: 5 * time.Second}
		}
		return read()
	})
}

func TestAnAllStopHoldsNoProcessForLongWhileItWaitsForAnotherTracer(t *testing.T) {
	for heldFor, want := range map[time.Duration]snapshot.State{
		2 * time.Second: snapshot.Live,
		time.Hour:       snapshot.Unreadable,
	} {
		synctest.Test(t, func(t *testing.T) {
			var since time.Time
			var longest time.Duration
			free := &liveTarget{onStop: func(stopped bool) {
				if stopped {
					since = time.Now()
				}
				longest = max(longest, time.Since(since))
			}}
			contested := &contestedTarget{freeAt: time.Now().Add(heldFor)}
			capture := newTestInspector(t).newCapture(membersOf(free, contested))

			taken := must(capture.sampleAllStopped(t.Context()))
			if diff := cmp.Diff([]snapshot.State{snapshot.Live, want}, statesOf(taken.processes)); diff != "" {
				t.Error(diff)
			}
			if longest > 20*time.Millisecond {
				t.Errorf("the free process was held for %v", longest)
			}
		})
	}
}

func TestThePIDOfAProcessThatHasEndedIsNotOpenedAgain(t *testing.T) {
	opened := 0
	reused := Member{Open: func() (target.Target, error) {
		opened++
		if opened == 1 {
			return nil, target.ErrGone
		}
		return &liveTarget{}, nil
	}}
	capture := newTestInspector(t).newCapture([]Member{reused})
	must(capture.sampleSeparately(t.Context()))
	if state := must(capture.sampleSeparately(t.Context())).processes[0].State; state != snapshot.Exited {
		t.Errorf("it is %s", state)
	}
}

func TestAJobIsGoneOnlyIfAllItsProcessesAre(t *testing.T) {
	refused := errors.New("it is traced already")
	members := []Member{failingToOpen(0, target.ErrGone), failingToOpen(1, refused)}
	if _, err := newTestInspector(t).Look(t.Context(), members); !errors.Is(err, refused) {
		t.Errorf("the error is %v", err)
	}
}
