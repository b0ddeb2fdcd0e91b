package test

import (
	"bytes"
	"debug/elf"
	encoding "encoding/binary"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// coreHeader starts a core that claims one segment.
func coreHeader(t *testing.T, machine elf.Machine, size uint64) []byte {
	header := elf.Header64{Type: uint16(elf.ET_CORE), Machine: uint16(machine), Phoff: 64, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, err := encoding.Append(nil, encoding.LittleEndian, header)
	must(t, err)
	data, err = encoding.Append(data, encoding.LittleEndian, elf.Prog64{Type: uint32(elf.PT_LOAD), Off: 4096, Filesz: size, Memsz: size})
	must(t, err)
	return data
}

func TestWhatIsPastALimitIsRefusedUnderACap(t *testing.T) {
	testjob.Need(t, "zstd", "xz")
	dir := t.TempDir()
	for name, data := range map[string][]byte{"huge": coreHeader(t, elf.EM_X86_64, 1<<50), "small": coreHeader(t, elf.EM_X86_64, 4096), "arm": coreHeader(t, elf.EM_AARCH64, 0)} {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	// Each of these processes is the same as the one before, and so takes no room in the file.
	many := &snapshot.Snapshot{Passes: make([]snapshot.Pass, 4000)}
	for i, processes := 0, make([]snapshot.Process, 1024); i < len(many.Passes); i++ {
		many.Passes[i].Processes = processes
	}
	must(t, many.Save(dir+"/many"))
	shell(t, dir, `zstd -q huge; (cat small; head -c 1000000000 /dev/zero) | zstd -q >endless; zstd -q --long=30 <small >wide; xz --lzma2=dict=512MiB,mf=hc3 <small >wide.xz
		(echo %EventDef PajeNewEvent 1; head -c 1000000000 /dev/zero) | zstd -q >line; echo 'rankscope snapshot 2' >newer; head -c 100000000 /dev/zero >zeros`)
	for args, want := range map[string]string{
		"why huge.zst": "the limit is 1 TiB", "why endless": "far more than its own header says", "why wide": "more than 256 MiB to unpack", "why wide.xz": "more than 256 MiB to unpack",
		"why many": "1,000 times its own size", "why newer": "has format 2, and this rankscope reads up to 1. Use a newer rankscope", "why arm": "the core is of arm64",
		"trace dump line": "longer than 32 MiB", "why --layout zeros 1": "larger than", "why --hostfile zeros": "larger than",
		"why --hosts n[0-999999999]": "more than", "why --ranks 0-99999999999999999999": "not a",
	} {
		t.Chdir(dir)
		if r := capped(t, strings.Fields(args)...); r.status != 1 && r.status != 2 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s gave status %d and: %.500s", args, r.status, r.stderr)
		}
	}
}

func TestNamesFromTheTargetStayText(t *testing.T) {
	testjob.Need(t, "dot")
	build, program := testjob.Debian(), filepath.Join(t.TempDir(), "a\x1b[2J\"<b>\nc")
	must(t, os.Rename(build.Compile(t, mishapsSource, "-s"), program))
	job, saved := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program, "named"}}), filepath.Join(t.TempDir(), "saved")
	awaitVerdict(t, ringOf(2), job.Target())
	rankscope(t, "capture", job.Target(), "-o", saved)
	controls := regexp.MustCompile("[\x00-\x09\x0b-\x1f\x7f\u0080-\u009f\u202e]")
	for _, args := range [][]string{{"why", saved}, {"queues", "-a", saved}, {"stacks", "-a", saved}, {"jobs"}} {
		text, document := rankscope(t, args...), rankscope(t, append(args, "--format", "json")...)
		if all := text.stdout + text.stderr + document.stdout; controls.MatchString(all) || !json.Valid([]byte(document.stdout)) || !strings.Contains(all, "[2J") {
			t.Errorf("%v gave %q", args, all)
		}
	}
	draw := exec.Command("dot", "-Tsvg")
	draw.Stdin = strings.NewReader(rankscope(t, "why", saved, "--format", "dot").stdout)
	contains(t, execute(t, draw).stdout, "&lt;/script&gt;&lt;img src=x&gt;\\")
}

func TestAFullDiskLeavesTheOldFileAndOutputIsPrivate(t *testing.T) {
	saved := testjob.Source("../examples/halo.snapshot")
	for _, command := range [][]string{{"capture"}, {"trace", "convert"}} {
		dir := t.TempDir()
		path := filepath.Join(dir, "out")
		args := append(append([]string{binary(t, "cmd/rankscope")}, command...), saved, "-o", path)
		shell(t, dir, `umask 0; exec "$@"`, args...)
		good, err := os.ReadFile(path)
		must(t, err)
		r := execute(t, exec.Command("sh", append([]string{"-c", `ulimit -f 1; exec "$@"`, "sh"}, args...)...))
		contains(t, r.stderr, "cannot write "+path+": file too large")
		now, _ := os.ReadFile(path)
		same(t, "whether the old file is kept", true, bytes.Equal(good, now))
		same(t, "what is there", "600 out\n", shell(t, dir, `find . -type f -printf '%m %f\n'`))
	}
}
