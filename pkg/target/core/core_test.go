package core

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/target"
)

// Offsets in an ELF header.
const (
	machineOffset      = 18
	sectionTableOffset = 40
	programCountOffset = 56
)

func coreOf(segments ...madeUpSegment) []byte { return makeCore(threadNote(41, 0), segments...) }

func holding(start uint64, content string) madeUpSegment {
	return madeUpSegment{start: start, size: uint64(len(content)), dumped: []byte(content)}
}

func expectUnreadable(t *testing.T, file *File, addr target.Address, want string) error {
	t.Helper()
	err := file.ReadMemory(make([]byte, 4), addr)
	if !errors.Is(err, target.ErrUnreadable) || !strings.Contains(err.Error(), want) {
		t.Errorf("reading at %v gives %v, want an ErrUnreadable with %q", addr, err, want)
	}
	return err
}

func TestNotesGiveTheProcessItsSignalAndItsThreadsWithTheMainOneFirst(t *testing.T) {
	notes := slices.Concat(
		threadNote(43, 0x4300), processNote(41, 40, "./solver -n 3"), segfaultNote(0xbad),
		threadNote(41, 0x4100), segfaultNote(0))
	file := openMadeUp(t, makeCore(notes), Options{})

	want := target.Description{
		PID:     41,
		Parent:  40,
		Command: "./solver",
		Signal:  target.Signal{Number: 11, Thread: 43, Fault: true, Address: 0xbad},
	}
	if diff := cmp.Diff(want, file.Describe()); diff != "" {
		t.Errorf("the description (-want +got):\n%s", diff)
	}
	threads, err := file.Threads()
	if err != nil || len(threads) != 2 {
		t.Fatalf("the threads are %+v, and the error is %v", threads, err)
	}
	if first := threads[0]; first.ID != 41 || first.Registers.PC != 0x4100 {
		t.Errorf("the first thread is %d at %v", first.ID, first.Registers.PC)
	}
}

func TestEachFileThatIsNoUsableCoreSaysWhy(t *testing.T) {
	whole := coreOf(holding(0x1000, "halo"))
	foreign := bytes.Clone(whole)
	binary.LittleEndian.PutUint16(foreign[machineOffset:], uint16(elf.EM_PPC64))
	contentByError := map[string][]byte{
		"it is empty":                            nil,
		"not a core file":                        whole[:20],
		"it is a program or a library":           elfHeaders(elf.ET_DYN),
		"the core is of ppc64":                   foreign,
		"cut short inside its header":            whole[:100],
		"with its list of threads and libraries": whole[:200],
		"it lists no threads":                    makeCore(note(elf.NT_PRSTATUS, make([]byte, 200))),
	}
	for want, content := range contentByError {
		_, err := Open(writeFile(t, "core", content))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}

func TestAReadSpansSegmentsButNoGap(t *testing.T) {
	undumped := madeUpSegment{start: 0x2000, size: 0x1000}
	file := openMadeUp(t, coreOf(holding(0x1004, "cell"), holding(0x1000, "halo"), undumped), Options{})
	expectMemory(t, file, 0x1002, "loce")
	_ = expectUnreadable(t, file, 0x1006, "at 0x1008: the core does not hold it")
	_ = expectUnreadable(t, file, 0x2000, "the core does not hold it")
	_ = expectUnreadable(t, file, 0, "the core does not hold it")
}

func TestACoreThatIsCutShortWarnsAndMarksWhatItLost(t *testing.T) {
	whole := coreOf(holding(0x1000, "halocell"))
	file := openMadeUp(t, whole[:len(whole)-4], Options{})
	expectMemory(t, file, 0x1000, "halo")
	if err := expectUnreadable(t, file, 0x1004, "cut short"); !errors.Is(err, target.ErrNotSaved) {
		t.Errorf("%v is no ErrNotSaved", err)
	}
	warnings := file.Describe().Warnings
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "the core is cut short: 4 bytes of ") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestACountOfSegmentsThatTheHeaderLacksIsFound(t *testing.T) {
	cutShort := coreOf(holding(0x1000, "halo"))
	binary.LittleEndian.PutUint16(cutShort[programCountOffset:], 0xffff)
	binary.LittleEndian.PutUint64(cutShort[sectionTableOffset:], uint64(len(cutShort)))
	whole, err := binary.Append(bytes.Clone(cutShort), binary.LittleEndian, elf.Section64{Info: 2})
	if err != nil {
		t.Fatal(err)
	}
	expectMemory(t, openMadeUp(t, whole, Options{}), 0x1000, "halo")
	expectMemory(t, openMadeUp(t, cutShort, Options{}), 0x1000, "halo")
}

func TestACompressedCoreKeepsItsRunsOfZeros(t *testing.T) {
	// The second run reaches into the second chunk, and the third ends the file.
	memory := "a" + strings.Repeat("\x00", 3*4096) + "b" + strings.Repeat("\x00", chunkSize) +
		"c" + strings.Repeat("\x00", 2*4096)
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write(coreOf(holding(0x1000, memory)))
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	expectMemory(t, openMadeUp(t, compressed.Bytes(), Options{}), 0x1000, memory)
}

func TestACoreThatShrinksWhileOpenGivesAnError(t *testing.T) {
	path := writeFile(t, "core", coreOf(holding(0x1000, "halo")))
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	_ = expectUnreadable(t, file, 0x1000, "changed or became unreadable")
}

func TestTheEnvironmentLeavesOutTheArguments(t *testing.T) {
	const start = 0x7000
	const beforeName = "solver\x00n=3\x00input\x00RANK=2\x00HOME=/home/ada\x00"
	notes := slices.Concat(threadNote(41, 0), auxvNote(start+uint64(len(beforeName))))
	file := openMadeUp(t, makeCore(notes, holding(start, beforeName+"./solver\x00")), Options{})
	if diff := cmp.Diff([]string{"RANK=2", "HOME=/home/ada"}, file.Environment()); diff != "" {
		t.Errorf("the environment (-want +got):\n%s", diff)
	}
}

// The made-up library has a page each of headers, code, variables and .bss.
const (
	libraryStart     = 0x10000
	libraryCode      = libraryStart + 0x1000
	libraryVariables = libraryStart + 0x2000
	libraryBSS       = libraryStart + 0x3000
	stackStart       = 0x70000
)

func makeLibrary(code string) []byte {
	const load = uint32(elf.PT_LOAD)
	headers := elfHeaders(elf.ET_DYN,
		elf.Prog64{Type: load, Flags: uint32(elf.PF_X), Filesz: 0x2000, Memsz: 0x2000},
		elf.Prog64{Type: load, Flags: uint32(elf.PF_W), Off: 0x2000, Vaddr: 0x2000, Filesz: 0x1000, Memsz: 0x2000})
	return slices.Concat(padded(headers, 0x1000), padded([]byte(code), 0x1000), padded([]byte("first"), 0x1000))
}

// coreWithLibrary holds the given starts of the library and of the stack.
func coreWithLibrary(path string, library, stack []byte) []byte {
	notes := slices.Concat(threadNote(41, 0), auxvNote(stackStart), mappingNote(path, libraryStart, libraryBSS))
	return makeCore(notes,
		madeUpSegment{start: libraryStart, size: 0x3000, dumped: library},
		madeUpSegment{start: libraryBSS, size: 0x1000},
		madeUpSegment{start: stackStart, size: 0x1000, dumped: stack})
}

func TestCodeComesFromAModulesFileButVariablesNeverDo(t *testing.T) {
	library := makeLibrary("code")
	path := writeFile(t, "libsolver.so", library)
	file := openMadeUp(t, coreWithLibrary(path, library[:0x1000], nil), Options{})
	expectMemory(t, file, libraryCode, "code")
	if err := expectUnreadable(t, file, libraryVariables, "coredump_filter"); !errors.Is(err, target.ErrNotSaved) {
		t.Errorf("%v is no ErrNotSaved", err)
	}
	warnings := file.Describe().Warnings
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "no build id in libsolver.so") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestAnAbsentBSSIsZerosOnlyIfTheCoreHoldsAnonymousMemory(t *testing.T) {
	library := makeLibrary("code")
	path := writeFile(t, "libsolver.so", library)
	withStack := openMadeUp(t, coreWithLibrary(path, library[:0x1000], []byte("stack")), Options{})
	expectMemory(t, withStack, libraryBSS, "\x00\x00\x00\x00")
	withoutStack := openMadeUp(t, coreWithLibrary(path, library[:0x1000], nil), Options{})
	_ = expectUnreadable(t, withoutStack, libraryBSS, "the core does not hold it")
}

func TestAnotherBuildIsPassedOverForTheRightOneUnderAShorterName(t *testing.T) {
	// The builds have the same first page. The core holds only the first 4 bytes of their code.
	right := makeLibrary("new code of this build")
	rightFolder := filepath.Dir(writeFile(t, "libsolver.so.1", right))
	otherFolder := filepath.Dir(writeFile(t, "libsolver.so.1.2.3", makeLibrary("old code of that build")))
	content := coreWithLibrary(filepath.Join(t.TempDir(), "libsolver.so.1.2.3"), right[:0x1004], nil)

	withBoth := openMadeUp(t, content, Options{LibraryPath: []string{otherFolder, rightFolder}})
	expectMemory(t, withBoth, libraryCode, "new code of this build")
	withOther := openMadeUp(t, content, Options{LibraryPath: []string{otherFolder}})
	_ = expectUnreadable(t, withOther, libraryCode+4, "cannot be used")
}
