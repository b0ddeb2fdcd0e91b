package resolve

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Store is a folder of layout files, one for each build.
type Store string

// UserStore is the store under $XDG_DATA_HOME or ~/.local/share. It is empty
// for a user without a home.
func UserStore() Store {
	data := os.Getenv("XDG_DATA_HOME")
	if data == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		data = filepath.Join(home, ".local", "share")
	}
	return Store(filepath.Join(data, "rankscope", "layouts"))
}

func (s Store) path(runtime, identity string) string {
	return filepath.Join(string(s), filepath.Base(runtime+"-"+identity+".json"))
}

// Save keeps a table under its library's identity, and returns the file's path.
func (s Store) Save(table layout.Table) (string, error) {
	if s == "" {
		return "", errors.New("there is no home folder to keep the layout in. Name a file with -o")
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return "", err
	}
	path := s.path(table.Runtime, table.Identity)
	return path, atomicfile.Write(path, func(w io.Writer) error { return layout.Write(w, []layout.Table{table}) })
}

// isMissing reports whether nothing has ever been stored.
func (s Store) isMissing() bool {
	_, err := remotefs.Call(string(s), func() (fs.FileInfo, error) { return os.Stat(string(s)) })
	return errors.Is(err, fs.ErrNotExist)
}

// find gives the zero table if nothing is stored for the build.
func (s Store) find(runtime, identity string) (layout.Table, error) {
	if s == "" {
		return layout.Table{}, nil
	}
	path := s.path(runtime, identity)
	tables, err := remotefs.Call(path, func() ([]layout.Table, error) { return ReadFile(path) })
	// The home folder may be what the job hangs on. The other sources still serve.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, remotefs.ErrNoAnswer) {
		return layout.Table{}, nil
	}
	if err != nil {
		return layout.Table{}, err
	}
	return tables[0], nil
}

// ReadFile loads the layout file at path.
func ReadFile(path string) ([]layout.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	tables, err := layout.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tables, nil
}
