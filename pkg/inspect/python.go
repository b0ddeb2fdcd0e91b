package inspect

// This file records the waits of Python's threads.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/proc/usersite"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// readWaitForGIL gives nil for any other thread.
func (s *sample) readWaitForGIL(trace stack.Trace) *snapshot.Wait {
	interpreter := s.readers.interpreter
	wait := interpreter.WaitForGIL(trace)
	if wait == nil {
		s.betweenSleeps = s.betweenSleeps || interpreter.IsBetweenSleepsForGIL(trace)
		return nil
	}
	recorded := &snapshot.Wait{Turn: wait.Switches}
	recordPythonWait(recorded, wait)
	return recorded
}

// namePythonLock puts a thread's wait on a semaphore into Python's terms, if it is the interpreter's.
func (s *sample) namePythonLock(trace stack.Trace, state *threadState) {
	if state.wait == nil || state.wait.Kind != snapshot.Semaphore || state.wait.Shared {
		return
	}
	if wait := s.readers.interpreter.WaitOnSemaphore(trace, state.script, state.wait.Object); wait != nil {
		recordPythonWait(state.wait, wait)
	}
}

func recordPythonWait(recorded *snapshot.Wait, wait *python.Wait) {
	kinds := [...]snapshot.WaitKind{
		python.Event:         snapshot.PythonEvent,
		python.GIL:           snapshot.GIL,
		python.Lock:          snapshot.PythonLock,
		python.ReentrantLock: snapshot.PythonRLock,
		python.Join:          snapshot.PythonJoin,
	}
	recorded.Kind = kinds[wait.Kind]
	recorded.Object = wait.Object
	recorded.Name = wait.Name
	recorded.Call = wait.Call
	recorded.Thread = wait.Thread
	recorded.Inferred = wait.Inferred
}

// awaitsGIL reports a wait in which a thread wakes all the time, and whose own count says whether it has ended.
func (t *threadState) awaitsGIL() bool {
	return t.wait != nil && t.wait.Kind == snapshot.GIL
}

// readPython needs the threads' scripts and waits.
func (s *sample) readPython() {
	interpreter := s.readers.interpreter
	for i, trace := range s.stacks {
		s.namePythonLock(trace, &s.threads[i])
	}
	s.inferLockHolders()
	if slices.ContainsFunc(s.threads, func(thread threadState) bool { return thread.wait != nil }) {
		if signals, known := interpreter.HandledSignals(); known {
			if s.scriptExpectsInterrupt() {
				signals |= linuxabi.SignalsNamed("INT")
			}
			s.scriptSignals = &signals
		}
	}
	s.result.Script = s.readScript()
}

// scriptExpectsInterrupt reports whether the main thread waits below a function of the user's that names
// KeyboardInterrupt, which is as good as a handler for SIGINT.
func (s *sample) scriptExpectsInterrupt() bool {
	main := &s.threads[0]
	if main.wait == nil {
		return false
	}
	for i, frame := range main.script.Frames {
		if !usersite.IsInstalledScript(frame.File) && s.readers.interpreter.CatchesInterrupt(main.script, i) {
			return true
		}
	}
	return false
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

// addSignalsOfScript notes on the wait of thread i which handlers could end it by running Python.
//
// Evidence, where it notes none: the interpreter's table has no handler but its own for SIGINT, or the thread runs no
// handlers. Under the `python` command only the main thread does. In a program that embeds Python it may be any.
// Nor has compiled code a handler, which could call back into Python.
func (s *sample) addSignalsOfScript(i int, wait *snapshot.Wait) {
	if !waits.OfThread(wait).OfPython {
		return
	}
	var signals linuxabi.SignalSet
	if wait.Kind != snapshot.GIL && s.scriptSignals != nil {
		// Importing readline is enough to catch this one.
		signals = s.compiledSignals &^ linuxabi.SignalsNamed("WINCH")
	}
	runsHandlers := i == 0 || !s.readers.interpreter.IsPythonCommand()
	switch {
	case runsHandlers && s.scriptSignals == nil, wait.Kind != snapshot.GIL && s.mayHideCompiledHandler():
		wait.Signals = "a signal"
	case runsHandlers:
		wait.Signals = signalNames(signals | *s.scriptSignals)
	default:
		wait.Signals = signalNames(signals)
	}
}
