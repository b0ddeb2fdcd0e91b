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

// File is output, private to the user, that takes its name only when it is published. A
// device or a pipe, such as /dev/stdout, is written in place.
type File struct {
	*os.File
	// path is empty once the file has its name.
	path, shown string
}

// Create starts a file, which must be closed.
func Create(path string) (*File, error) {
	f := &File{shown: path}
	var err error
	if info, statErr := os.Stat(path); statErr == nil && !info.Mode().IsRegular() {
		f.File, err = os.OpenFile(path, os.O_WRONLY, 0)
		return f, f.Explain(err)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	f.path = path
	f.File, err = os.CreateTemp(filepath.Dir(path), ".rankscope-*")
	return f, f.Explain(err)
}

// Explain gives an error of this file its real name, since the temporary one would only confuse.
func (f *File) Explain(err error) error {
	if inner, ok := errors.AsType[*os.PathError](err); ok && (f.File == nil || inner.Path == f.Name()) {
		return fmt.Errorf("cannot write %s: %w", f.shown, inner.Err)
	} else if inner, ok := errors.AsType[*os.LinkError](err); ok {
		return fmt.Errorf("cannot write %s: %w", f.shown, inner.Err)
	}
	return err
}

// Publish replaces any file of that name. More may be written afterwards.
func (f *File) Publish() error {
	if f.path == "" {
		return nil
	}
	err := f.Sync()
	if err == nil {
		err = os.Rename(f.Name(), f.path)
	}
	if err == nil {
		f.path = ""
	}
	return f.Explain(err)
}

// Close removes a file that has not been published.
func (f *File) Close() error {
	if f.path != "" {
		_ = os.Remove(f.Name())
	}
	return f.Explain(f.File.Close())
}

// Write fills a file, and publishes it if all went well.
func Write(path string, fill func(io.Writer) error) error {
	file, err := Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = fill(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = file.Explain(err); err == nil {
		err = file.Publish()
	}
	return errors.Join(err, file.Close())
}
