package test

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// withStockHeaders compiles against the internal headers of Debian's Open MPI.
func withStockHeaders(t *testing.T, source string, flags ...string) string {
	flags = append(flags, "-D_PERUSE_INTERNAL_H_", "-Wl,--as-needed")
	return testjob.CompileWith(t, testjob.Debian().Tool(t, "mpicc"), source, flags...)
}

// exportedBy lists a process's symbols for the host. The executable comes first
// in its map, and the first of a name counts.
func exportedBy(t *testing.T, pid int) []string {
	process, err := procfs.NewProc(pid)
	must(t, err)
	mappings, err := process.ProcMaps()
	must(t, err)
	var lines []string
	for _, mapping := range mappings {
		isFile := strings.HasPrefix(mapping.Pathname, "/") && !strings.HasPrefix(mapping.Pathname, "/dev")
		if isFile && mapping.Offset == 0 {
			lines = append(lines, symbolsOf(mapping.Pathname, uint64(mapping.StartAddr))...)
		}
	}
	return lines
}

// symbolsOf is empty for a file that is not ELF.
func symbolsOf(path string, start uint64) []string {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	symbols, _ := file.DynamicSymbols()
	var lines []string
	for _, symbol := range symbols {
		kind := elf.ST_TYPE(symbol.Info)
		switch {
		case symbol.Section == elf.SHN_UNDEF:
		case kind == elf.STT_FUNC:
			lines = append(lines, fmt.Sprintln("function", symbol.Name, start+symbol.Value))
		case kind == elf.STT_OBJECT:
			lines = append(lines, fmt.Sprintln("symbol", symbol.Name, start+symbol.Value))
		}
	}
	return lines
}

// typesIn lists the structures of a file's debug information for the host.
func typesIn(t *testing.T, path string) []string {
	file, err := elf.Open(path)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	data, err := file.DWARF()
	must(t, err)
	var lines []string
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		must(t, err)
		if entry == nil {
			return lines
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		if name != "" && (entry.Tag == dwarf.TagTypedef || entry.Tag == dwarf.TagStructType) {
			declared, _ := data.Type(entry.Offset)
			lines = append(lines, describeStructure(name, declared)...)
		}
	}
}

// describeStructure is empty for any other type.
func describeStructure(name string, declared dwarf.Type) []string {
	if typedef, ok := declared.(*dwarf.TypedefType); ok {
		return describeStructure(name, typedef.Type)
	}
	structure, ok := declared.(*dwarf.StructType)
	if !ok || structure.Incomplete {
		return nil
	}
	lines := []string{fmt.Sprintln("size", name, structure.Size())}
	for _, field := range structure.Field {
		lines = append(lines, fmt.Sprintln("offset", name+"."+field.Name, field.ByteOffset))
	}
	return lines
}

// queueHost is testdata/msgq/host.c with one library.
type queueHost struct {
	t       *testing.T
	program string
	library string
	// types are none for our library.
	types []string
	// hidden is a symbol that the host does not know.
	hidden string
}

func newQueueHost(t *testing.T) queueHost {
	return queueHost{t: t, program: withStockHeaders(t, "msgq/host.c"), library: cLibrary(t, "msgq")}
}

// stock is the same host with Open MPI's own library, and the types that it needs.
func (h queueHost) stock(build testjob.MPI) queueHost {
	if build.Prefix != "/usr" {
		h.library = build.Prefix + "/lib/openmpi/libompi_dbg_msgq.so"
		h.types = typesIn(h.t, build.Prefix+"/lib/libmpi.so")
		return h
	}
	h.library = "/usr/lib/x86_64-linux-gnu/openmpi/lib/openmpi3/libompi_dbg_msgq.so"
	types := withStockHeaders(h.t, "msgq/types.c", "-shared", "-include", "mpi.h", "-fno-eliminate-unused-debug-types")
	h.types = typesIn(h.t, types)
	return h
}

func (h queueHost) command(job *testjob.Job, rank int) []string {
	pid := job.PIDs[rank]
	return h.commandOn(fmt.Sprintf("/proc/%d/mem", pid), exportedBy(h.t, pid), rank)
}

func (h queueHost) commandOn(memory string, symbols []string, rank int) []string {
	symbols = without(symbols, " "+h.hidden+" ")
	names := writeFile(h.t, h.t.TempDir(), "names", strings.Join(append(symbols, h.types...), ""))
	return []string{"env", fmt.Sprint("RANK=", rank), h.program, h.library, memory, names}
}

func (h queueHost) output(job *testjob.Job, rank int) string {
	r := run(h.t, h.command(job, rank)...)
	if r.status != 0 {
		h.t.Fatalf("the host ended with status %d:\n%s%s", r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// hostEntry is one operation that the host has printed, with its desired values.
type hostEntry struct {
	rank         int
	communicator string
	queue        string
	status       string
	localPeer    string
	worldPeer    string
	tag          string
	length       string
	buffer       string
	notes        string
}

func (e hostEntry) brief() string {
	return fmt.Sprintf("%d %s %s %s %s %s %s %s",
		e.rank, e.queue, e.communicator, e.status, e.localPeer, e.worldPeer, e.tag, e.length)
}

// hostView is what the host has printed of a whole job.
type hostView struct {
	entries []hostEntry
	// others are the lines that are no operations, each after its rank.
	others []string
}

func (h queueHost) read(job *testjob.Job) hostView {
	var view hostView
	for rank := range job.PIDs {
		view.add(rank, h.output(job, rank))
	}
	return view
}

func (v *hostView) add(rank int, output string) {
	communicator := ""
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		head, notes, _ := strings.Cut(line, "|")
		kind, values, _ := strings.Cut(head, " ")
		if kind == "communicator" {
			communicator = notes
		}
		if !slices.Contains([]string{"sends", "receives", "unexpected"}, kind) {
			v.others = append(v.others, fmt.Sprint(rank, " ", line))
			continue
		}
		e := hostEntry{rank: rank, communicator: communicator, queue: kind, notes: notes}
		_, _ = fmt.Sscan(values, &e.status, &e.localPeer, &e.worldPeer, &e.tag, &e.length, &e.buffer)
		v.entries = append(v.entries, e)
	}
}

func (v hostView) briefs() []string {
	var rows []string
	for _, entry := range v.entries {
		rows = append(rows, entry.brief())
	}
	return rows
}
