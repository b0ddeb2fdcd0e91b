package procfs

// Entry is what a scan of the node reads of a process. Each error belongs to the field before it.
type Entry struct {
	PID            int
	Stat           Stat
	StatErr        error
	Environment    []string
	EnvironmentErr error
}

// Scan reads some processes under one time limit, which costs far less than one for each file.
// Only if that runs out does each get its own.
func Scan(pids []int) []Entry {
	entries, err := withLimit("scan", func() ([]Entry, error) { return scanWith(readWithoutLimit, pids), nil })
	if err != nil {
		return scanWith(readFile, pids)
	}
	return entries
}

type fileReader func(path string) (string, error)

func scanWith(read fileReader, pids []int) []Entry {
	entries := make([]Entry, len(pids))
	for i, pid := range pids {
		entry := &entries[i]
		entry.PID = pid
		entry.Stat, entry.StatErr = readStatWith(read, pid, pid)
		if entry.StatErr == nil {
			entry.Environment, entry.EnvironmentErr = readStringsWith(read, pid, "environ")
		}
	}
	return entries
}
