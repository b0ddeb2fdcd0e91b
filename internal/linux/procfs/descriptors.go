package procfs

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Descriptor is one of a process's open files.
type Descriptor struct {
	Number int
	// Target is a path, or is like "socket:[4182]".
	Target string
}

// SocketInode gives false for a file that is no socket.
func (d Descriptor) SocketInode() (uint64, bool) {
	text, isSocket := strings.CutPrefix(d.Target, "socket:[")
	if !isSocket {
		return 0, false
	}
	inode, err := strconv.ParseUint(strings.TrimSuffix(text, "]"), 10, 64)
	return inode, err == nil
}

// Descriptors lists a process's open files, but for those that it closes meanwhile.
func Descriptors(pid int) ([]Descriptor, error) {
	// One time limit for all the links costs less than one for each.
	return withLimit(Path(pid, "fd/"), func() ([]Descriptor, error) { return readDescriptors(pid) })
}

func readDescriptors(pid int) ([]Descriptor, error) {
	numbers, err := numberedEntries(Path(pid, "fd"))
	if err != nil {
		return nil, err
	}
	descriptors := make([]Descriptor, 0, len(numbers))
	for _, number := range numbers {
		target, err := os.Readlink(Path(pid, "fd/"+strconv.Itoa(number)))
		if os.IsNotExist(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		descriptors = append(descriptors, Descriptor{Number: number, Target: target})
	}
	return descriptors, nil
}

// IsBlocking reports whether a descriptor is known to lack O_NONBLOCK.
func IsBlocking(pid, descriptor int) bool {
	text, _ := readFile(Path(pid, "fdinfo/"+strconv.Itoa(descriptor)))
	_, rest, _ := strings.Cut(text, "flags:")
	octal, _, _ := strings.Cut(rest, "\n")
	flags, err := strconv.ParseUint(strings.TrimSpace(octal), 8, 64)
	return err == nil && flags&syscall.O_NONBLOCK == 0
}
