package remotefs

import (
	"errors"
	"os"
	"syscall"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Open opens a regular file. If that has a server, each use of it has a time limit.
func Open(path string) (target.File, error) {
	mount := mountOf(path)
	if mount == nil {
		return linuxabi.OpenRegular(path)
	}
	opened, err := CallOn(mount, func() (*os.File, error) { return openUnpolled(path) })
	if err != nil {
		return nil, err
	}
	return &file{opened: opened, mount: mount}, nil
}

// openUnpolled avoids os.Open, whose poller would ask a FUSE server in a way that can stop all goroutines.
func openUnpolled(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

type file struct {
	opened *os.File
	mount  *Mount
}

// Name is the path by which the file was opened.
func (f *file) Name() string { return f.opened.Name() }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	size := len(p)
	content, err := CallOn(f.mount, func() ([]byte, error) {
		own := make([]byte, size)
		n, err := f.opened.ReadAt(own, offset)
		return own[:n], err
	})
	return copy(p, content), err
}

// Close gives no error, since nothing was written.
func (f *file) Close() error {
	_, _ = CallOn(f.mount, func() (struct{}, error) { return struct{}{}, f.opened.Close() })
	return nil
}
