package procfs

import "strings"

// Entry is what a scan of the node reads of a process. Each error belongs to the field before it.
type Entry struct {
	PID            int
	Stat           Stat
	StatErr        error
	Environment    []string
	EnvironmentErr error
}

// Scan reads some processes. Of their variables it keeps those whose names are wanted.
func Scan(pids []int, isWanted func(name string) bool) []Entry {
	return forEach(pids, func(read fileReader, pid int) Entry {
		entry := Entry{PID: pid}
		entry.Stat, entry.StatErr = readStatWith(read, pid, pid)
		if entry.StatErr != nil {
			return entry
		}
		var text string
		text, entry.EnvironmentErr = read(Path(pid, "environ"))
		for variable := range strings.SplitSeq(text, "\x00") {
			if name, _, _ := strings.Cut(variable, "="); isWanted(name) {
				entry.Environment = append(entry.Environment, strings.Clone(variable))
			}
		}
		return entry
	})
}

// MappedNames gives, for each process, the wanted ones among the base names of the files that it has mapped.
func MappedNames(pids []int, isWanted func(name string) bool) [][]string {
	return forEach(pids, func(read fileReader, pid int) []string {
		maps, err := read(Path(pid, "maps"))
		// Once the main thread has exited, only another thread shows them.
		if err == nil && maps == "" {
			thread, _ := LivingThread(pid)
			maps, _ = read(Path(thread, "maps"))
		}
		var names []string
		for line := range strings.SplitSeq(maps, "\n") {
			if name := line[strings.LastIndexByte(line, '/')+1:]; isWanted(name) {
				names = append(names, strings.Clone(name))
			}
		}
		return names
	})
}

type fileReader func(path string) (string, error)

// forEach reads many processes under one time limit, which costs far less than one for each file.
// Only if that runs out does each file get its own.
func forEach[T any](pids []int, readOne func(fileReader, int) T) []T {
	readAll := func(read fileReader) []T {
		results := make([]T, len(pids))
		for i, pid := range pids {
			results[i] = readOne(read, pid)
		}
		return results
	}
	results, err := withLimit("scan", func() ([]T, error) { return readAll(ReadWithoutLimit), nil })
	if err != nil {
		return readAll(readFile)
	}
	return results
}
