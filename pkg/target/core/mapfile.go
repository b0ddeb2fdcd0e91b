package core

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/rankscope/rankscope/internal/base/unpack"
)

// mapFile maps a core into memory, and first unpacks it if it is compressed.
func mapFile(path string) ([]byte, error) {
	// This comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w: it is not a regular file", path, ErrNotCore)
	}
	if info.Size() == 0 {
		return nil, fmt.Errorf("%s: %w: it is empty. %s", path, ErrNotCore, checkLimits)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := mapContent(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func mapContent(file *os.File, size int64) ([]byte, error) {
	content, err := unpack.NewReader(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	if content.Format != "" {
		return mapUnpacked(content)
	}
	return mapWhole(file, size)
}

func mapWhole(file *os.File, size int64) ([]byte, error) {
	data, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("its %s cannot be mapped (%w). Check `ulimit -v`", sizeText(uint64(size)), err)
	}
	return data, nil
}

// memoryFault is the value of a panic that [debug.SetPanicOnFault] allows.
type memoryFault interface {
	Addr() uintptr
}

// guardFault turns the fault on a mapped file that has shrunk, or whose server
// has gone, into an error.
func guardFault(read func() error) (err error) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if _, isFault := cause.(memoryFault); !isFault {
			panic(cause)
		}
		err = errors.New("the core file changed or became unreadable while it was open")
	}()
	return read()
}
