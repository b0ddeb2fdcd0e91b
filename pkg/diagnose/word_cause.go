package diagnose

import "github.com/rankscope/rankscope/pkg/snapshot"

// adviceOnCause is the next step for a thread at the end of a chain. It is empty if the thread may only be slow.
func (t *thread) adviceOnCause() string {
	switch {
	case t.Caught != nil:
		return adviceOnCaught(t.Caught)
	case t.process.State == snapshot.Stopped:
		return "It may have been at work when it was stopped."
	case t.ableToWake:
		return t.adviceOnWaitThatCanEnd()
	case t.sleepsOnSomethingKnown():
		return t.adviceOnSystemCall()
	case t.spinsThroughout():
		return adviceOnSpins
	case t.process.isChild():
		return t.adviceOnChild()
	case t.holdsAwaitedGIL():
		return adviceOnKeptGIL
	default:
		return ""
	}
}
