package targettest_test

import (
	"errors"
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
		if err = errors.Join(err, targettest.Check(t.Context(), process)); err != nil {
			t.Errorf("live: %v", err)
		}
		for _, path := range []string{filepath.Join(job.Gcore(), "gcore-0"), filepath.Join(job.KernelCores(), "rank-0")} {
			if err := targettest.Check(t.Context(), openCore(t, path)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// faulty is a core with one mistake.
type faulty struct {
	*core.File
	read    func(p []byte, err error) error
	thread  func(r *target.Registers)
	modules func([]target.Module) []target.Module
}

func (f faulty) ReadMemory(p []byte, addr target.Address) error {
	err := f.File.ReadMemory(p, addr)
	if f.read != nil {
		return f.read(p, err)
	}
	return err
}

func (f faulty) Threads() ([]target.Thread, error) {
	threads, err := f.File.Threads()
	for i := 0; f.thread != nil && i < len(threads); i++ {
		f.thread(threads[i].Registers)
	}
	return threads, err
}

func (f faulty) Modules() ([]target.Module, error) {
	modules, err := f.File.Modules()
	if f.modules != nil {
		modules = f.modules(slices.Clone(modules))
	}
	return modules, err
}

type libraryFirst struct{ *core.File }

func (libraryFirst) LookupSymbol(name string) (target.Address, bool) {
	return 0x7f0000001000, name == "optind"
}

func TestEachUsualMistakeIsCaught(t *testing.T) {
	path := filepath.Join(testjob.RunConformance(t).KernelCores(), "rank-0")
	for want, f := range map[string]faulty{
		"must wrap ErrUnreadable": {read: func([]byte, error) error { return nil }},
		"gives wrong bytes":       {read: func(p []byte, err error) error { clear(p[min(len(p), 64<<10):]); return err }},
		"Breakpoints must not show": {read: func(p []byte, err error) error {
			if len(p) == 16 {
				p[4] = 0xcc
			}
			return err
		}},
		"order of DWARF's numbers":       {thread: func(r *target.Registers) { r.General[1], r.General[3] = r.General[3], r.General[1] }},
		"has the ThreadPointer":          {thread: func(r *target.Registers) { r.ThreadPointer -= 8 }},
		"is not in system call":          {thread: func(r *target.Registers) { r.InSyscall = true }},
		"must start with the executable": {modules: func(m []target.Module) []target.Module { slices.Reverse(m); return m }},
		"is not the start of its file":   {modules: func(m []target.Module) []target.Module { m[1].Start += 4096; return m }},
		"have one FileKey":               {modules: func(m []target.Module) []target.Module { m[1].FileKey = m[0].FileKey; return m }},
	} {
		f.File = openCore(t, path)
		if err := targettest.Check(t.Context(), f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not among: %v", want, err)
		}
	}
	if err := targettest.Check(t.Context(), libraryFirst{openCore(t, path)}); err == nil || !strings.Contains(err.Error(), `LookupSymbol("optind")`) {
		t.Errorf("a wrong symbol gives: %v", err)
	}
}
