package procfs

// This file tells what has woken a thread, and what could.

import (
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

// CaughtSignals gives those for which a thread's process has a handler.
func CaughtSignals(tid int) (linuxabi.SignalSet, bool) {
	mask, err := strconv.ParseUint(statusValue(tid, "SigCgt"), 16, 64)
	return linuxabi.SignalSet(mask), err == nil
}

// Sleeps counts how often a thread has given up the processor of its own accord, or been stopped.
func Sleeps(tid int) (uint64, bool) {
	count, err := strconv.ParseUint(statusValue(tid, "voluntary_ctxt_switches"), 10, 64)
	return count, err == nil
}

// PrivateBytes is the anonymous memory that a thread's process has written, or 0 if that cannot be read.
func PrivateBytes(tid int) int64 {
	kilobytes, _ := strconv.ParseInt(strings.TrimSuffix(statusValue(tid, "RssAnon"), " kB"), 10, 64)
	return kilobytes << 10
}

// statusValue gives "" for a file or a line that is not there.
func statusValue(tid int, key string) string {
	text, _ := readFile(taskPath(tid, tid, "status"))
	_, rest, _ := strings.Cut(text, "\n"+key+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// HasTimers reports whether a thread's process has a timer from timer_create. Those of alarm and setitimer do not show.
func HasTimers(tid int) bool {
	text, _ := readFile(Path(tid, "timers"))
	return text != ""
}

// TimerSignals gives those that the timers from timer_create send to a thread's process.
func TimerSignals(tid int) linuxabi.SignalSet {
	text, _ := readFile(Path(tid, "timers"))
	var signals linuxabi.SignalSet
	for line := range strings.Lines(text) {
		number, _, _ := strings.Cut(strings.TrimPrefix(line, "signal: "), "/")
		signal, err := strconv.Atoi(number)
		if err == nil && signal > 0 {
			signals |= 1 << (signal - 1)
		}
	}
	return signals
}

// HasChildren reports whether a process has any, dead or alive.
func HasChildren(pid int) bool { return len(childrenOfAllThreads(pid)) > 0 }

// Sharing says which memory of a process others may have too.
type Sharing struct{ maps string }

// ReadSharing takes the id of any living thread. After an error, all memory counts as shared.
func ReadSharing(tid int) Sharing {
	maps, _ := readFile(Path(tid, "maps"))
	return Sharing{maps: maps}
}

// IsPrivate reports whether an address is in a mapping of which no other process sees the changes.
func (s Sharing) IsPrivate(address target.Address) bool {
	for line := range strings.Lines(s.maps) {
		addresses, rest, _ := strings.Cut(line, " ")
		start, end, _ := strings.Cut(addresses, "-")
		if parseHex(start) <= uint64(address) && uint64(address) < parseHex(end) {
			// A futex in a mapping that cannot be written belongs to the file.
			return strings.HasPrefix(rest, "rw-p") || strings.HasPrefix(rest, "rwxp")
		}
	}
	return false
}
