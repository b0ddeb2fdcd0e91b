package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gave the error %v, not %v", what, got, want)
	}
}

const (
	programAt = 0x400000
	heap      = 0x900000
)

// rank has a program, and an MPI library at some address.
func rank(libraryAt target.Address) *fakeproc.Process {
	process := fakeproc.New()
	process.Load("/bin/solver", programAt, fakeproc.Library{Symbols: []fakeproc.Symbol{
		{Name: "world", Address: 0x2100, Size: 8},
		{Name: "linked_in", Address: 0x1000, Size: 8, Local: true},
		{Name: "__environ", Address: 0x2200, Size: 8},
	}})
	process.Load("/lib/libmpi.so", libraryAt, fakeproc.Library{Symbols: []fakeproc.Symbol{
		{Name: "world", Address: 0x2800, Size: 8},
		{Name: "MPI_Recv", Address: 0x1000, Size: 32},
		{Name: "hidden", Address: 0x1020, Size: 8, Local: true},
	}})
	return process
}

func open(t *testing.T, process target.Target, files *Files) *Image {
	t.Helper()
	img, err := New(process, files)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func addressOf(img *Image, name string) target.Address {
	symbol, _ := img.Lookup(name)
	return symbol.Address
}

func TestNamesResolveAsForTheDynamicLinker(t *testing.T) {
	img := open(t, rank(0x700000), &Files{})
	expect(t, "a library's function", addressOf(img, "MPI_Recv"), 0x701000)
	expect(t, "a variable that the program has copied", addressOf(img, "world"), programAt+0x2100)
	expect(t, "a local name of the program", addressOf(img, "linked_in"), programAt+0x1000)
	expect(t, "a local name of a library", addressOf(img, "hidden"), 0)
	symbol, _ := img.SymbolAt(0x70101f)
	expect(t, "the symbol at an address", symbol.Name, "MPI_Recv")
}

func TestAModuleReachesToTheEndOfItsBSS(t *testing.T) {
	img := open(t, rank(0x700000), &Files{})
	expect(t, "before it", img.MayBeStatic(programAt-1), false)
	expect(t, "its last byte", img.MayBeStatic(programAt+fakeproc.BSSEnd-1), true)
	expect(t, "after it", img.MayBeStatic(programAt+fakeproc.BSSEnd), false)
}

func TestRanksShareFilesAndValuesButNotAddresses(t *testing.T) {
	type learned struct{ Offset int }
	var files Files
	first := open(t, rank(0x700000), &files)
	expect(t, "in the first", addressOf(first, "MPI_Recv"), 0x701000)
	Share(first, &learned{Offset: 8})

	process := rank(0x800000)
	second := open(t, process, &files)
	expect(t, "in the second", addressOf(second, "MPI_Recv"), 0x801000)
	expect(t, "files opened again", len(process.Opened), 0)
	expect(t, "shared", Shared[learned](second), &learned{Offset: 8})

	process.Load("/lib/plugin.so", 0xa00000, fakeproc.Library{})
	expect(t, "the first is outdated", first.Outdated(), false)
	expect(t, "the second is outdated", second.Outdated(), true)
	expect(t, "shared with other files", Shared[learned](open(t, process, &files)), nil)
}

func TestEveryRankLearnsOfAFileThatIsGone(t *testing.T) {
	var files Files
	for i := range 2 {
		process := rank(0x700000)
		delete(process.Files, "/lib/libmpi.so")
		img := open(t, process, &files)
		img.Lookup("MPI_Recv")
		expectError(t, fmt.Sprint("rank ", i), img.Modules()[1].OpenError(), fs.ErrNotExist)
	}
}

func TestAFileThatWasReplacedIsNotUsed(t *testing.T) {
	process := rank(0x700000)
	process.Files["/lib/libmpi.so"] = process.Files["/bin/solver"]
	_, err := open(t, process, &Files{}).Modules()[1].File()
	expectError(t, "opening", err, elffile.ErrDifferentFile)
}

type otherProcessor struct{ fakeproc.Memory }

func (otherProcessor) Arch() target.Arch { return "ppc64" }

func TestAnotherProcessorIsRefused(t *testing.T) {
	_, err := New(otherProcessor{}, &Files{})
	expect(t, "error", fmt.Sprint(err), "the target is a ppc64 process, and only amd64 and arm64 can be read")
}

func TestMemoryIsCachedUntilDropped(t *testing.T) {
	process := rank(0x700000)
	process.Memory[heap] = make([]byte, pageSize)
	img := open(t, process, &Files{})
	_, _ = img.Word(heap)
	process.Memory[heap][0] = 1
	word, _ := img.Word(heap)
	expect(t, "cached", word, 0)
	img.DropCache()
	word, _ = img.Word(heap)
	expect(t, "dropped", word, 1)
}

func TestReadingAheadLosesNothingAtTheEndOfAMapping(t *testing.T) {
	want := make([]byte, 30*pageSize+100)
	for i := range want {
		want[i] = byte(i % 251)
	}
	process := fakeproc.New()
	process.Memory[heap] = want
	img := open(t, process, &Files{})
	got := make([]byte, len(want))
	expectError(t, "reading all", img.ReadMemory(got, heap), nil)
	expect(t, "the content is the same", string(got) == string(want), true)
	expectError(t, "reading beyond", img.ReadMemory(got, heap+1), target.ErrUnreadable)
}

func TestCancellingStopsReadsOfTheHeapButNotOfModules(t *testing.T) {
	process := rank(0x700000)
	process.Memory[heap] = make([]byte, pageSize)
	img := open(t, process, &Files{})
	ctx, cancel := context.WithCancel(t.Context())
	stop := img.CancelReadsWith(ctx)
	cancel()
	_, err := img.Word(heap)
	expectError(t, "the heap", err, context.Canceled)
	_, err = img.Word(programAt)
	expectError(t, "a module", err, nil)
	stop()
	_, err = img.Word(heap)
	expectError(t, "the heap afterwards", err, nil)
}

func TestOnlyTheWantedVariablesOfTheEnvironmentAreRead(t *testing.T) {
	process := rank(0x700000)
	page := make([]byte, pageSize)
	copy(page, fakeproc.Words(heap+0x100, heap+0x200, 0))
	copy(page[0x100:], "TOKEN=OMP_")
	copy(page[0x200:], "OMP_PLACES=a=b")
	process.Memory[heap] = page
	copy(process.Memory[programAt][0x2200:], fakeproc.Words(heap))
	expect(t, "variables", open(t, process, &Files{}).Environment("OMP_"), map[string]string{"OMP_PLACES": "a=b"})
}

func TestWhatLiesBetweenTheCodeAndTheDataOfALibraryIsNotItsOwn(t *testing.T) {
	const linkerAt, farData = 0x700000, 0x20000
	process := rank(0x600000)
	process.Load("/lib/ld.so", linkerAt, fakeproc.Library{FarData: farData})
	process.Load("[vdso]", linkerAt+0x10000, fakeproc.Library{})
	img := open(t, process, &Files{})
	for offset, want := range map[target.Address]string{
		0x1000:           "ld.so",
		0x8000:           "",
		0x11000:          "[vdso]",
		0x18000:          "",
		farData + 8:      "ld.so",
		farData + 0x1000: "",
	} {
		got := ""
		if module := img.ModuleAt(linkerAt + offset); module != nil {
			got = module.Name()
		}
		expect(t, offset.String(), got, want)
	}
}
