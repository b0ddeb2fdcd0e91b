package procfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestANameWithSpacesAndParenthesesDoesNotShiftTheFields(t *testing.T) {
	stat, _ := parseStat("41 (a) R (b) Z 40 41 40 0 -1 4194308 100 0 0 0 150 25 0 0 20 0 3 0 98765 0 0 0 16 32 64\n")
	want := Stat{
		Name: "a) R (b", State: 'Z', Parent: 40, CPUTime: 1750 * time.Millisecond, StartTicks: 98765,
		Exiting: true, Threads: 3, Program: Program{CodeStart: 16, CodeEnd: 32, StackStart: 64},
	}
	expect(t, "stat", stat, want)
	expect(t, "dead", stat.Dead(), true)
	for _, damaged := range []string{"", "41 (a", "41 (a) R 40"} {
		_, ok := parseStat(damaged)
		expect(t, damaged, ok, false)
	}
}

func TestStatusGivesTheProcessTheTracerAndTheRealUser(t *testing.T) {
	got := parseStatus("Name:\tUid:\nTgid:\t40\nPid:\t41\nTracerPid:\t7\nUid:\t1000\t0\t0\t0\nGroups:\n")
	expect(t, "status", got, Status{Process: 40, Tracer: 7, User: 1000})
}

func TestMapsGiveOnlyFilesAndTheVDSO(t *testing.T) {
	got := parseMaps(`1000-2000 r--p 00000000 08:01 77     /my libs/a\012b.so
2000-4000 r-xp 00001000 08:01 77     /my libs/a\012b.so
4000-5000 rw-p 00000000 00:00 0
5000-6000 rw-p 00000000 00:00 0      [heap]
8000-9000 r-xp 00000000 00:00 0      [vdso]
`)
	const path = "/my libs/a\nb.so"
	disk := linuxabi.Device{Major: 8, Minor: 1}
	expect(t, "mappings", got, []linuxabi.Mapping{
		{Start: 0x1000, End: 0x2000, Path: path, Device: disk, FileKey: "8:1 77 " + path},
		{Start: 0x2000, End: 0x4000, Offset: 0x1000, Path: path, Device: disk, MayHoldCode: true},
		{Start: 0x8000, End: 0x9000, Path: "[vdso]", FileKey: "0:0 0 [vdso]", MayHoldCode: true},
	})
}

func TestAFileLongerThanUsualIsReadWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "maps")
	want := strings.Repeat("0123456789", usualMapsSize)
	if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
		t.Fatal(err)
	}
	got, _ := readFile(path)
	expect(t, "content", got, want)
	_, err := readFile(path + ".absent")
	expect(t, "an absent file is reported as such", errors.Is(err, fs.ErrNotExist), true)
}

func TestThisProcessIsAsTheStandardLibraryKnowsIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	pid := os.Getpid()
	stat, _ := ReadStat(pid, pid)
	expect(t, "parent", stat.Parent, os.Getppid())
	arguments, _ := Strings(pid, "cmdline")
	expect(t, "arguments", arguments, os.Args)
	threads, _ := ThreadIDs(pid)
	expect(t, "the main thread is listed", slices.Contains(threads, pid), true)
	executable, _ := os.Executable()
	modules, err := Modules(pid)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "the first module", modules[0].Path, executable)
}
