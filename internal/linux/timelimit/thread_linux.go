package timelimit

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func threadID() int { return unix.Gettid() }

// describeSleep gives a text that stays the same for as long as a thread of this process sleeps in one system call.
// It is empty for a thread that runs, or waits for Go's scheduler.
func describeSleep(thread int) string {
	if thread == 0 {
		return ""
	}
	folder := "/proc/self/task/" + strconv.Itoa(thread)
	call, _ := os.ReadFile(folder + "/syscall")
	if strings.HasPrefix(string(call), "running") || strings.HasPrefix(string(call), strconv.Itoa(unix.SYS_FUTEX)+" ") {
		return ""
	}
	runs, _ := os.ReadFile(folder + "/schedstat")
	return "asleep " + string(call) + string(runs)
}
