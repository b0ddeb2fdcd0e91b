package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
)

// command gives "`sleep` (pid 123)".
func (p *process) command() string {
	return fmt.Sprintf("`%s` (pid %d)", path.Base(cmp.Or(p.Command, "?")), p.PID)
}

func (p *process) nameOfChild() string {
	return "the child " + p.command() + " of " + p.owner().name()
}

// describeEndInChild tells the chain of waits that leads to a thread of a child, and what that thread does.
func describeEndInChild(t *thread) string {
	text := t.name()
	if chain := chainTo(t.process); len(chain) > 0 {
		text = chain[0].behindMainThread() + tellWaits(chain, t.process) + t.asRelative()
	}
	place := t.place()
	switch {
	case t.awaitsProcess() && t.State != Free:
		return text + " waits" + place + " for " + t.wantedInCycle()
	case place == "" || t.Doing == "":
		return text + " is " + cmp.Or(t.Doing, t.where())
	default:
		return text + " is" + place + ", " + t.doingAfterWhere()
	}
}

// behindMainThread begins a chain at the user's line, where a library has left the wait for a child to a thread of its
// own. Otherwise it gives "".
func (t *thread) behindMainThread() string {
	main := &t.process.threads[0]
	if main == t || !main.local {
		return ""
	}
	return t.process.name() + " waits" + main.atSite() + " for its other threads, and "
}

// adviceOnChild is for a child at the end of a chain, of whose wait no more is known.
func (t *thread) adviceOnChild() string {
	look := fmt.Sprintf("`rankscope stacks --only %d`%s shows all its threads.", t.process.PID, onHost(t.process))
	switch {
	case t.process.kin.inMPI:
		return fmt.Sprintf("The child is inside MPI, in a job of its own. `rankscope why %d`%s judges that.",
			t.process.PID, onHost(t.process))
	case t.usesCPU():
		return "The child is at work, so it may just take long. " + look
	default:
		return "The wait lasts as long as the child takes, so look at what it was told to do. " + look
	}
}

// adviceOnSelfLock knows that a child need not have taken the lock itself.
func (t *thread) adviceOnSelfLock() string {
	if t.process.isChild() && t.lock.owner != t {
		return "A fork copies locks, but not the threads that hold them. " +
			"Fork before starting threads, or call exec in the child at once."
	}
	return t.adviceOnOwnLock()
}

// mostTellingFirst takes sorted threads. If they are of a process and its children, it begins with the likeliest
// cause: most workers of a pool only wait for work.
func mostTellingFirst(threads []*thread) []*thread {
	if !slices.ContainsFunc(threads, func(t *thread) bool { return t.process.isChild() }) {
		return threads
	}
	count := len(having(threads, func(t *thread) bool { return t.process.owner() == threads[0].process.owner() }))
	slices.SortStableFunc(threads[:count], func(a, b *thread) int {
		return cmp.Compare(a.unlikeliness(), b.unlikeliness())
	})
	return threads
}

// unlikeliness orders the ends of one family's chains.
func (t *thread) unlikeliness() int {
	signs := []bool{
		!t.process.isChild() && t.isMain(),
		t.usesCPU(),
		t.isStuckOnObject(),
		t.process.isChild() && t.System != nil,
		t.process.isChild(),
		true,
	}
	return slices.Index(signs, true)
}

// explainStoppedChild tells of the first one at which a chain ends.
func (w *writer) explainStoppedChild() {
	stopped := having(w.sinks.threads(sinkStopped), func(t *thread) bool { return t.process.isChild() })
	if len(stopped) == 0 {
		return
	}
	child := stopped[0].process
	w.addFinding(StoppedRank,
		describeEndInChild(stopped[0])+likewise(stopped)+w.whileOthersWait(),
		fmt.Sprintf("Resume it with `kill -CONT %d`%s. A child that reads the terminal from the background "+
			"is stopped again at once.", child.PID, onHost(child)))
}

// explainStuckChild tells who waits for the first child that is stuck by itself. Other findings say why it is.
func (w *writer) explainStuckChild(cycles [][]*thread) {
	for _, threads := range cycles {
		// The threads of the job's own processes are sorted before those of their children.
		child := threads[0].process
		if chain := chainTo(child); len(chain) > 0 {
			w.addFinding(SlowRank, chain[0].behindMainThread()+tellWaits(chain, child)+", which cannot go on",
				"The fault is in the child, or in how it was started.")
			return
		}
	}
}
