package procfs

import (
	"strconv"
	"strings"
	"time"
)

// BytesMoved grows as a thread reads and writes, also through a mapped file. It misses send and recv.
func BytesMoved(pid, tid int) uint64 { return bytesIn(taskPath(pid, tid, "io")) }

func bytesIn(path string) uint64 {
	text, _ := readFile(path)
	return sumOfCounters(text, "rchar", "wchar", "read_bytes", "write_bytes")
}

// sumOfCounters adds up lines of the form "name: number".
func sumOfCounters(text string, names ...string) uint64 {
	var sum uint64
	for _, name := range names {
		sum += parseDecimal(valueIn(text, name))
	}
	return sum
}

// valueIn gives what follows the colon on the line that has a name, or "".
func valueIn(text, name string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// parseDecimal gives 0 for what is no number.
func parseDecimal(digits string) uint64 {
	number, _ := strconv.ParseUint(digits, 10, 64)
	return number
}

// Usage is what a process has used, with the children that it has reaped.
type Usage struct {
	// OwnTime and ReapedTime have the resolution of a clock tick.
	OwnTime, ReapedTime time.Duration
	Bytes               uint64
	// ReapedFaults counts page faults. Even the briefest child adds some.
	ReapedFaults uint64
}

// ReadUsage gives zero for a process that has ended.
func ReadUsage(pid int) Usage {
	const reapedFaultsField, reapedUserTicksField, reapedSystemTicksField = 8, 13, 14
	text, _ := readFile(Path(pid, "stat"))
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= reapedSystemTicksField {
		return Usage{}
	}
	timeIn := func(field int) time.Duration {
		ticks, _ := strconv.ParseInt(fields[field], 10, 64)
		return time.Duration(ticks) * clockTick
	}
	faults, _ := strconv.ParseUint(fields[reapedFaultsField], 10, 64)
	return Usage{
		ReapedFaults: faults,
		OwnTime:      timeIn(userTicksField) + timeIn(systemTicksField),
		ReapedTime:   timeIn(reapedUserTicksField) + timeIn(reapedSystemTicksField),
		Bytes:        bytesIn(Path(pid, "io")),
	}
}

// Offspring lists the descendants of a process. It leaves out those that skip names, with their own.
func Offspring(pid int, skip func(pid int) bool) []int {
	// Pids that are reused meanwhile could form a loop.
	seen := map[int]bool{pid: true}
	found := []int{pid}
	for next := 0; next < len(found); next++ {
		for _, child := range childrenOfAllThreads(found[next]) {
			if !seen[child] && !skip(child) {
				seen[child] = true
				found = append(found, child)
			}
		}
	}
	return found[1:]
}

func childrenOfAllThreads(pid int) []int {
	var children []int
	tids, _ := ThreadIDs(pid)
	for _, tid := range tids {
		ofThread, _ := ChildrenOfThread(pid, tid)
		children = append(children, ofThread...)
	}
	return children
}
