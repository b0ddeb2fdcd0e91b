package diagnose

import (
	"github.com/rankscope/rankscope/internal/catalog/waits"
)

// gilWait is the condition for Python's global interpreter lock to be released.
//
// Evidence: the lock names its holder, and has not changed hands since the pass before. A waiter can only ask for it.
// The holder must act to let go: by running Python code, or by releasing it itself.
func (b *builder) gilWait(t *thread, kind waits.Kind) *node {
	p := t.process
	if p.isLibraryThread(t.Wait.Thread) {
		return b.addSink(sinkOutside, p, phraseLibraryThread)
	}
	holder := p.threadByID(t.Wait.Thread)
	t.lock = lockOf(t.Wait, kind)
	t.lock.owner = holder
	t.lock.ownerInferred = t.Wait.Inferred
	if holder == nil || holder == t || t.Wait.Inferred {
		// A program may lend one thread's state to another, which then holds the lock under that name.
		return b.releaseByAnyThread(t)
	}
	return b.anyOf(append(b.anyTaskFor(holder), t.awaitOwner()))
}

func (t *thread) awaitsGIL() bool {
	return t.lock != nil && t.localWait().Release == waits.ByGILHolder
}

// holdsAwaitedGIL reports whether another thread waits for a GIL that this one keeps.
func (t *thread) holdsAwaitedGIL() bool {
	return t.process.hasThread(func(other *thread) bool { return other.awaitsGIL() && other.lock.owner == t })
}

// pythonCodeCanInterrupt reports a wait on one of Python's locks that can end although all threads sleep.
//
// Evidence, where it cannot: the wait names no signal. It names those of compiled code's handlers, and in the main
// thread, which alone runs them, those of the script's.
func (t *thread) pythonCodeCanInterrupt() bool {
	kind := t.localWait()
	if !kind.OfPython || kind.Release == waits.ByGILHolder {
		return false
	}
	return t.Wait.Signals != "" || t.process.Abilities.IsCalledBack
}

// hasFailedScript reports whether a process only cleans up after a script that has ended with an error.
func (p *process) hasFailedScript() bool {
	return p.Script != nil && p.Script.Status != 0
}

// withFailedScripts picks the threads of a knot that clean up after an error. Their calls can make any rank look like
// the odd one.
func withFailedScripts(threads []*thread) []*thread {
	failed := having(threads, func(t *thread) bool { return t.process.hasFailedScript() })
	if len(failed) > 0 {
		return failed
	}
	return having(threads, func(t *thread) bool {
		// A collective that most ranks have entered is more likely part of the plan.
		isAlone := t.collective != nil && len(t.collective.waiting) <= len(t.collective.absent)
		return isAlone && t.handlesException()
	})
}

func (t *thread) handlesException() bool {
	return t.process.Script != nil && t.process.Script.Handler == t.ID
}
