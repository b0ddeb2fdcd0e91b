package discover

import (
	"os"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// A /proc that is mounted with hidepid leaves out the processes of other users, and those that are not dumpable.

func (procFS) mayHideChildOf(pid int) bool {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err == nil && !hidesProcesses(string(mounts)) {
		return false
	}
	children, err := childrenOf(pid)
	if err != nil {
		return true
	}
	for _, child := range children {
		if _, err := procfs.ReadStat(child, child); err != nil {
			return true
		}
	}
	return false
}

// hidesProcesses goes by the last mount on /proc, which covers the others.
func hidesProcesses(mounts string) bool {
	hides := false
	for line := range strings.Lines(mounts) {
		if strings.Contains(line, " /proc proc ") {
			hides = strings.Contains(line, "hidepid=")
		}
	}
	return hides
}

// childrenOf lists hidden children too. It fails on a kernel without CONFIG_PROC_CHILDREN.
func childrenOf(pid int) ([]int, error) {
	threads, err := procfs.ThreadIDs(pid)
	if err != nil {
		return nil, err
	}
	var children []int
	for _, thread := range threads {
		list, err := os.ReadFile(procfs.Path(pid, "task/"+strconv.Itoa(thread)+"/children"))
		if err != nil {
			return nil, err
		}
		for _, word := range strings.Fields(string(list)) {
			child, _ := strconv.Atoi(word)
			children = append(children, child)
		}
	}
	return children, nil
}
