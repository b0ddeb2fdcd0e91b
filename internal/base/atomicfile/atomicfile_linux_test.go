package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fillWith(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// expectFiles holds a folder against the names and contents of all its files.
func expectFiles(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	got := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		must(t, err)
		got[entry.Name()] = string(content)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func TestAWriteReplacesTheFileWithAPrivateOne(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "out")
	must(t, os.WriteFile(path, []byte("old"), 0o644))
	must(t, Write(path, fillWith("new")))

	expectFiles(t, folder, map[string]string{"out": "new"})
	info, err := os.Stat(path)
	must(t, err)
	if mode := info.Mode().Perm(); mode != 0o600 {
		t.Errorf("the mode is %o, want 600", mode)
	}
}

func TestAFailedWriteLeavesOnlyTheOldFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "out")
	must(t, os.WriteFile(path, []byte("old"), 0o600))

	failure := errors.New("no more data")
	err := Write(path, func(io.Writer) error { return failure })
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want the error of the filler", err)
	}
	expectFiles(t, folder, map[string]string{"out": "old"})
}

func TestAPublishedFileCanGrow(t *testing.T) {
	folder := t.TempDir()
	file, err := Create(filepath.Join(folder, "out"))
	must(t, err)
	must(t, fillWith("first ")(file))
	must(t, file.Publish())
	must(t, fillWith("second")(file))
	must(t, file.Close())
	expectFiles(t, folder, map[string]string{"out": "first second"})
}

func TestASymbolicLinkIsWrittenThrough(t *testing.T) {
	folder := t.TempDir()
	link := filepath.Join(folder, "link")
	must(t, os.WriteFile(filepath.Join(folder, "target"), []byte("old"), 0o600))
	must(t, os.Symlink("target", link))
	must(t, Write(link, fillWith("new")))
	expectFiles(t, folder, map[string]string{"link": "new", "target": "new"})
}

func TestAPipeIsWrittenInPlace(t *testing.T) {
	readEnd, writeEnd, err := os.Pipe()
	must(t, err)
	defer func() { _ = readEnd.Close() }()
	must(t, Write(fmt.Sprintf("/proc/self/fd/%d", writeEnd.Fd()), fillWith("text")))
	must(t, writeEnd.Close())

	got, err := io.ReadAll(readEnd)
	must(t, err)
	if string(got) != "text" {
		t.Errorf("the pipe gave %q", got)
	}
}

func TestAnErrorNamesTheGivenPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "out")
	err := Write(path, fillWith(""))
	want := "cannot write " + path + ": no such file or directory"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
