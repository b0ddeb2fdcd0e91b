package procfs

import "strings"

// Paging says how much a process has had to fetch, and how much of it is swapped out now.
type Paging struct {
	MajorFaults, SwappedBytes uint64
}

// ReadPaging gives zero for a process that has ended.
func ReadPaging(pid int) Paging {
	paging, _ := withLimit(Path(pid, "stat"), func() (Paging, error) {
		text, _ := ReadWithoutLimit(Path(pid, "stat"))
		stat, _ := parseStat(text)
		status, _ := ReadWithoutLimit(Path(pid, "status"))
		kibibytes := strings.TrimSuffix(valueIn(status, "VmSwap"), " kB")
		return Paging{
			MajorFaults:  stat.MajorFaults,
			SwappedBytes: parseDecimal(kibibytes) << 10,
		}, nil
	})
	return paging
}

// AllowedCores gives those on which a thread may run, as in "0-3,8". It is empty if the thread has ended.
func AllowedCores(pid, tid int) string {
	// This file waits for none of the locks that a thread can hold while it sleeps.
	status, _ := ReadWithoutLimit(taskPath(pid, tid, "status"))
	return valueIn(status, "Cpus_allowed_list")
}
