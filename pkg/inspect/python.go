package inspect

// This file records the waits of Python's threads.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// readWaitForGIL gives nil for any other thread.
func (s *sample) readWaitForGIL(trace stack.Trace) *snapshot.Wait {
	interpreter := s.readers.interpreter
	wait := interpreter.WaitForGIL(trace)
	if wait == nil && interpreter.IsBetweenSleepsForGIL(trace) {
		s.betweenSleeps = true
	}
	return wait
}

// awaitsGIL reports a wait in which a thread wakes all the time, and whose own count says whether it has ended.
func (t *threadState) awaitsGIL() bool {
	return t.wait != nil && t.wait.Kind == snapshot.GIL
}

// readPython needs the threads' scripts and waits.
func (s *sample) readPython() {
	interpreter := s.readers.interpreter
	for i, trace := range s.stacks {
		if state := &s.threads[i]; state.wait != nil {
			interpreter.NameLock(state.wait, trace, state.script)
		}
	}
	s.inferLockHolders()
	if slices.ContainsFunc(s.threads, func(thread threadState) bool { return thread.wait != nil }) {
		if signals, known := interpreter.HandledSignals(); known {
			s.scriptSignals = &signals
		}
	}
	s.result.Script = s.readScript()
}

// inferLockHolders names the thread that is in a `with` block on an awaited threading.Lock, which records no owner.
func (s *sample) inferLockHolders() {
	if !slices.ContainsFunc(s.threads, func(thread threadState) bool { return thread.awaitedLock() != 0 }) {
		return
	}
	holders := map[target.Address]int{}
	for i := range s.threads {
		state := &s.threads[i]
		for _, lock := range s.readers.interpreter.EnteredLocks(state.script) {
			// A thread that waits to enter a block looks like one that is inside.
			if lock != state.awaitedLock() {
				holders[lock] = s.stacks[i].Thread.ID
			}
		}
	}
	for i := range s.threads {
		state := &s.threads[i]
		if holder := holders[state.awaitedLock()]; holder != 0 {
			state.wait.Thread = holder
			state.wait.Inferred = true
		}
	}
}

// awaitedLock gives the threading.Lock that a thread waits for, or 0.
func (t *threadState) awaitedLock() target.Address {
	if t.wait == nil || t.wait.Kind != snapshot.PythonLock {
		return 0
	}
	return t.wait.Object
}

func (s *sample) scriptMayHandleSignals() bool {
	return s.scriptSignals == nil || *s.scriptSignals != 0
}

// signalsOfScript gives those for which a script is known to have handlers.
func (s *sample) signalsOfScript() linuxabi.SignalSet {
	if s.scriptSignals == nil {
		return 0
	}
	return *s.scriptSignals
}

// addSignalsOfScript notes on the wait of thread i which of a script's handlers could end it.
//
// Evidence, where it notes none: the interpreter's table has no handler but its own for SIGINT, or the thread is not the
// one that runs handlers. That is the main thread of the `python` command, and may be any in a program that embeds it.
func (s *sample) addSignalsOfScript(i int, wait *snapshot.Wait) {
	if !waits.OfThread(wait).OfPython || !s.scriptMayHandleSignals() {
		return
	}
	if i > 0 && s.readers.interpreter.IsPythonCommand() {
		return
	}
	wait.Signals = "a signal"
	if s.scriptSignals != nil {
		wait.Signals = signalNames(*s.scriptSignals)
	}
}
