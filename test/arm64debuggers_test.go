package test

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/dev/armguest"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// verifyDebuggersOnARM64 has this machine's debuggers load the guest's cores.
func verifyDebuggersOnARM64(t *testing.T, folder string) {
	t.Setenv(gdbVariable, "gdb-multiarch")
	for _, r := range []traveller{queuesOnOpenMPI(), locksOnLibgomp(), criticalsOnLibomp()} {
		t.Run("gdb/"+r.name(), func(t *testing.T) { r.verifyPlugin(t, folder, inGDB, r.inGDB(t, folder)) })
		t.Run("LLDB/"+r.name(), func(t *testing.T) { r.verifyPlugin(t, folder, inLLDB, r.inLLDB(t, folder)) })
	}
	t.Run("OMPD", func(t *testing.T) {
		criticals := inPlugin(t, criticalsOnLibomp().inGDB(t, folder), "ompd threads", "ompd parallel")
		same(t, "threads at a critical section", 2, strings.Count(criticals[0], "ompt_state_wait_critical"))
		contains(t, criticals[1], "Level 1: Team Size: 3", " 0 (master) ompt_state_wait_critical")
		locks := inPlugin(t, locksOnLibgomp().inGDB(t, folder), "ompd threads", "ompd parallel")
		same(t, "threads at a lock", 2, strings.Count(locks[0], "ompt_state_wait_lock"))
		contains(t, locks[1], "Level 1: Team Size: 4")
	})
	t.Run("mqs", func(t *testing.T) { verifyQueueLibraryOnCores(t, queuesOnOpenMPI(), folder) })
}

func (r traveller) coreFiles(t *testing.T, folder string) []string {
	files, err := filepath.Glob(r.cores(folder) + "/rank-*")
	must(t, err)
	if len(files) == 0 {
		t.Fatal("the guest has left no cores")
	}
	return files
}

// inGDB gives the commands that load the cores.
func (r traveller) inGDB(t *testing.T, folder string) []string {
	files := r.coreFiles(t, folder)
	load := func(rank int) []string { return loadCore(r.program(folder), files[rank]) }
	return append([]string{"set sysroot " + armguest.Sysroot()}, inferiors(len(files), load)...)
}

func (r traveller) inLLDB(t *testing.T, folder string) []string {
	platform := "platform select remote-linux --sysroot " + armguest.Sysroot()
	return append([]string{platform}, coresInLLDB(r.program(folder), r.coreFiles(t, folder)...)...)
}

type debuggerRun func(t *testing.T, setUp []string, commands ...string) []string

// verifyPlugin wants a debugger to print what the guest has printed.
func (r traveller) verifyPlugin(t *testing.T, folder string, runIn debuggerRun, setUp []string) {
	commands := []string{"why", "stacks", "threads"}
	if r.mpi.Name != "" {
		commands = []string{"why", "stacks", "queues"}
	}
	var inside []string
	for _, command := range commands {
		inside = append(inside, "rankscope "+command)
	}
	for i, got := range runIn(t, setUp, inside...) {
		same(t, commands[i], readFile(t, r.printed(folder, commands[i])), got)
	}
}

func verifyQueueLibraryOnCores(t *testing.T, r traveller, folder string) {
	host := newQueueHost(t)
	options := core.Options{Sysroot: armguest.Sysroot(), Executable: r.program(folder)}
	var view hostView
	var want []string
	for rank, path := range r.coreFiles(t, folder) {
		dump, err := core.OpenWith(path, options)
		must(t, err)
		t.Cleanup(func() { must(t, dump.Close()) })
		command := host.commandOn(memoryFileOf(t, path, dump), symbolsOfCore(t, dump, options), rank)
		view.add(rank, run(t, command...).stdout)
		document, _ := ask[queuesDocument](t, "queues", "--internal", path,
			"--sysroot", options.Sysroot, "--exe", options.Executable)
		want = append(want, document.rows(asTheHostPrints)...)
	}
	contains(t, strings.Join(view.briefs(), "\n"), "0 receives reversed pending 0 2 12 16")
	sameSet(t, without(without(want, " inactive "), "in-flight"), view.briefs())
}

func symbolsOfCore(t *testing.T, dump *core.File, options core.Options) []string {
	modules, err := dump.Modules()
	must(t, err)
	symbols := symbolsOf(options.Executable, uint64(modules[0].Start))
	for _, module := range modules[1:] {
		symbols = append(symbols, symbolsOf(filepath.Join(options.Sysroot, module.Path), uint64(module.Start))...)
	}
	return symbols
}

// memoryFileOf makes a sparse file that has each byte of a core's process at its address.
func memoryFileOf(t *testing.T, path string, dump *core.File) string {
	const pageSize = 4096
	descriptor, err := unix.MemfdCreate("memory", unix.MFD_CLOEXEC)
	must(t, err)
	memory := os.NewFile(uintptr(descriptor), "memory")
	t.Cleanup(func() { must(t, memory.Close()) })
	headers, err := elf.Open(path)
	must(t, err)
	defer func() { must(t, headers.Close()) }()
	page := make([]byte, pageSize)
	zeros := make([]byte, pageSize)
	for _, segment := range headers.Progs {
		for address := segment.Vaddr; address < segment.Vaddr+segment.Memsz; address += pageSize {
			if dump.ReadMemory(page, target.Address(address)) != nil || slices.Equal(page, zeros) {
				continue
			}
			_, err := memory.WriteAt(page, int64(address))
			must(t, err)
		}
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), descriptor)
}
