package targettest_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
	"github.com/rankscope/rankscope/pkg/target/live"
	"github.com/rankscope/rankscope/pkg/target/targettest"
)

func openCore(t *testing.T, path string) *core.File {
	t.Helper()
	file, err := core.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestLiveProcessesAndCoresConform(t *testing.T) {
	for _, flag := range []string{"-pie", "-no-pie"} {
		job := testjob.RunConformance(t, "-O2", flag)
		process, err := live.Open(job.PIDs[0])
		if err != nil {
			t.Fatal(err)
		}
		if err := targettest.Check(t.Context(), process); err != nil {
			t.Errorf("live: %v", err)
		}
		fromGcore := filepath.Join(job.Gcore(), "gcore-0")
		fromKernel := filepath.Join(job.KernelCores(), "rank-0")
		for _, path := range []string{fromGcore, fromKernel} {
			if err := targettest.Check(t.Context(), openCore(t, path)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// mistake spoils one kind of result of a target. Its other functions are nil.
type mistake struct {
	wantFault      string
	spoilRead      func(data []byte, err error) error
	spoilRegisters func(*target.Registers)
	spoilModules   func([]target.Module)
}

// faultyCore is a core with one mistake.
type faultyCore struct {
	*core.File
	mistake
}

func (f faultyCore) ReadMemory(p []byte, addr target.Address) error {
	err := f.File.ReadMemory(p, addr)
	if f.spoilRead != nil {
		return f.spoilRead(p, err)
	}
	return err
}

func (f faultyCore) Threads() ([]target.Thread, error) {
	threads, err := f.File.Threads()
	if f.spoilRegisters != nil {
		for _, thread := range threads {
			f.spoilRegisters(thread.Registers)
		}
	}
	return threads, err
}

func (f faultyCore) Modules() ([]target.Module, error) {
	modules, err := f.File.Modules()
	if f.spoilModules != nil {
		modules = slices.Clone(modules)
		f.spoilModules(modules)
	}
	return modules, err
}

// libraryFirstCore finds the C library's optind, and not the executable's copy.
type libraryFirstCore struct{ *core.File }

func (libraryFirstCore) LookupSymbol(name string) (target.Address, bool) {
	return 0x7f0000001000, name == "optind"
}

func ignoreError([]byte, error) error { return nil }

func fillOnly64KiB(data []byte, err error) error {
	clear(data[min(len(data), 64<<10):])
	return err
}

func showBreakpoint(data []byte, err error) error {
	const sizeOfCheckedCode = 16
	if len(data) == sizeOfCheckedCode {
		data[4] = 0xcc
	}
	return err
}

func swapRDXAndRBX(r *target.Registers) {
	r.General[1], r.General[3] = r.General[3], r.General[1]
}

func usualMistakes() []mistake {
	return []mistake{
		{wantFault: "must wrap ErrUnreadable", spoilRead: ignoreError},
		{wantFault: "gives wrong bytes", spoilRead: fillOnly64KiB},
		{wantFault: "Breakpoints must not show", spoilRead: showBreakpoint},
		{wantFault: "order of DWARF's numbers", spoilRegisters: swapRDXAndRBX},
		{wantFault: "has the ThreadPointer", spoilRegisters: func(r *target.Registers) { r.ThreadPointer -= 8 }},
		{wantFault: "is not in system call", spoilRegisters: func(r *target.Registers) { r.InSyscall = true }},
		{wantFault: "must start with the executable", spoilModules: slices.Reverse[[]target.Module]},
		{wantFault: "is not the start of its file", spoilModules: func(m []target.Module) { m[1].Start += 4096 }},
		{wantFault: "have one FileKey", spoilModules: func(m []target.Module) { m[1].FileKey = m[0].FileKey }},
	}
}

func expectFault(t *testing.T, faulty target.Target, want string) {
	t.Helper()
	err := targettest.Check(t.Context(), faulty)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q is not among: %v", want, err)
	}
}

func TestEachUsualMistakeIsCaught(t *testing.T) {
	job := testjob.RunConformance(t)
	path := filepath.Join(job.KernelCores(), "rank-0")
	for _, m := range usualMistakes() {
		expectFault(t, faultyCore{File: openCore(t, path), mistake: m}, m.wantFault)
	}
	expectFault(t, libraryFirstCore{File: openCore(t, path)}, `LookupSymbol("optind")`)
}
