package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// windowMember is another member of a window.
type windowMember struct {
	world mpi.Value
	// window is the member's own state of the window. It is nil if that is not known.
	window *mpi.Window
}

// windowWait is the release condition of a call on a window. It returns nil if it cannot tell what the call waits for.
func (b *builder) windowWait(t *thread, comm *snapshot.Communicator) *node {
	// An exposure that lacks no origin is over.
	isFinal := b.singlePass || t.innerCall().Epoch == calls.EndExposure
	if need := b.epochWait(t, comm); need != nil || isFinal {
		return need
	}
	if need := b.awaitTarget(t, comm); need != nil {
		return need
	}
	return b.waitWithoutCommunicator(t)
}

// awaitTarget blames a flush or an unlock on its target, if that is outside MPI: a transport without remote access
// of its own needs it to answer. It proves no deadlock, and may return nil.
func (b *builder) awaitTarget(t *thread, comm *snapshot.Communicator) *node {
	target := b.peersOf(comm).WorldRank(t.Call.Arguments.Root)
	mayNeedAnswer := t.innerCall().Epoch == calls.NoEpoch && target.IsNumber() && t.mostlyIdle()
	if !mayNeedAnswer || !b.makesNoProgress(b.rank(target)) {
		return nil
	}
	t.WaitsFor = []mpi.Value{target}
	t.peerWait = peerWait{purpose: toServeWindow}
	return b.mayResolve(b.senderOf(target))
}

// epochWait returns nil unless the members' epochs show whom a call waits for.
func (b *builder) epochWait(t *thread, comm *snapshot.Communicator) *node {
	window := comm.Window
	if !window.Known {
		return b.unreadWindowWait(t, comm)
	}
	if window.Service != nil {
		return b.servedWait(t, comm)
	}
	switch t.innerCall().Epoch {
	case calls.Lock, calls.LockAll:
		// Evidence: the holder's own state has a lock that excludes this one, and only its call ends that.
		return b.awaitMembers(t, comm, peerWait{purpose: toUnlockWindow}, func(member windowMember) bool {
			return member.window != nil && holdsConflictingLock(member.window, t.Call.Arguments)
		})
	case calls.StartAccess:
		if b.singlePass && !t.Call.Idles {
			// It may have seen the posts already, and be on its way out.
			return nil
		}
		// Evidence: the target's own state has no exposure to this rank, and one lasts until this rank has completed.
		return b.awaitMembers(t, comm, peerWait{purpose: toPostWindow}, func(member windowMember) bool {
			hasNotPosted := member.window != nil && !member.window.Exposure.Contains(t.process.Rank)
			return window.Access.Contains(member.world) && hasNotPosted
		})
	case calls.EndExposure:
		if window.Completed >= window.Exposure.Size() {
			return nil
		}
		// Evidence: fewer origins have completed than are exposed to. Only their number is kept, so once one has, any
		// of them may be the one that lacks.
		wait := peerWait{purpose: toCompleteEpoch, anyOne: window.Completed > 0}
		return b.awaitMembers(t, comm, wait, func(member windowMember) bool {
			return window.Exposure.Contains(member.world)
		})
	default:
		return nil
	}
}

// unreadWindowWait is for a component whose epochs cannot be read, so that any member may be the awaited one.
//
// Evidence: the call has idled in one place through many passes, and no message of the window is on its way.
func (b *builder) unreadWindowWait(t *thread, comm *snapshot.Communicator) *node {
	// A component that works by messages defers its waits to the end of an epoch, and its progress is seen.
	worksByMessages := len(comm.Receives.Items) > 0
	mayWait := t.innerCall().Epoch != calls.NoEpoch || worksByMessages
	if !mayWait || b.singlePass || !t.mostlyIdle() || b.hasMessageInFlight(comm) {
		return nil
	}
	wait := peerWait{purpose: toChangeEpoch, anyOne: true}
	return b.awaitMembers(t, comm, wait, func(windowMember) bool { return true })
}

// hasMessageInFlight reports whether the counters show a message on its way to any member.
func (j *job) hasMessageInFlight(comm *snapshot.Communicator) bool {
	for member := range j.peersOf(comm).Members() {
		if len(j.join.InFlight(j.join.Counterpart(comm, mpi.Value(member)))) > 0 {
			return true
		}
	}
	return false
}

// holdsConflictingLock reports whether a member holds a lock that keeps a call from getting the one it asks for.
func holdsConflictingLock(holder *mpi.Window, wanted *mpi.Arguments) bool {
	return slices.ContainsFunc(holder.Locks, func(held mpi.WindowLock) bool {
		sameTarget := held.Target == wanted.Root || held.Target == mpi.Any || wanted.Root == mpi.Any
		return sameTarget && locksConflict(held.Kind, wanted.Lock)
	})
}

// locksConflict claims nothing of a kind that is not known.
func locksConflict(a, b mpi.LockKind) bool {
	switch a {
	case mpi.Exclusive:
		return b == mpi.Exclusive || b == mpi.Shared
	case mpi.Shared:
		return b == mpi.Exclusive
	default:
		return false
	}
}

// awaitMembers makes a thread wait for the other members of a window that pass a test. It returns nil if none does.
func (b *builder) awaitMembers(
	t *thread, comm *snapshot.Communicator, wait peerWait, isAwaited func(windowMember) bool,
) *node {
	var needs []*node
	for local, world := range b.snapshot.Groups[comm.Local].Members() {
		if local != comm.Rank && isAwaited(windowMember{world: world, window: b.windowOf(comm, local)}) {
			needs = append(needs, b.senderOf(world))
			t.WaitsFor = append(t.WaitsFor, world)
		}
	}
	if len(needs) == 0 {
		return nil
	}
	slices.Sort(t.WaitsFor)
	t.peerWait = wait
	if wait.anyOne {
		// The member that lacks may be this rank itself, through another thread.
		self := windowMember{world: t.process.Rank, window: comm.Window}
		if len(t.process.threads) > 1 && isAwaited(self) {
			needs = append(needs, t.process.sender)
		}
		return b.anyOf(needs)
	}
	return b.allOf(needs)
}

// windowOf returns a member's own state of a window, or nil if that is not known.
func (j *job) windowOf(comm *snapshot.Communicator, member int) *mpi.Window {
	theirs := j.join.Counterpart(comm, mpi.Value(member))
	if theirs == nil || theirs.Window == nil || !theirs.Window.Known {
		return nil
	}
	return theirs.Window
}
