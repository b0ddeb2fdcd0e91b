// Package atomicfile writes files whole or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Write fills a temporary file, private to the user, and renames it to path. A
// device or a pipe, such as /dev/stdout, is written in place.
func Write(path string, fill func(io.Writer) error) error {
	if err := write(path, fill); err != nil {
		// The temporary name would only confuse.
		if inner, ok := errors.AsType[*os.PathError](err); ok {
			err = inner.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func write(path string, fill func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(file), file.Close())
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = fill(buffered); err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
