package procfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

// mapInParts maps a new file three times, with other offsets and rights.
func mapInParts(t *testing.T, path string) {
	page := os.Getpagesize()
	if err := os.WriteFile(path, make([]byte, 3*page), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for i, rights := range []int{unix.PROT_READ, unix.PROT_READ | unix.PROT_WRITE, unix.PROT_NONE} {
		memory, err := unix.Mmap(int(file.Fd()), int64(i*page), page, rights, unix.MAP_PRIVATE)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Munmap(memory) })
	}
}

func TestTheKernelsAnswersOnMappingsAreThoseOfItsText(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"plain", "with a space", "deleted"} {
		mapInParts(t, filepath.Join(dir, name))
	}
	if err := os.Remove(filepath.Join(dir, "deleted")); err != nil {
		t.Fatal(err)
	}
	auxv, err := ReadWithoutLimit(Path(os.Getpid(), "auxv"))
	if err != nil {
		t.Fatal(err)
	}
	answers, err := queryMappings(os.Getpid(), linuxabi.ParseAuxv([]byte(auxv)).VDSO)
	if errors.Is(err, unix.ENOTTY) {
		t.Skip("the kernel is older than 6.11")
	}
	text, textErr := ReadWithoutLimit(Path(os.Getpid(), "maps"))
	if err != nil || textErr != nil {
		t.Fatal(err, textErr)
	}
	if diff := cmp.Diff(parseMaps(text), answers); diff != "" {
		t.Error(diff)
	}
}
