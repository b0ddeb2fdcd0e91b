package diagnose

// This file has the words for the waits of build_futex.go.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// lockOf names the object of a wait under the rule ByHolder.
func lockOf(wait *snapshot.Wait, kind waits.Kind) *lockWait {
	lock := &lockWait{noun: kind.Noun, name: wait.Name, address: wait.Object, hidesAddress: kind.Internal}
	if wait.Kind == snapshot.FortranUnit && wait.Name == "" {
		lock.noun = "the lock of a Fortran unit"
	}
	return lock
}

// callSaysLessThanWait reports a library call that tells nothing beside the name of the wait. A slow path of a stripped
// C library has only an offset for a name.
func (t *thread) callSaysLessThanWait() bool {
	if t.Wait == nil || t.LibraryCall == nil || t.In == "" {
		return false
	}
	called := t.LibraryCall.String()
	return called == "syscall" || strings.HasPrefix(called, "libc.so")
}

// awaitedObject gives "semaphore items" or "a future". An address would keep like ranks apart.
func (t *thread) awaitedObject() string {
	noun := t.localWait().Noun
	switch {
	case t.Wait.Name != "":
		return noun + " " + t.Wait.Name
	case strings.HasPrefix(noun, "a"):
		return "an " + noun
	default:
		return "a " + noun
	}
}

// describeWaitThatCanEnd says what a thread waits for, and why that is no proof of anything.
func (t *thread) describeWaitThatCanEnd() string {
	return "sleeping until " + t.awaitedEvent() + ", " + t.otherEnding()
}

func (t *thread) awaitedEvent() string {
	switch {
	case t.localWait().Release == waits.ByThreadExit:
		return fmt.Sprintf("tid %d ends", t.Wait.Thread)
	case t.awaitsAnyThread():
		return t.awaitedObject() + " is " + participleOf(t.Wait.Kind)
	case t.lock == nil:
		return "a library's thread releases its lock"
	case t.lock.owner != nil && t.lock.owner.process != t.process:
		return t.lock.owner.name() + t.lock.inferenceMark() + " releases " + t.lock.String()
	case t.lock.owner != nil:
		return t.lock.owner.shortName() + " releases " + t.lock.String()
	case t.Wait.Thread != 0:
		return fmt.Sprintf("tid %d releases %s", t.Wait.Thread, t.lock)
	default:
		return t.lock.String() + " is released"
	}
}

// participleOf says what ends a wait that any thread can end.
func participleOf(kind snapshot.WaitKind) string {
	switch kind {
	case snapshot.Condition:
		return "signalled"
	case snapshot.Semaphore:
		return "posted"
	case snapshot.Future:
		return "made ready"
	case snapshot.ThreadBarrier, snapshot.Latch:
		return "completed"
	default:
		return "changed"
	}
}

func (t *thread) otherEnding() string {
	switch {
	case t.Wait.Timed:
		return "or its time is up"
	case t.Wait.Shared && t.awaitsAnyThread():
		return "which another process could do"
	case t.Wait.Shared:
		return "which processes share"
	case t.Wait.Robust:
		return "which is robust or inherits priority"
	case t.Wait.Signals != "":
		return "which a handler for " + t.Wait.Signals + " could do"
	case t.process.Abilities.HandlesSignals:
		return "which a signal handler could do"
	default:
		return "which a callback could do"
	}
}

func (t *thread) adviceOnWaitThatCanEnd() string {
	switch {
	case t.Wait.Timed:
		return "The wait has a time limit. If the thread only tries again, look for what should have ended it."
	case t.Wait.Shared:
		return "Another process can end the wait. See whether the one that should has exited, or waits too."
	case t.Wait.Robust:
		return "The kernel may yet hand the mutex on. Look at what its owner waits for."
	case t.process.Abilities.HandlesSignals, t.Wait.Signals != "":
		return "Unless the program means a signal handler to end that wait, it will stay there."
	default:
		return "Unless the program means a library's callback to end that wait, it will stay there."
	}
}

func (t *thread) adviceOnOwnLock() string {
	var kind snapshot.WaitKind
	if t.Wait != nil {
		kind = t.Wait.Kind
	}
	switch kind {
	case snapshot.FortranUnit:
		return "A function in an I/O list must not do I/O on the same unit. Call it before the statement."
	case snapshot.HeapLock, snapshot.LibraryLock:
		return "A signal handler, and the child of a threaded process, may call only async-signal-safe functions."
	case snapshot.Once, snapshot.StaticGuard:
		return "Look for an initialization that needs its own result."
	default:
		return "Look for a path that takes the lock twice, or that leaves it locked."
	}
}

// addMainWaiters names the main thread as the one that waits, beside a slow thread for which no other is known to.
func addMainWaiters(waiters map[*process][]*thread, slow []*thread) {
	for _, t := range slow {
		p := t.process
		if first := &p.threads[0]; waiters[p] == nil && first.State == Blocked && first.awaitsAnyThread() {
			waiters[p] = []*thread{first}
		}
	}
}

// explainUnsignalled has the finding for the knots in which all threads wait for any other. It returns the other knots.
func (w *writer) explainUnsignalled(cycles [][]*thread) [][]*thread {
	var waiters []*thread
	var others [][]*thread
	for _, threads := range cycles {
		if slices.ContainsFunc(threads, func(t *thread) bool { return !t.awaitsAnyThread() }) {
			others = append(others, threads)
		} else {
			waiters = append(waiters, threads...)
		}
	}
	if len(waiters) == 0 {
		return cycles
	}
	sortThreads(waiters)
	ofProcess := ofFirstProcess(waiters)
	kind, ending := Cycle, ", and no thread is left that could wake them"
	if len(ofProcess) == 1 {
		kind, ending = SelfLock, ", and no thread is left that could wake it"
	}
	w.addFinding(kind, describeAlike(ofProcess)+ending+likewise(waiters), adviceOnUnsignalled(ofProcess[0]))
	return others
}

// describeAlike names the waits of some threads of one process, those at one place together.
func describeAlike(threads []*thread) string {
	var steps []string
	areSeveral := len(threads) > 1
	for len(threads) > 0 && len(steps) < shownSteps {
		first := threads[0]
		isAlike := func(t *thread) bool { return t.Site == first.Site && t.Doing == first.Doing }
		alike := having(threads, isAlike)
		who := subject(alike, "waits", "wait")
		if areSeveral && len(alike) == 1 {
			who = first.name() + " waits"
		}
		steps = append(steps, who+" "+first.where()+" for "+first.Doing)
		threads = slices.DeleteFunc(slices.Clone(threads), isAlike)
	}
	if len(threads) > 0 {
		steps = append(steps, "and so on")
	}
	return strings.Join(steps, "; ")
}

func adviceOnUnsignalled(t *thread) string {
	switch t.Wait.Kind {
	case snapshot.Condition:
		return "Look for a signal that came before the wait, or a path that sends none. " +
			"Test the condition in a loop, under the mutex."
	case snapshot.ThreadBarrier, snapshot.Latch:
		return "Fewer threads have come than it counts. Look for one that has ended early, or waits elsewhere."
	default:
		return "Look for the thread that should have ended the wait: it has exited, or waits itself."
	}
}
