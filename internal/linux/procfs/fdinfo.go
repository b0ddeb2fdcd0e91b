package procfs

import (
	"strconv"
	"strings"
)

// DescriptorInfo is what the kernel says of a descriptor without asking its file system.
type DescriptorInfo struct {
	Position int64
	Reads    bool
	Writes   bool
	MountID  int
	// Inode is 0 before Linux 5.14.
	Inode uint64
	// Locks are those that are held through the descriptor.
	Locks []Lock
	// Watched are the descriptors of an epoll set.
	Watched []Watched
	// PID is the process of a pidfd.
	PID int
	// Terminal is the number in /dev/pts of a pseudo-terminal's master, or empty.
	Terminal string
}

// Watched is a descriptor in an epoll set, with the events that it is watched for.
type Watched struct {
	Descriptor int
	Events     uint32
	Inode      uint64
}

// ReadDescriptorInfo reads a descriptor's fdinfo.
func ReadDescriptorInfo(pid, descriptor int) (DescriptorInfo, error) {
	text, err := readFile(Path(pid, "fdinfo/"+strconv.Itoa(descriptor)))
	return parseDescriptorInfo(text), err
}

func parseDescriptorInfo(text string) DescriptorInfo {
	var info DescriptorInfo
	var numbers numberParser
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		switch key {
		case "pos":
			info.Position = int64(numbers.decimal(value))
		case "flags":
			info.setAccess(numbers.parse(value, 8))
		case "mnt_id":
			info.MountID = int(numbers.decimal(value))
		case "ino":
			info.Inode = numbers.decimal(value)
		case "Pid":
			info.PID = int(numbers.decimal(value))
		case "tty-index":
			info.Terminal = value
		case "lock":
			info.Locks = appendLock(info.Locks, value)
		case "tfd":
			info.Watched = append(info.Watched, parseWatched(value))
		}
	}
	return info
}

func (info *DescriptorInfo) setAccess(flags uint64) {
	const (
		accessMode = 3
		readOnly   = 0
		writeOnly  = 1
		pathOnly   = 0o10000000
	)
	isOpen := flags&pathOnly == 0
	info.Reads = isOpen && flags&accessMode != writeOnly
	info.Writes = isOpen && flags&accessMode != readOnly
}

// parseWatched takes "5 events: 19 data: 5 pos:0 ino:61af sdev:7".
func parseWatched(text string) Watched {
	var numbers numberParser
	var watched Watched
	fields := strings.Fields(strings.ReplaceAll("tfd:"+text, ":", " "))
	for ; len(fields) >= 2; fields = fields[2:] {
		switch fields[0] {
		case "tfd":
			watched.Descriptor = int(numbers.decimal(fields[1]))
		case "events":
			watched.Events = uint32(numbers.hex(fields[1]))
		case "ino":
			watched.Inode = numbers.hex(fields[1])
		}
	}
	return watched
}
