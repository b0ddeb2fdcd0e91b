package procfs

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

// buffers hold a file while it is read. Fresh memory for each would cost a page fault for every 4 KiB.
var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, usualMapsSize)) }}

const usualMapsSize = 64 << 10

func readFile(path string) (string, error) {
	text, err := withLimit(resourceOf(path), func() (string, error) { return ReadWithoutLimit(path) })
	if errors.Is(err, ErrStuck) {
		err = &os.PathError{Op: "read", Path: path, Err: err}
	}
	return text, err
}

// ReadWithoutLimit is for a file that waits for no lock of a process.
// It skips the stat and poller calls of os.ReadFile, which cost more than these small files do.
func ReadWithoutLimit(path string) (string, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()

	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	data := (*buffer)[:0]
	for {
		n, err := syscall.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return "", &os.PathError{Op: "read", Path: path, Err: err}
		}
		if n == 0 {
			return string(data), nil
		}
		data = data[:len(data)+n]
		if len(data) == cap(data) {
			data = slices.Grow(data, len(data))
			*buffer = data
		}
	}
}

// numberedEntries lists the numbers among a folder's names, in order. After an error it gives those read so far.
func numberedEntries(folder string) ([]int, error) {
	return numberedEntriesWith(readNamesWithLimit, folder)
}

type folderReader func(folder string) ([]string, error)

func numberedEntriesWith(list folderReader, folder string) ([]int, error) {
	names, err := list(folder)
	var numbers []int
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func readNamesWithLimit(folder string) ([]string, error) {
	return withLimit(folder, func() ([]string, error) { return readNames(folder) })
}

func readNames(folder string) ([]string, error) {
	fd, err := syscall.Open(folder, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: folder, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()

	const all = -1
	var names []string
	entries := make([]byte, 2048)
	for {
		n, err := syscall.ReadDirent(fd, entries)
		if err != nil || n == 0 {
			return names, err
		}
		_, _, names = syscall.ParseDirent(entries[:n], all, names)
	}
}
