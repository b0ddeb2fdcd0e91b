package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// awaitHolders is for a call that cannot return without a lock.
//
// Evidence: the target has queued this rank's request, and goes on with its queue only when every holder has unlocked.
// A holder's own state has the lock. A request that the target has not seen yet needs those whose lock excludes it.
func (w servedCall) awaitHolders() *node {
	contested := slices.DeleteFunc(slices.Clone(w.queuedAt[w.own]), func(target mpi.Value) bool {
		return !w.needsLockOn(target)
	})
	var holders, targets []mpi.Value
	for _, target := range contested {
		if found := w.holdersOf(target); len(found) > 0 {
			holders = append(holders, found...)
			targets = append(targets, target)
		}
	}
	arguments := w.thread.Call.Arguments
	if len(holders) == 0 && w.thread.innerCall().Epoch == calls.Lock {
		holders = w.holdersThatExclude(arguments.Root, arguments.Lock)
		targets = []mpi.Value{arguments.Root}
	}
	if len(holders) > 0 {
		return w.awaitRanks(holders, w.waitForLockOn(targets))
	}
	return w.awaitPossibleHolders(contested)
}

// waitForLockOn takes targets whose state is known.
func (w servedCall) waitForLockOn(targets []mpi.Value) peerWait {
	wait := peerWait{purpose: toUnlockWindow}
	if len(targets) == 1 {
		wait.lock = &mpi.WindowLock{Target: w.group.WorldRank(targets[0]), Kind: w.stateOf(targets[0]).Service.Granted}
	}
	return wait
}

// needsLockOn tells the call's own request from one that another thread, or an earlier call, has made.
func (w servedCall) needsLockOn(target mpi.Value) bool {
	if named := w.thread.Call.Arguments.Root; named != target && named != mpi.Any {
		return false
	}
	return w.thread.innerCall().Epoch != calls.NoEpoch || slices.Contains(w.state.Service.Outstanding, target)
}

// awaitPossibleHolders is for locks that no holder's state lists. One target is enough to hold the call up.
//
// Evidence: the target has granted a lock and takes messages in, so in a job that stands still it has heard of every
// unlock. All who may have asked for one are listed.
func (w servedCall) awaitPossibleHolders(contested []mpi.Value) *node {
	for _, target := range contested {
		if !w.jobIsStill || !w.takesMessages(target) || w.stateOf(target).Service.Holders == 0 {
			continue
		}
		possible := slices.DeleteFunc(slices.Concat(w.unsettled, w.askers[target]), func(rank mpi.Value) bool {
			return slices.Contains(w.queuedAt[rank], target)
		})
		wait := w.waitForLockOn([]mpi.Value{target})
		wait.anyOne = true
		return w.awaitRanks(possible, wait)
	}
	return nil
}

// holdersThatExclude takes the kind of a lock from its target, if its holder does not keep that.
func (w servedCall) holdersThatExclude(target mpi.Value, wanted mpi.LockKind) []mpi.Value {
	theirs := w.stateOf(target)
	if theirs == nil {
		return nil
	}
	var holders []mpi.Value
	for _, held := range slices.Concat(w.locks[target], w.locks[mpi.Any]) {
		if held.holder != w.own && locksConflict(cmp.Or(held.kind, theirs.Service.Granted), wanted) {
			holders = append(holders, held.holder)
		}
	}
	return holders
}
