package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// processWait is a thread's wait for other processes: for a child, or on a pipe, a socket or a file lock.
type processWait struct {
	// object is the one that is told. It has the first of the peers.
	object *snapshot.Object
	// peers are those that were read, with the thread's own process last. Any one of them can end the wait.
	peers []*process
	// hasUnreadPeer says that one more could.
	hasUnreadPeer bool
}

// findProcessWait gives nil unless a thread stays in a system call at whose other end is a process that was read.
func (j *job) findProcessWait(t *thread) *processWait {
	if t.System == nil || !j.isOnlyInSystemCall(t) || !j.staysInSystemCall(t) {
		return nil
	}
	wait := &processWait{}
	var ownObject *snapshot.Object
	for i := range t.System.Objects {
		object := &t.System.Objects[i]
		for _, peer := range object.Peers {
			p := j.processAt(t.process.Host, peer.PID)
			switch {
			case p == nil || len(p.threads) == 0:
				wait.hasUnreadPeer = true
			case p == t.process:
				ownObject = object
			default:
				wait.addPeer(p, object)
			}
		}
	}
	if len(wait.peers) == 0 && !t.awaitsOnlyItself(wait) || t.listensToRanks(wait) {
		return nil
	}
	if ownObject != nil {
		wait.addPeer(t.process, ownObject)
	}
	if len(wait.peers) == 0 {
		return nil
	}
	return wait
}

// isOnlyInSystemCall reports whether nothing else that is known of a thread explains its sleep.
func (j *job) isOnlyInSystemCall(t *thread) bool {
	return !j.isStoppedAlone(t.process) && t.waitIsUnderstood() && t.runsOwnCode() && !t.localWait().WaitsInProcess()
}

func (w *processWait) addPeer(p *process, object *snapshot.Object) {
	if w.object == nil {
		w.object = object
	}
	if !slices.Contains(w.peers, p) {
		w.peers = append(w.peers, p)
	}
}

// awaitsOnlyItself takes a wait in which no other process was found. A program that has both ends of a FIFO waits for
// a stranger, and a loop of events has a pipe to itself beside what it really waits for.
func (t *thread) awaitsOnlyItself(wait *processWait) bool {
	return !wait.hasUnreadPeer && !t.System.Timed && allPeersAreKnown(t.System)
}

func allPeersAreKnown(call *snapshot.SystemCall) bool {
	return !slices.ContainsFunc(call.Objects, func(object snapshot.Object) bool { return !object.PeersComplete })
}

// listensToRanks reports a thread that is there to wait for whatever other ranks may send. They owe it nothing.
func (t *thread) listensToRanks(wait *processWait) bool {
	isOtherRank := func(p *process) bool { return !p.isChild() && p.Rank.IsNumber() }
	return !t.process.isChild() && !t.isStuckOnObject() && !t.isMain() && slices.ContainsFunc(wait.peers, isOtherRank)
}

// staysInSystemCall reports whether the recent passes show a thread asleep on the same objects.
func (j *job) staysInSystemCall(t *thread) bool {
	if j.singlePass {
		return true
	}
	unchanged := t.unchangedPassesInSystemCall()
	if t.Undisturbed {
		return unchanged > 0
	}
	return unchanged > 0 && !t.changedRecently(unchanged) && !t.usesCPU()
}

func (t *thread) unchangedPassesInSystemCall() int {
	count := 0
	for _, sample := range slices.Backward(t.process.earlier) {
		was := threadIn(sample, t.ID)
		if was == nil || !sameSystemWait(was.System, t.System) {
			break
		}
		count++
	}
	return count
}

func sameSystemWait(was, is *snapshot.SystemCall) bool {
	if was == nil || was.Transferred != is.Transferred {
		return false
	}
	return slices.EqualFunc(was.Objects, is.Objects, func(a, b snapshot.Object) bool {
		return a.Kind == b.Kind && a.ID == b.ID && a.Writes == b.Writes && slices.Equal(a.Peers, b.Peers)
	})
}

func (t *thread) awaitsProcess() bool {
	return t.onProcess != nil
}

// isHeldUpByRank reports a rank's main thread that waits only for other ranks, outside MPI, in all passes.
func (t *thread) isHeldUpByRank() bool {
	p := t.process
	if !t.awaitsProcess() || p.isChild() || !p.Rank.IsNumber() || !t.isMain() {
		return false
	}
	isNoOtherRank := func(peer *process) bool { return peer.isChild() || peer == p }
	if slices.ContainsFunc(t.onProcess.peers, isNoOtherRank) {
		return false
	}
	return t.unchangedPassesInSystemCall() == len(p.earlier) && !p.hasThread((*thread).computes)
}

// awaitsOnlyForks reports a thread of a program without MPI that leaves the pace to other processes of its job.
func (t *thread) awaitsOnlyForks() bool {
	isNoFork := func(p *process) bool { return p.isChild() || p.Rank.IsNumber() || p == t.process }
	return t.awaitsProcess() && !slices.ContainsFunc(t.onProcess.peers, isNoFork)
}
