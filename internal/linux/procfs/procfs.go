// Package procfs reads the few files of Linux's /proc that rankscope needs.
package procfs

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Path names a file in a process's folder.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func taskPath(pid, tid int, name string) string {
	return Path(pid, "task/"+strconv.Itoa(tid)+"/"+name)
}

// read skips the stat and poller calls of os.ReadFile, which cost more than
// these small files do.
func read(path string) ([]byte, error) { return readInto(make([]byte, 0, 512), path) }

func readInto(data []byte, path string) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()
	for {
		n, err := syscall.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return nil, &os.PathError{Op: "read", Path: path, Err: err}
		}
		if n == 0 {
			return data, nil
		}
		if data = data[:len(data)+n]; len(data) == cap(data) {
			data = slices.Grow(data, max(len(data), 16<<10))
		}
	}
}

func numberedEntries(dir string) ([]int, error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: dir, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()
	var names []string
	for entries, n := make([]byte, 2048), 1; n > 0 && err == nil; {
		n, err = syscall.ReadDirent(fd, entries)
		_, _, names = syscall.ParseDirent(entries[:max(n, 0)], -1, names)
	}
	var numbers []int
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// PIDs lists every visible process.
func PIDs() ([]int, error) { return numberedEntries("/proc") }

// ThreadIDs lists a process's threads.
func ThreadIDs(pid int) ([]int, error) { return numberedEntries(Path(pid, "task")) }

// Stat is part of a thread's stat file.
type Stat struct {
	Name   string
	State  byte
	Parent int
	// CPUTime has the resolution of a clock tick.
	CPUTime time.Duration
	// StartTicks tells a process from a later one with the same id.
	StartTicks uint64
}

// Dead reports whether the thread has exited and only waits to be reaped.
func (s Stat) Dead() bool { return s.State == 'Z' || s.State == 'X' }

// ReadStat reads the state of one thread. The main thread's id is the pid.
func ReadStat(pid, tid int) (Stat, error) {
	data, err := read(taskPath(pid, tid, "stat"))
	if err != nil {
		return Stat{}, err
	}
	// The name may hold spaces and parentheses.
	open, closing := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	fields := strings.Fields(string(data[closing+1:]))
	const parent, userTicks, systemTicks, startTicks = 1, 11, 12, 19
	if open < 0 || closing < open || len(fields) <= startTicks {
		return Stat{}, fmt.Errorf("%s: unknown format", taskPath(pid, tid, "stat"))
	}
	number := func(field int) uint64 {
		value, _ := strconv.ParseUint(fields[field], 10, 64)
		return value
	}
	const tick = 10 * time.Millisecond
	return Stat{
		Name: string(data[open+1 : closing]), State: fields[0][0], Parent: int(number(parent)),
		CPUTime: time.Duration(number(userTicks)+number(systemTicks)) * tick, StartTicks: number(startTicks),
	}, nil
}

// RunTime is a thread's exact time on a processor. Kernels without scheduler
// statistics give false.
func RunTime(pid, tid int) (time.Duration, bool) {
	data, err := read(taskPath(pid, tid, "schedstat"))
	first, _, _ := bytes.Cut(data, []byte(" "))
	nanoseconds, _ := strconv.ParseInt(string(first), 10, 64)
	return time.Duration(nanoseconds), err == nil && nanoseconds > 0
}

// Status is part of a thread's status file.
type Status struct {
	// Process is the id of the process that the thread belongs to.
	Process int
	Tracer  int
	User    int
}

// ReadStatus reads the status of a process or thread.
func ReadStatus(id int) (Status, error) {
	data, err := read(Path(id, "status"))
	var status Status
	for line := range strings.Lines(string(data)) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		number, _ := strconv.Atoi(fields[1])
		switch fields[0] {
		case "Tgid:":
			status.Process = number
		case "TracerPid:":
			status.Tracer = number
		case "Uid:":
			status.User = number
		}
	}
	return status, err
}

// LivingThread returns a thread through which the process's memory can be
// reached. A main thread that has exited has none.
func LivingThread(pid int) (int, bool) {
	if stat, err := ReadStat(pid, pid); err != nil || !stat.Dead() {
		return pid, err == nil
	}
	tids, _ := ThreadIDs(pid)
	for _, tid := range tids {
		if stat, err := ReadStat(pid, tid); err == nil && !stat.Dead() {
			return tid, true
		}
	}
	return 0, false
}

// Strings reads a file of NUL-ended strings, such as cmdline or environ.
func Strings(pid int, name string) ([]string, error) {
	data, err := read(Path(pid, name))
	if len(data) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00"), nil
}
