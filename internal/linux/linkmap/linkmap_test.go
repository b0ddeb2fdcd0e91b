package linkmap

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/pkg/target"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func parse(t *testing.T, content io.ReaderAt) *elf.File {
	t.Helper()
	file, err := elf.NewFile(content)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func library() fakeproc.Library {
	return fakeproc.Library{
		Symbols: []fakeproc.Symbol{{Name: "MPI_Recv", Address: 0x1000, Size: 8}, {Name: "MPI_Send", Address: 0x1008}},
		Imports: []string{"malloc", "free"},
		Frames:  []fakeproc.Frame{{Address: 0x1000, Size: 8}},
		BuildID: []byte("1234"),
	}
}

const listAt = 0x9000

// linked has the dynamic linker's list of a program, a library, the vdso and a library that is not in memory.
func linked(t *testing.T, afterLast uint64) *fakeproc.Process {
	t.Helper()
	process := fakeproc.New()
	for _, start := range []target.Address{0x100000, 0x500000, 0x700000} {
		process.Load("", start, library())
	}
	dynamic := parse(t, bytes.NewReader(library().Bytes())).Section(".dynamic").Addr
	page := make([]byte, 2*pageSize)
	copy(page, fakeproc.Words(1, listAt+0x100))
	copy(page[0x100:], fakeproc.Words(0x100000, listAt+0x800, 0x100000+dynamic, listAt+0x200))
	copy(page[0x200:], fakeproc.Words(0x500000, listAt+0x810, 0x500000+dynamic, listAt+0x300))
	copy(page[0x300:], fakeproc.Words(0x700000, listAt+0x830, 0x700000+dynamic, listAt+0x400))
	copy(page[0x400:], fakeproc.Words(0xf00000, listAt+0x810, 0xf00000+dynamic, afterLast))
	copy(page[0x810:], "/absent/libmpi.so")
	copy(page[0x830:], "linux-vdso.so.1")
	process.Memory[listAt] = page
	return process
}

func TestTheListGivesTheModulesThatAreInMemory(t *testing.T) {
	modules, err := Modules(linked(t, 0), listAt, "/absent/solver")
	expect(t, "error", err, nil)
	header := library().Bytes()[:pageSize]
	expect(t, "modules", modules, []target.Module{
		{Path: "/absent/solver", Start: 0x100000, End: 0x105000, FileKey: Key("/absent/solver", header)},
		{Path: "/absent/libmpi.so", Start: 0x500000, End: 0x505000, FileKey: Key("/absent/libmpi.so", header)},
		{Path: "[vdso]", Start: 0x700000, End: 0x705000},
	})
}

func TestADamagedListIsAnError(t *testing.T) {
	_, err := Modules(linked(t, listAt+0x100), listAt, "")
	expect(t, "a cycle", fmt.Sprint(err), "the dynamic linker's list of libraries has no end")
	_, err = Modules(linked(t, 0xbad000), listAt, "")
	expect(t, "a wild pointer is an error", err != nil, true)
}

type amd64Relocations struct{}

func (amd64Relocations) IsImportRelocation(kind uint32) bool {
	return elf.R_X86_64(kind) == elf.R_X86_64_JMP_SLOT
}

func TestARebuiltFileHasTheTablesOfTheOriginal(t *testing.T) {
	content, err := FromMemory(linked(t, 0), target.Module{Start: 0x500000}, amd64Relocations{})
	if err != nil {
		t.Fatal(err)
	}
	original := parse(t, bytes.NewReader(library().Bytes()))
	rebuilt := parse(t, content)

	want, _ := original.DynamicSymbols()
	got, _ := rebuilt.DynamicSymbols()
	expect(t, "the number of symbols", len(got), 4)
	expect(t, "symbols", got, want)
	for _, name := range []string{".gnu.hash", ".eh_frame_hdr", ".note.gnu.build-id", ".got"} {
		expect(t, "the address of "+name, rebuilt.Section(name).Addr, original.Section(name).Addr)
		expect(t, "the size of "+name, rebuilt.Section(name).Size, original.Section(name).Size)
	}
	wantFrames, _ := original.Section(".eh_frame").Data()
	gotFrames, _ := rebuilt.Section(".eh_frame").Data()
	expect(t, "the unwind tables are there", bytes.HasPrefix(gotFrames, wantFrames), true)
}

func TestAModuleThatIsNotWhollyInMemoryIsNotRebuilt(t *testing.T) {
	process := linked(t, 0)
	_, err := FromMemory(process, target.Module{Start: 0xf00000}, amd64Relocations{})
	expect(t, "without a header", fmt.Sprint(err), "its header is not in memory")
	process.Memory[0x500000] = slices.Clip(process.Memory[0x500000][:pageSize])
	_, err = FromMemory(process, target.Module{Start: 0x500000}, amd64Relocations{})
	expect(t, "the first page alone is an error", err != nil, true)
}
