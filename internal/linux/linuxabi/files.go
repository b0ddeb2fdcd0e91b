package linuxabi

import (
	"errors"
	"os"
	"syscall"

	"github.com/rankscope/rankscope/pkg/target"
)

// OpenRegular opens a path that a target named. It refuses devices and pipes,
// where opening could block or have an effect.
func OpenRegular(path string) (target.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return file, nil
}
