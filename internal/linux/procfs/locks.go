package procfs

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// LockFamily says by which call a lock was taken, and so who owns it.
type LockFamily string

// A POSIX lock belongs to a process. The others belong to an open file, and so to all who share that.
const (
	FlockLock    LockFamily = "FLOCK"
	POSIXLock    LockFamily = "POSIX"
	OpenFileLock LockFamily = "OFDLCK"
)

// EndOfFile is the last byte of a lock that has no end.
const EndOfFile = math.MaxInt64

// Lock is a lock that is held on a file.
type Lock struct {
	Family    LockFamily
	Exclusive bool
	// PID has taken the lock, and may have ended or passed it on since. It is not positive if it is not known.
	PID int
	// Device is as in [Mount].
	Device string
	Inode  uint64
	// First and Last are the bytes that it covers.
	First, Last int64
}

// Locks lists those of the whole machine, without their waiters.
func Locks() ([]Lock, error) {
	text, err := readFile("/proc/locks")
	var locks []Lock
	for line := range strings.Lines(text) {
		locks = appendLock(locks, line)
	}
	return locks, err
}

// appendLock takes "1: POSIX ADVISORY WRITE 1234 fe:00:5678 0 EOF". A waiter's line has one more field.
func appendLock(locks []Lock, line string) []Lock {
	var lock Lock
	var number, class, access, last string
	var major, minor int
	_, err := fmt.Sscanf(line, "%s %s %s %s %d %x:%x:%d %d %s",
		&number, &lock.Family, &class, &access, &lock.PID, &major, &minor, &lock.Inode, &lock.First, &last)
	if err != nil {
		return locks
	}
	lock.Exclusive = access == "WRITE"
	lock.Device = fmt.Sprintf("%d:%d", major, minor)
	lock.Last, err = strconv.ParseInt(last, 10, 64)
	if err != nil {
		lock.Last = EndOfFile
	}
	return append(locks, lock)
}
