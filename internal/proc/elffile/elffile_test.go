package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func parse(t *testing.T, path string, library fakeproc.Library) *File {
	t.Helper()
	file, err := New(bytes.NewReader(library.Bytes()), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func libraryWithSymbols() fakeproc.Library {
	return fakeproc.Library{
		Symbols: []fakeproc.Symbol{
			{Name: "__send", Address: 0x1000, Size: 0x10},
			{Name: "send", Address: 0x1000, Size: 0x10},
			{Name: "s", Address: 0x1000, Size: 0x10, Local: true},
			{Name: "helper", Address: 0x1020, Size: 0x10, Local: true},
			{Name: "label", Address: 0x1028},
		},
		Imports: []string{"malloc", "pthread_create"},
	}
}

func TestALocalSymbolIsFoundButNotExported(t *testing.T) {
	file := parse(t, "", libraryWithSymbols())
	send, _ := file.Exported("send")
	expect(t, "send", send.Address, 0x1000)
	helper, _ := file.Lookup("helper")
	expect(t, "helper", helper.Address, 0x1020)
	_, exported := file.Exported("helper")
	expect(t, "helper is exported", exported, false)
	_, defined := file.Lookup("malloc")
	expect(t, "an import is defined", defined, false)
	expect(t, "stripped", file.Stripped(), false)
}

func TestAnAddressHasThePublicNameOfTheSymbolThatCoversIt(t *testing.T) {
	want := map[uint64]string{0xfff: "", 0x1000: "send", 0x100f: "send", 0x1010: "", 0x102f: "helper", 0x1030: ""}
	scanned := parse(t, "", libraryWithSymbols())
	sorted := parse(t, "", libraryWithSymbols())
	for address := range uint64(maxScans) {
		sorted.SymbolAt(address)
	}
	for address, name := range want {
		symbol, _ := scanned.SymbolAt(address)
		expect(t, fmt.Sprintf("%#x by a scan", address), symbol.Name, name)
		symbol, _ = sorted.SymbolAt(address)
		expect(t, fmt.Sprintf("%#x after sorting", address), symbol.Name, name)
	}
}

func TestImportsAreKnownBySlotAndByPrefix(t *testing.T) {
	file := parse(t, "", libraryWithSymbols())
	name, _ := file.ImportAt(fakeproc.GOT + 8)
	expect(t, "the second slot", name, "pthread_create")
	expect(t, "imports pthread_", file.Imports("omp_", "pthread_"), true)
	expect(t, "imports its own send", file.Imports("send"), false)
	expect(t, "the last slot is in the GOT", file.InGOT(fakeproc.GOT+8), true)
	expect(t, "what follows is in the GOT", file.InGOT(fakeproc.GOT+16), false)
}

func TestAFileOfAnotherProcessorIsRefusedByName(t *testing.T) {
	_, err := New(bytes.NewReader(fakeproc.Library{Machine: elf.EM_PPC64}.Bytes()), "")
	expect(t, "error", fmt.Sprint(err), "it is built for ppc64 (POWER), and only 64-bit x86 and arm64 can be read")
}

func TestABuildIsIdentifiedByItsIDOrElseByItsCode(t *testing.T) {
	withID := parse(t, "", fakeproc.Library{BuildID: []byte{0xab, 0xcd, 0xef, 1}})
	expect(t, "with an id", withID.Identity(), "build-id-abcdef01")
	// FIPS 180 gives the hash of "abc".
	withoutID := parse(t, "", fakeproc.Library{Code: []byte("abc")})
	expect(t, "without", withoutID.Identity(), "sha256-ba7816bf8f01cfea414140de5dae2223b00361a3")
}

func TestOnlyABuildIDLetsAStrippedFileStandForTheLoadedOne(t *testing.T) {
	differs := func(storedID, loadedID []byte) bool {
		stored := fakeproc.Library{BuildID: storedID}
		loaded := fakeproc.Library{BuildID: loadedID, Extra: map[string][]byte{".debug_info": {1}}}
		return errors.Is(CheckSame(bytes.NewReader(stored.Bytes()), loaded.Bytes()[:HeaderPage]), ErrDifferentFile)
	}
	expect(t, "with the same id", differs([]byte("1234"), []byte("1234")), false)
	expect(t, "with another id", differs([]byte("1234"), []byte("1235")), true)
	expect(t, "without an id", differs(nil, nil), true)
}

func TestNotesEndWhereTheyAreCutShort(t *testing.T) {
	data := fakeproc.Hex(`
		05000000 03000000 01000000  434f5245 00000000  01020300  ; CORE, type 1
		04000000 08000000 02000000  474e5500           0102      ; GNU, type 2
	`)
	expect(t, "notes", slices.Collect(Notes(data)), []Note{{Owner: "CORE", Type: 1, Body: []byte{1, 2, 3}}})
}

func TestASeparateDebugFileIsUsedOnlyIfItsChecksumFits(t *testing.T) {
	folder := t.TempDir()
	debugFile := libraryWithSymbols().Bytes()
	if err := os.WriteFile(filepath.Join(folder, "a.debug"), debugFile, 0o600); err != nil {
		t.Fatal(err)
	}
	findsHelper := func(checksum uint32) bool {
		link := binary.LittleEndian.AppendUint32([]byte("a.debug\x00"), checksum)
		stripped := fakeproc.Library{Extra: map[string][]byte{".gnu_debuglink": link}}
		_, found := parse(t, filepath.Join(folder, "a.so"), stripped).Lookup("helper")
		return found
	}
	expect(t, "with the right checksum", findsHelper(crc32.ChecksumIEEE(debugFile)), true)
	expect(t, "with another", findsHelper(1), false)
}

func FuzzFiles(f *testing.F) {
	seed := libraryWithSymbols()
	seed.BuildID = []byte("1234")
	seed.Extra = dwarfSections()
	f.Add(seed.Bytes())
	f.Fuzz(func(_ *testing.T, data []byte) {
		HasBuildID(data)
		file, err := New(bytes.NewReader(data), "")
		if err != nil {
			return
		}
		send, _ := file.Lookup("send")
		file.SymbolAt(send.Address)
		file.Imports("pthread_")
		file.Locate(send.Address)
		file.DeclarationLine(send.Address)
		file.Member("request_t", "peer")
		file.UnwindSections()
	})
}
