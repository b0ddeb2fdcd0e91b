package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// sample is one reading of one process. It is made in two steps, to keep the
// stop short: read takes what can change, and finish names it once the process runs again.
type sample struct {
	*Process
	builder *snapshot.Builder
	result  snapshot.Process

	calls []mpi.Call
	// openMP is nil if the process has no runtime.
	openMP        *openmp.State
	openMPOutcome snapshot.Outcome
	// threads has an entry for each of the process's stacks.
	threads []threadState
	// chains is nil until a tail call must be followed.
	chains *callsite.Chains
	// inconsistent says that a structure has contradicted itself.
	inconsistent bool
	// handledSignals are those that may run a handler of the program's, as far as they are known.
	handledSignals linuxabi.SignalSet
	// compiledSignals are those of them whose handlers are neither a script's nor a runtime's.
	compiledSignals linuxabi.SignalSet
	// betweenSleeps says that a thread was caught in the moment between two sleeps of one wait.
	betweenSleeps bool
	// onlyStacks says that the queues are left out, and all that only a verdict needs.
	onlyStacks bool
	// mayRehearse says that the process can be read once more, and wantsRehearsal that its variables were put off.
	mayRehearse, wantsRehearsal bool
	// scriptSignals is nil unless it is known for which signals a Python script has handlers of its own.
	scriptSignals *linuxabi.SignalSet
}

// mostAttempts bounds how often a process is read for one pass.
const mostAttempts = 4

// sample reads the process. One that is caught while it changes a list is read again.
func (p *Process) sample(ctx context.Context, builder *snapshot.Builder, t *ticket) (snapshot.Process, error) {
	for attempt := 1; ; attempt++ {
		s := &sample{Process: p, builder: builder, result: snapshot.Process{Rank: mpi.Unknown}}
		s.mayRehearse = attempt == 1 && t.allStop == nil
		if err := s.stopAndRead(ctx, t); err != nil {
			return snapshot.Process{}, err
		}
		if err := ctx.Err(); err != nil {
			return snapshot.Process{}, err
		}
		if s.wantsRehearsal {
			s.rehearseVariables()
			continue
		}
		if !s.isReadAgain(t, attempt) {
			return s.finish(), nil
		}
		time.Sleep(time.Duration(attempt) * time.Millisecond)
	}
}

// isReadAgain reports whether another attempt follows. After the last, it warns of lists that are still inconsistent.
func (s *sample) isReadAgain(t *ticket, attempt int) bool {
	mayBeChanging := s.inconsistent && s.result.State == snapshot.Live
	if !t.isLast(attempt) {
		return (s.cameAtBadMoment() || mayBeChanging) && t.mayRepeatAlone()
	}
	if mayBeChanging {
		s.warn(fmt.Sprintf("its lists contradict themselves in %d looks: "+
			"they change all the time, or the program has overwritten them", mostAttempts))
	}
	return false
}

// cameAtBadMoment reports whether a thread has run during the stop, or was caught between two sleeps.
func (s *sample) cameAtBadMoment() bool {
	noticer, ok := s.image.Target.(disturbanceNoticer)
	wasDisturbed := ok && noticer.WasDisturbed()
	return wasDisturbed || s.betweenSleeps && s.result.State == snapshot.Live
}

func (s *sample) warn(problems ...string) {
	s.result.Problems = append(s.result.Problems, problems...)
}

func (s *sample) stopAndRead(ctx context.Context, t *ticket) error {
	stopper, canRun := s.image.Target.(target.Stopper)
	if !canRun {
		s.result.State = snapshot.Frozen
		s.read(ctx)
		return nil
	}

	s.readUsage()
	start := time.Now()
	err := stopper.WhileStopped(ctx, func() error {
		t.use(func() { s.read(ctx) })
		return nil
	})
	if err != nil {
		return err
	}
	s.result.Time = start
	s.result.Paused = time.Since(start)
	if timer, ok := stopper.(pauseTimer); ok {
		s.result.Paused = timer.LastPause()
	}
	s.result.State = snapshot.Live
	if slices.ContainsFunc(s.stacks, wasStoppedBySignal) {
		s.result.State = snapshot.Stopped
	}
	return nil
}

func wasStoppedBySignal(trace stack.Trace) bool {
	return trace.Thread.Activity == target.Stopped
}

// read does the work for which the process must stand still.
func (s *sample) read(ctx context.Context) {
	s.refresh()
	stopWatching := s.image.CancelReadsWith(ctx)
	defer stopWatching()

	if _, err := s.traces(); err != nil {
		s.warn(err.Error())
	}
	s.readLibrary()
	s.readThreads()
	s.readSleepers()
	s.openMP = s.readers.readOpenMP()
	if s.openMP != nil {
		s.openMPOutcome = s.noteOutcome(len(s.openMP.Threads), s.openMP.Err)
	}
	if !s.onlyStacks {
		s.readSpins()
	}
	s.readVariables()
}

// finish does the work that needs no stop.
func (s *sample) finish() snapshot.Process {
	s.addDescription()
	s.distrustListsIfMemoryIsUnsaved()
	if s.result.MPI == nil {
		s.result.MPI = unreadableMPI(s.image)
	}
	s.addThreads()
	s.addCaughtSignals()
	if !s.onlyStacks {
		s.addAbilities()
	}
	s.addLoad()
	s.describeWaits()
	s.addOpenMP()
	s.addPlaceInJob()
	s.addNetwork()
	s.warn(fileProblems(s.image)...)
	s.warnOfTarget()
	for _, err := range s.readers.refusedLayouts() {
		s.warn(err.Error())
	}

	s.mpiWasStarting = isStarting(s.result.MPI)
	s.image.DropCache()
	return s.result
}

func isStarting(state *snapshot.MPI) bool {
	return state != nil && (state.Info.Phase == mpi.NotInitialized || state.Info.Phase == mpi.Initializing)
}

func (s *sample) addDescription() {
	describer, ok := s.image.Target.(target.Describer)
	if !ok {
		return
	}
	description := describer.Describe()
	s.result.PID = description.PID
	s.result.Host = description.Host
	s.result.Command = description.Command
	s.result.Crash = s.crash(description.Signal, description.PID)
	s.warn(description.Warnings...)
}
