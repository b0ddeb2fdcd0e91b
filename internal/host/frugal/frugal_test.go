package frugal_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/host/frugal"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	listStart    = 0x10000
	heapStart    = 0x20000
	libraryStart = 0x7f0000000000
	pageSize     = 4096
)

// debugger counts what it is asked for.
type debugger struct {
	fakeproc.Memory
	bytes, requests int
}

func (*debugger) Arch() target.Arch { return target.AMD64 }

func (*debugger) LookupSymbol(name string) (target.Address, bool) {
	return listStart, name == "_r_debug"
}

func (d *debugger) ReadMemory(p []byte, addr target.Address) error {
	d.bytes += len(p)
	d.requests++
	return d.Memory.ReadMemory(p, addr)
}

func read(t *testing.T, memory target.Memory, addr target.Address, size int) []byte {
	t.Helper()
	data := make([]byte, size)
	if err := memory.ReadMemory(data, addr); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEachBlockIsFetchedOnceInAStop(t *testing.T) {
	heap := bytes.Repeat([]byte{1, 2, 3, 4, 5, 6, 7}, pageSize)[:2*pageSize]
	host := &debugger{Memory: fakeproc.Memory{heapStart: heap}}
	process := frugal.New(host)
	read(t, process, heapStart+130, 1)
	host.bytes, host.requests = 0, 0
	if !bytes.Equal(read(t, process, heapStart+3, 250), heap[3:253]) || host.bytes != 3*64 || host.requests != 2 {
		t.Errorf("%d bytes were fetched in %d requests", host.bytes, host.requests)
	}
	if !bytes.Equal(read(t, process, heapStart, len(heap)), heap) {
		t.Error("a read across pages gives wrong bytes")
	}

	heap[3] = 99
	process.Forget()
	if got := read(t, process, heapStart+3, 1); got[0] != 99 {
		t.Errorf("the next stop gives %d", got[0])
	}
}

func TestWhatIsNotMappedIsAnErrorAndSpoilsNothingBesideIt(t *testing.T) {
	process := frugal.New(&debugger{Memory: fakeproc.Memory{heapStart: make([]byte, pageSize)}})
	for _, start := range []target.Address{0, heapStart - 8, heapStart + pageSize - 8, math.MaxUint64 - 7} {
		if err := process.ReadMemory(make([]byte, 16), start); !errors.Is(err, target.ErrUnreadable) {
			t.Errorf("at %v the error is %v", start, err)
		}
	}
	read(t, process, heapStart, pageSize)
}

// withLibrary gives a process that has loaded a copy of the C library's dynamic linker, and that copy's path.
func withLibrary(t *testing.T) (host *debugger, path string) {
	content, err := os.ReadFile("/lib64/ld-linux-x86-64.so.2")
	if err != nil {
		t.Skip(err)
	}
	path = filepath.Join(t.TempDir(), "library.so")
	replace(t, path, content)
	const program, library, name = listStart + 16, listStart + 48, listStart + 80
	list := make([]byte, pageSize)
	copy(list, slices.Concat(fakeproc.Words(1, program, 0, 0, 0, library, libraryStart, name, 0, 0), []byte(path)))
	return &debugger{Memory: fakeproc.Memory{listStart: list, libraryStart: content}}, path
}

func replace(t *testing.T, path string, content []byte) {
	if err := errors.Join(os.WriteFile(path+".new", content, 0o600), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
}

func TestCodeComesFromTheFileOnlyWhileThatIsTheLoadedOne(t *testing.T) {
	const codeSize = 4 * pageSize
	host, path := withLibrary(t)
	loaded := host.Memory[libraryStart]
	process := frugal.New(host)
	if !bytes.Equal(read(t, process, libraryStart, codeSize), loaded[:codeSize]) || host.bytes > pageSize/2 {
		t.Errorf("the code is wrong, or took %d bytes", host.bytes)
	}

	rebuilt := slices.Clone(loaded)
	buildID := bytes.Index(rebuilt, []byte("\x03\x00\x00\x00GNU\x00")) + 8
	rebuilt[buildID]++
	rebuilt[codeSize]++
	replace(t, path, rebuilt)
	for _, moment := range []string{"in the same stop", "in the next stop"} {
		if got := read(t, process, libraryStart+codeSize, 1); got[0] != loaded[codeSize] {
			t.Errorf("%s the code comes from the new file", moment)
		}
		process.Forget()
	}
}
