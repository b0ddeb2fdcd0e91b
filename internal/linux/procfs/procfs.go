// Package procfs reads the few files of Linux's /proc that rankscope needs.
package procfs

import (
	"strconv"
	"strings"
)

// Path names a file in a process's folder.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func taskPath(pid, tid int, name string) string {
	return Path(pid, "task/"+strconv.Itoa(tid)+"/"+name)
}

// PIDs lists every visible process.
func PIDs() ([]int, error) { return numberedEntries("/proc") }

// ThreadIDs lists a process's threads.
func ThreadIDs(pid int) ([]int, error) { return numberedEntries(Path(pid, "task")) }

// Strings reads a file of NUL-ended strings, such as cmdline or environ.
func Strings(pid int, name string) ([]string, error) { return readStringsWith(readFile, pid, name) }

func readStringsWith(read fileReader, pid int, name string) ([]string, error) {
	text, err := read(Path(pid, name))
	if len(text) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimRight(text, "\x00"), "\x00"), nil
}
