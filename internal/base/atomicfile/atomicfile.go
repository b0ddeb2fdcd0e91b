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
	// givenPath is the one that errors show.
	givenPath string
	// pendingPath is where Publish moves the temporary file. It is empty once the file has its name.
	pendingPath string
}

// Create starts a file, which must be closed.
func Create(path string) (*File, error) {
	f := &File{givenPath: path}
	var err error
	if isSpecial(path) {
		f.File, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		f.pendingPath = followLinks(path)
		f.File, err = os.CreateTemp(filepath.Dir(f.pendingPath), ".rankscope-*")
	}
	return f, f.Explain(err)
}

// isSpecial reports whether a path exists and is no regular file.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// followLinks lets a symbolic link stay, while the file that it names is replaced.
func followLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return resolved
}

// Explain gives an error of this file its real name, since the temporary one would only confuse.
func (f *File) Explain(err error) error {
	pathErr, hasPath := errors.AsType[*os.PathError](err)
	neverOpened := f.File == nil
	if hasPath && (neverOpened || pathErr.Path == f.Name()) {
		return f.cannotWrite(pathErr.Err)
	}
	if renameErr, fromRename := errors.AsType[*os.LinkError](err); fromRename {
		return f.cannotWrite(renameErr.Err)
	}
	return err
}

func (f *File) cannotWrite(cause error) error {
	return fmt.Errorf("cannot write %s: %w", f.givenPath, cause)
}

// Publish replaces any file of that name. More may be written afterwards.
func (f *File) Publish() error {
	if f.pendingPath == "" {
		return nil
	}
	if err := f.Sync(); err != nil {
		return f.Explain(err)
	}
	if err := os.Rename(f.Name(), f.pendingPath); err != nil {
		return f.Explain(err)
	}
	f.pendingPath = ""
	return nil
}

// Close removes a file that has not been published.
func (f *File) Close() error {
	if f.pendingPath != "" {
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
	err = file.fillAndPublish(fill)
	return errors.Join(err, file.Close())
}

func (f *File) fillAndPublish(fill func(io.Writer) error) error {
	buffered := bufio.NewWriter(f)
	if err := fill(buffered); err != nil {
		return f.Explain(err)
	}
	if err := buffered.Flush(); err != nil {
		return f.Explain(err)
	}
	return f.Publish()
}
