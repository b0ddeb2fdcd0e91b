package test

import (
	"debug/elf"
	encoding "encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// coreHeader starts a core that claims one segment.
func coreHeader(t *testing.T, machine elf.Machine, size uint64) string {
	header := elf.Header64{Type: uint16(elf.ET_CORE), Machine: uint16(machine), Phoff: 64, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, err := encoding.Append(nil, encoding.LittleEndian, header)
	must(t, err)
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Off: 4096, Filesz: size, Memsz: size}
	data, err = encoding.Append(data, encoding.LittleEndian, segment)
	must(t, err)
	return string(data)
}

// repetitive has processes that are all alike, and so take no room in a file.
func repetitive() *snapshot.Snapshot {
	processes := make([]snapshot.Process, 1024)
	s := &snapshot.Snapshot{Passes: make([]snapshot.Pass, 4000)}
	for i := range s.Passes {
		s.Passes[i].Processes = processes
	}
	return s
}

func TestWhatIsPastALimitIsRefusedUnderACap(t *testing.T) {
	testjob.Need(t, "zstd", "xz")
	dir := t.TempDir()
	writeFile(t, dir, "huge", coreHeader(t, elf.EM_X86_64, 1<<50))
	writeFile(t, dir, "small", coreHeader(t, elf.EM_X86_64, 4096))
	writeFile(t, dir, "power", coreHeader(t, elf.EM_PPC64, 0))
	writeFile(t, dir, "newer", "rankscope snapshot 3\n")
	must(t, repetitive().Save(dir+"/many"))
	shell(t, dir, `
		zstd -q huge
		(cat small; head -c 1000000000 /dev/zero) | zstd -q >endless
		zstd -q --long=30 <small >wide
		xz --lzma2=dict=512MiB,mf=hc3 <small >wide.xz
		(echo %EventDef PajeNewEvent 1; head -c 1000000000 /dev/zero) | zstd -q >line
		head -c 100000000 /dev/zero >zeros`)
	refusals := []struct{ args, cause string }{
		{"why huge.zst", "the limit is 1 TiB"},
		{"why endless", "far more than its own header says"},
		{"why wide", "more than 256 MiB to unpack"},
		{"why wide.xz", "more than 256 MiB to unpack"},
		{"why many", "1,000 times its own size"},
		{"why newer", "has format 3, and this rankscope reads up to 2. Use a newer rankscope"},
		{"why power", "the core is of ppc64"},
		{"trace dump line", "longer than 32 MiB"},
		{"why --layout zeros 1", "larger than"},
		{"why --hostfile zeros", "larger than"},
		{"why --hosts n[0-999999999]", "more than"},
		{"why --ranks 0-99999999999999999999", "not a"},
	}
	t.Chdir(dir)
	for _, refusal := range refusals {
		r := capped(t, strings.Fields(refusal.args)...)
		isRefused := r.status == statusFailed || r.status == statusUsage
		if !isRefused || !strings.Contains(r.stderr, refusal.cause) {
			t.Errorf("%s gave status %d and: %.500s", refusal.args, r.status, r.stderr)
		}
	}
}

func TestNamesFromTheTargetStayText(t *testing.T) {
	build := testjob.Debian()
	program := filepath.Join(t.TempDir(), "a\x1b[2J\"<b>\nc")
	must(t, os.Rename(build.Compile(t, mishapsSource, "-s"), program))
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program, "named"}})
	expectVerdictAtRest(t, ringOf(2), job)
	saved := capture(t, job.Target())
	controls := regexp.MustCompile("[\x00-\x09\x0b-\x1f\x7f\u0080-\u009f\u202e]")
	for _, args := range [][]string{{"why", saved}, {"queues", "-a", saved}, {"stacks", "-a", saved}, {"jobs"}} {
		text := rankscope(t, args...)
		document := rankscope(t, append(args, "--format", "json")...).stdout
		all := text.stdout + text.stderr + document
		contains(t, all, "[2J")
		if controls.MatchString(all) || !json.Valid([]byte(document)) {
			t.Errorf("%v gave %q", args, all)
		}
	}
	graph := rankscope(t, "why", saved, "--format", "dot").stdout
	contains(t, draw(t, "svg", graph), "&lt;/script&gt;&lt;img src=x&gt;\\")
}

func TestAFullDiskLeavesTheOldFileAndOutputIsPrivate(t *testing.T) {
	for _, subcommand := range []string{"capture", "trace convert"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out")
		write := `exec "$0" ` + subcommand + ` "$1" -o "$2"`
		same(t, "status", 0, run(t, "sh", "-c", "umask 0; "+write, binary(t), shippedSnapshot(), path).status)
		good := readFile(t, path)

		r := run(t, "sh", "-c", "ulimit -f 1; "+write, binary(t), shippedSnapshot(), path)
		contains(t, r.stderr, "cannot write "+path+": file too large")
		same(t, "whether the old file is kept", true, good == readFile(t, path))
		same(t, "what is there", "600 out\n", shell(t, dir, `find . -type f -printf '%m %f\n'`))
	}
}
