package procfs

import (
	"fmt"
)

// Transferred counts the bytes that a thread has read and written, but for those of send and recv. It gives 0 on a
// kernel that does not count them.
func Transferred(pid, tid int) uint64 {
	text, _ := readFile(taskPath(pid, tid, "io"))
	var read, written uint64
	_, _ = fmt.Sscanf(text, "rchar: %d\nwchar: %d", &read, &written)
	return read + written
}
