package procfs

// These ask the kernel directly, for use while a process stands still.

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/pkg/target"
)

// ThreadCount counts a process's threads, zombies among them. It waits for no lock, and gives 0 if it cannot tell.
func ThreadCount(pid int) int {
	var folder unix.Stat_t
	if unix.Stat(Path(pid, "task"), &folder) != nil {
		return 0
	}
	// A folder has a link for each folder in it, and two more.
	return max(int(folder.Nlink)-2, 0)
}

// IsResident reports whether a range of memory can be read without its file. It needs the lock of [WithMemoryLock].
func IsResident(id int, start target.Address, size int) bool {
	const entrySize, presentOrSwapped = 8, 3 << 62
	fd, err := unix.Open(Path(id, "pagemap"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()

	pageSize := int64(os.Getpagesize())
	first := int64(start) / pageSize
	last := (int64(start) + int64(size) - 1) / pageSize
	entries := make([]byte, (last-first+1)*entrySize)
	n, _ := unix.Pread(fd, entries, first*entrySize)
	for at := 0; at < n; at += entrySize {
		if binary.LittleEndian.Uint64(entries[at:])&presentOrSwapped == 0 {
			return false
		}
	}
	return n == len(entries)
}

// RunSameProgram reports whether two processes or threads run the same file. It asks no file server.
func RunSameProgram(a, b int) bool {
	var files [2]unix.Statx_t
	for i, id := range []int{a, b} {
		if unix.Statx(unix.AT_FDCWD, Path(id, "exe"), unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &files[i]) != nil {
			return haveSameProgramPath(a, b)
		}
	}
	sameDevice := files[0].Dev_major == files[1].Dev_major && files[0].Dev_minor == files[1].Dev_minor
	return sameDevice && files[0].Ino == files[1].Ino
}

// haveSameProgramPath serves kernels without statx.
func haveSameProgramPath(a, b int) bool {
	first, _ := os.Readlink(Path(a, "exe"))
	second, err := os.Readlink(Path(b, "exe"))
	return err == nil && first == second
}
