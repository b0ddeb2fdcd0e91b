package procfs

import "errors"

// LivingThread returns a thread through which the process's memory can be
// reached. A main thread that has exited has no memory.
//
// A process whose threads end too fast to be caught still lives. Its main thread stands for it.
func LivingThread(pid int) (int, bool) {
	const attempts = 100
	for range attempts {
		mainThread, err := ReadStat(pid, pid)
		if err != nil {
			return pid, errors.Is(err, ErrStuck)
		}
		if !mainThread.Dead() {
			return pid, true
		}
		living, zombies := FindThread(pid, func(Stat) bool { return true })
		if living != nil {
			return living.ID, true
		}
		if HasOnlyZombies(pid, zombies) {
			return 0, false
		}
	}
	return pid, true
}

// Thread is a thread with its state.
type Thread struct {
	ID   int
	Stat Stat
}

// FindThread gives the first living thread that is wanted. If there is none, it gives the zombies that it has seen.
func FindThread(pid int, wanted func(Stat) bool) (living *Thread, zombies []int) {
	// HasOnlyZombies makes up for a list that is cut short.
	tids, _ := ThreadIDs(pid)
	for _, tid := range tids {
		stat, err := ReadStat(pid, tid)
		switch {
		case err != nil:
			// It has ended since the listing.
		case stat.Dead():
			zombies = append(zombies, tid)
		case wanted(stat):
			return &Thread{ID: tid, Stat: stat}, nil
		}
	}
	return nil, zombies
}

// HasOnlyZombies reports whether the given threads, which were just seen dead, are all that the process has.
//
// Evidence: the kernel counts as many threads, and each of them is still there after the count. A list alone
// would not prove it, because each thread on it may have started another before it ended. Nor would the count,
// because a living thread may have taken the place of a zombie that was reaped.
func HasOnlyZombies(pid int, zombies []int) bool {
	mainThread, err := ReadStat(pid, pid)
	if err != nil || !mainThread.Dead() || mainThread.Threads != len(zombies) {
		return false
	}
	for _, tid := range zombies {
		stat, err := ReadStat(pid, tid)
		if err != nil || !stat.Dead() {
			return false
		}
	}
	return len(zombies) > 0
}
