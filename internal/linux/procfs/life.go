package procfs

// LivingThread returns a thread through which the process's memory can be
// reached. A main thread that has exited has no memory.
//
// A process whose threads end too fast to be caught still lives. Its main thread stands for it.
func LivingThread(pid int) (int, bool) {
	const attempts = 100
	for range attempts {
		mainThread, err := ReadStat(pid, pid)
		if err != nil {
			return pid, false
		}
		if !mainThread.Dead() {
			return pid, true
		}
		living, zombies := splitByLife(pid)
		if len(living) > 0 {
			return living[0], true
		}
		if HasOnlyZombies(pid, zombies) {
			return 0, false
		}
	}
	return pid, true
}

// splitByLife leaves out the threads that vanish while it reads.
func splitByLife(pid int) (living, zombies []int) {
	tids, _ := ThreadIDs(pid)
	for _, tid := range tids {
		stat, err := ReadStat(pid, tid)
		if err != nil {
			continue
		}
		if stat.Dead() {
			zombies = append(zombies, tid)
		} else {
			living = append(living, tid)
		}
	}
	return living, zombies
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
