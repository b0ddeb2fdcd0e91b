package syscalls

import (
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// lockRequest is the lock that a call waits for. Its range is as in a struct flock, where zeros mean the whole file.
type lockRequest struct {
	family        procfs.LockFamily
	whence        int
	start, length int64
}

// wanted takes the whole file, and gives false, if the range counts from its end: the size is not to be asked for.
func (r lockRequest) wanted(own opening, exclusive bool) (lock procfs.Lock, exact bool) {
	lock = procfs.Lock{Family: r.family, Exclusive: exclusive, Last: procfs.EndOfFile}
	if r.whence == io.SeekEnd {
		return lock, false
	}
	lock.First = r.start
	if r.whence == io.SeekCurrent {
		lock.First += own.info.Position
	}
	switch {
	case r.length > 0:
		lock.Last = lock.First + r.length - 1
	case r.length < 0:
		lock.Last = lock.First - 1
		lock.First += r.length
	}
	return lock, true
}

func conflict(a, b procfs.Lock) bool {
	isOneSort := (a.Family == procfs.FlockLock) == (b.Family == procfs.FlockLock)
	isLock := slices.Contains([]procfs.LockFamily{procfs.FlockLock, procfs.POSIXLock, procfs.OpenFileLock}, b.Family)
	excludes := a.Exclusive || b.Exclusive
	overlaps := a.First <= b.Last && b.First <= a.Last
	return isLock && isOneSort && excludes && overlaps
}

// findLockHolders asks the descriptors, since the pid in /proc/locks may have ended or passed the lock on.
//
// Evidence: the kernel shows a lock at each descriptor through which it can be released. One that conflicts keeps the
// call waiting, whoever else holds another, on this node or not.
func (w waiter) findLockHolders(object *snapshot.Object, own opening, request lockRequest) {
	if !w.FindsPeers {
		return
	}
	wanted, exact := request.wanted(own, object.Writes)
	// Any process may have opened the file since an earlier search.
	found := w.search(own.Target, nil)
	var holders []opening
	isShareable := false
	for _, other := range found.openings {
		if !w.pass.isSameFile(own, other) {
			continue
		}
		for _, held := range obstaclesAt(other, own, wanted) {
			holders = append(holders, other)
			isShareable = isShareable || held.Family != procfs.POSIXLock
		}
	}
	object.Searched = found.finished
	if len(holders) == 0 {
		w.setPeers(object, w.unreadableHolders(own, wanted))
		return
	}
	w.setPeers(object, pidsOf(holders))
	// The waiter's own lock is no obstacle to it, but shows at each copy of its descriptor.
	mayBeOwn := slices.ContainsFunc(own.info.Locks, func(held procfs.Lock) bool {
		return isOfOpenFile(held, wanted) && conflict(wanted, held)
	})
	mayHaveMoreHolders := isShareable && (!found.finished || w.couldBeShared(holders))
	object.PeersComplete = exact && !mayBeOwn && !mayHaveMoreHolders
}

// obstaclesAt gives the locks at a descriptor that keep the waiter from the one it wants.
func obstaclesAt(other, own opening, wanted procfs.Lock) []procfs.Lock {
	isSameProcess := other.pid == own.pid
	return slices.DeleteFunc(slices.Clone(other.info.Locks), func(held procfs.Lock) bool {
		isOwnByProcess := isSameProcess && wanted.Family == procfs.POSIXLock && held.Family == procfs.POSIXLock
		isOwnByFile := isSameProcess && other.Number == own.Number && isOfOpenFile(held, wanted)
		return isOwnByProcess || isOwnByFile || !conflict(wanted, held)
	})
}

// isOfOpenFile reports whether two locks would have one owner if they were taken through one open file.
func isOfOpenFile(a, b procfs.Lock) bool {
	return a.Family == b.Family && a.Family != procfs.POSIXLock
}

// unreadableHolders believes /proc/locks where the descriptors cannot be seen, as of another user's process.
func (w waiter) unreadableHolders(own opening, wanted procfs.Lock) []int {
	locks, _ := procfs.Locks()
	device := w.pass.mountOf(own).Device
	var pids []int
	for _, held := range locks {
		_, isUnreadable := w.unreadable[held.PID]
		// A hard link has hidden the file from the search. The owner of a POSIX lock never changes.
		isOwner := held.Family == procfs.POSIXLock && held.PID > 0 && held.PID != w.pid
		isOnFile := held.Device == device && held.Inode == own.info.Inode
		if isOnFile && conflict(wanted, held) && (isUnreadable || isOwner) {
			pids = append(pids, held.PID)
		}
	}
	return pids
}
