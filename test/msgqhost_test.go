package test

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// queueLibrary builds ours with the documented command.
func queueLibrary(t *testing.T) string {
	testjob.Need(t, "make", "gcc")
	path := filepath.Join(scratch, "librankscope_msgq.so")
	if _, err := os.Stat(path); err != nil {
		if r := execute(t, exec.Command("make", "-C", testjob.Source(".."), "msgq", "BIN="+scratch)); r.status != 0 {
			t.Fatal(r.stderr)
		}
	}
	return path
}

// withStockHeaders compiles against the internal headers of Debian's Open MPI.
func withStockHeaders(t *testing.T, source string, flags ...string) string {
	return testjob.CompileWith(t, testjob.Debian().Tool(t, "mpicc"), source, append(flags, "-D_PERUSE_INTERNAL_H_", "-Wl,--as-needed")...)
}

// exportedBy lists a process's symbols for the host. The executable comes first in its map, and the first of a name counts.
func exportedBy(t *testing.T, pid int) (lines []string) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	must(t, err)
	for line := range strings.Lines(string(maps)) {
		words := strings.Fields(line)
		if len(words) != 6 || words[2] != "00000000" || !strings.HasPrefix(words[5], "/") || strings.HasPrefix(words[5], "/dev") {
			continue
		}
		file, err := elf.Open(words[5])
		if err != nil {
			continue
		}
		start, _ := strconv.ParseUint(strings.Split(words[0], "-")[0], 16, 64)
		symbols, _ := file.DynamicSymbols()
		for _, symbol := range symbols {
			if kind := map[elf.SymType]string{elf.STT_FUNC: "function", elf.STT_OBJECT: "symbol"}[elf.ST_TYPE(symbol.Info)]; kind != "" && symbol.Section != elf.SHN_UNDEF {
				lines = append(lines, fmt.Sprintln(kind, symbol.Name, start+symbol.Value))
			}
		}
		must(t, file.Close())
	}
	return lines
}

// typesIn lists the structures of a file's debug information for the host.
func typesIn(t *testing.T, path string) (lines []string) {
	file, err := elf.Open(path)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	data, err := file.DWARF()
	must(t, err)
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		if must(t, err); entry == nil {
			return lines
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		if name == "" || entry.Tag != dwarf.TagTypedef && entry.Tag != dwarf.TagStructType {
			continue
		}
		kind, _ := data.Type(entry.Offset)
		for typedef, ok := kind.(*dwarf.TypedefType); ok; typedef, ok = kind.(*dwarf.TypedefType) {
			kind = typedef.Type
		}
		if structure, ok := kind.(*dwarf.StructType); ok && !structure.Incomplete {
			lines = append(lines, fmt.Sprintln("size", name, structure.Size()))
			for _, field := range structure.Field {
				lines = append(lines, fmt.Sprintln("offset", name+"."+field.Name, field.ByteOffset))
			}
		}
	}
}

// queueHost is testdata/msgq/host.c with one library.
type queueHost struct {
	t                *testing.T
	program, library string
	// types are none for our library, and hidden is a symbol that the host does not know.
	types  []string
	hidden string
}

func newQueueHost(t *testing.T) queueHost {
	return queueHost{t: t, program: withStockHeaders(t, "msgq/host.c"), library: queueLibrary(t)}
}

// stock is the same host with Open MPI's own library, and the types that it needs.
func (h queueHost) stock(build testjob.MPI) queueHost {
	if build.Prefix == "/usr" {
		h.library = "/usr/lib/x86_64-linux-gnu/openmpi/lib/openmpi3/libompi_dbg_msgq.so"
		h.types = typesIn(h.t, withStockHeaders(h.t, "msgq/types.c", "-shared", "-include", "mpi.h", "-fno-eliminate-unused-debug-types"))
	} else {
		h.library, h.types = build.Prefix+"/lib/openmpi/libompi_dbg_msgq.so", typesIn(h.t, build.Prefix+"/lib/libmpi.so")
	}
	return h
}

func (h queueHost) command(job *testjob.Job, rank int) []string {
	names := filepath.Join(h.t.TempDir(), "names")
	symbols := slices.DeleteFunc(exportedBy(h.t, job.PIDs[rank]), func(line string) bool { return strings.Fields(line)[1] == h.hidden })
	must(h.t, os.WriteFile(names, []byte(strings.Join(append(symbols, h.types...), "")), 0o600))
	return []string{"env", fmt.Sprint("RANK=", rank), h.program, h.library, strconv.Itoa(job.PIDs[rank]), names}
}

func (h queueHost) output(job *testjob.Job, rank int) string {
	words := h.command(job, rank)
	r := execute(h.t, exec.Command(words[0], words[1:]...))
	if r.status != 0 {
		h.t.Fatalf("the host ended with status %d:\n%s%s", r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// hostEntry is one operation that the host has printed.
type hostEntry struct {
	rank                int
	communicator, queue string
	// words are the status; the desired local rank, world rank, tag and length; the buffer; and the four actual values.
	words []string
	notes string
}

func (e hostEntry) brief() string {
	return fmt.Sprint(e.rank, " ", e.queue, " ", e.communicator, " ", strings.Join(e.words[:5], " "))
}

// look gives every rank's operations, and its other lines.
func (h queueHost) look(job *testjob.Job) (entries []hostEntry, others []string) {
	for rank := range job.PIDs {
		communicator := ""
		for line := range strings.Lines(h.output(job, rank)) {
			head, notes, _ := strings.Cut(strings.TrimSpace(line), "|")
			switch words := strings.Fields(head + " "); {
			case len(words) == 0 || words[0] == "done":
			case slices.Contains([]string{"sends", "receives", "unexpected"}, words[0]):
				entries = append(entries, hostEntry{rank, communicator, words[0], words[1:], notes})
			case words[0] == "communicator":
				communicator = notes
				fallthrough
			default:
				others = append(others, fmt.Sprint(rank, " ", strings.TrimSpace(line)))
			}
		}
	}
	return entries, others
}
