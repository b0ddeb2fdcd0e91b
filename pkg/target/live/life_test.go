package live_test

import (
	"errors"
	"math"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func TestAProcessThatKeepsChangingIsNeverGoneAndNeverLeftHeld(t *testing.T) {
	for _, mode := range []string{"exec", "relay"} {
		t.Run(mode, func(t *testing.T) {
			s := start(t, mode)
			const rounds = 300
			if stops := s.stopWhileItChanges(t, rounds); stops < rounds/2 {
				t.Errorf("only %d of %d stops succeeded", stops, rounds)
			}
			if hasRunExec := s.process.Generation() > 1; hasRunExec != (mode == "exec") {
				t.Errorf("the generation is %d", s.process.Generation())
			}
		})
	}
}

// stopWhileItChanges counts the stops that succeed. One may fail, but not by calling the process gone.
func (s subject) stopWhileItChanges(t *testing.T, rounds int) (stops int) {
	for range rounds {
		_, openErr := live.Open(s.pid)
		_, listErr := s.process.Modules()
		stopErr := s.process.WhileStopped(t.Context(), readNothing)
		if err := errors.Join(openErr, listErr, stopErr); errors.Is(err, target.ErrGone) {
			t.Fatal(err)
		}
		if stopErr == nil {
			stops++
		}
		s.expectUntraced(t)
	}
	return stops
}

// A stop that held only the main thread would hide the one thread that can still act.
func TestAStopNeverMissesAThreadThatKeepsReplacingItself(t *testing.T) {
	s := start(t, "relay-beside-main")
	const rounds = 300
	stops := 0
	for round := range rounds {
		var held []target.Thread
		err := s.process.WhileStopped(t.Context(), func() (err error) {
			held, err = s.process.Threads()
			return err
		})
		if err != nil {
			continue
		}
		stops++
		if len(held) < 2 {
			t.Fatalf("round %d held only %+v", round, held)
		}
	}
	if stops < rounds/2 {
		t.Errorf("only %d of %d stops succeeded", stops, rounds)
	}
}

func TestAProcessWhoseThreadsKeepEndingAlwaysHasALivingOne(t *testing.T) {
	s := start(t, "relay")
	for look := range 5000 {
		if _, alive := procfs.LivingThread(s.pid); !alive {
			t.Fatalf("look %d found the process dead", look)
		}
	}
}

func TestALivingThreadDoesNotStandInForAZombieThatWasReaped(t *testing.T) {
	// The kernel counts two threads here: the main one, a zombie, and one that lives.
	s := start(t, "headless")
	s.job.AwaitState(s.pid, 'S')
	const reaped = math.MaxInt32
	if procfs.HasOnlyZombies(s.pid, []int{s.pid, reaped}) {
		t.Error("the process was taken for dead")
	}
}

func TestAProcessThatIsKilledWhileItIsHeldIsGone(t *testing.T) {
	s := start(t, "churn")
	err := s.process.WhileStopped(t.Context(), func() error { return syscall.Kill(s.pid, syscall.SIGKILL) })
	if !errors.Is(err, target.ErrGone) {
		t.Errorf("the error is %v", err)
	}
	// Its parent still gets its status.
	if status := s.job.Wait(); status != 128+int(syscall.SIGKILL) {
		t.Errorf("the status is %d", status)
	}
}

func TestReadersOfOneProcessTakeTurns(t *testing.T) {
	s := start(t, "churn")
	const readers, rounds = 3, 100
	results := make(chan error)
	for range readers {
		go func() { results <- stopAgainAndAgain(t, s.pid, rounds) }()
	}
	for range readers {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
	s.expectUntraced(t)
}

func stopAgainAndAgain(t *testing.T, pid, rounds int) error {
	process, err := live.Open(pid)
	for i := 0; i < rounds && err == nil; i++ {
		err = process.WhileStopped(t.Context(), func() error {
			threads, err := process.Threads()
			if err == nil && threads[0].Activity == target.Stopped {
				return errors.New("another reader's stop was taken for a signal's")
			}
			return err
		})
	}
	return err
}
