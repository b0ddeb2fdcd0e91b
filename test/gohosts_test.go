package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// exampleInAnotherModule builds examples/debugger, which can then import nothing internal.
func exampleInAnotherModule(t *testing.T) string {
	// Under a replace line all our packages are compiled again.
	join := `go work init . "$1"`
	if testjob.Exhaustive() {
		join = `cp "$1/go.sum" .; go mod edit -replace github.com/rankscope/rankscope="$1"; go mod tidy`
	}
	dir := t.TempDir()
	shell(t, dir, `
		cp "$1"/examples/debugger/*.go .
		go mod init example.org/debugger
		`+join+`
		CGO_ENABLED=0 go build -buildvcs=false`, testjob.Source(".."))
	return dir + "/debugger"
}

func TestADebuggerInAnotherModulePrintsTheCommandsVerdict(t *testing.T) {
	debugger := exampleInAnotherModule(t)
	check := func(t *testing.T, job *testjob.Job, line string) {
		job.Stop()
		r := run(t, append([]string{debugger}, words(job.PIDs)...)...)
		same(t, "errors", "", r.stderr)
		stacks, verdict, _ := strings.Cut(r.stdout, "DEADLOCK")
		contains(t, stacks, fmt.Sprintf("thread %d: ", job.PIDs[0]), line)
		same(t, "verdict", rankscope(t, "why", job.KernelCores()).stdout, "DEADLOCK"+verdict)
	}
	t.Run("MPI", func(t *testing.T) {
		check(t, cases.Find(t, "recv_ring").StartOn(t, testjob.Debian()), "recv_ring.c:")
	})
	t.Run("OpenMP", func(t *testing.T) {
		check(t, cases.Find(t, "nest_lock_order").StartAlone(t, testjob.GCC()), "nest_lock_order.c:")
	})
}

func coreOf(t *testing.T, job *testjob.Job) *core.File {
	file, err := core.Open(job.KernelCores() + "/rank-0")
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return file
}

func captureTarget(t *testing.T, process target.Target) *snapshot.Snapshot {
	inspector := inspect.New(inspect.Options{})
	defer func() { must(t, inspector.Close()) }()
	taken, err := inspector.Capture(t.Context(), []inspect.Member{{Target: process}})
	must(t, err)
	return taken
}

func stacksOf(t *testing.T, process target.Target) (stacks []snapshot.Stack, err error) {
	err = inspect.Read(t.Context(), process, func(view *inspect.View) error {
		for thread, err := range view.Stacks() {
			if err != nil {
				return err
			}
			stacks = append(stacks, thread.Stack)
		}
		return nil
	})
	return stacks, err
}

func TestAViewHasTheStacksOfACapture(t *testing.T) {
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		file := coreOf(t, cases.Find(t, "nest_lock_order").StartAlone(t, build))
		taken := captureTarget(t, file)
		var want []snapshot.Stack
		for _, thread := range taken.Latest()[0].Threads {
			want = append(want, taken.Stacks[thread.Stack])
		}
		got, err := stacksOf(t, file)
		must(t, err)
		same(t, "stacks", want, got)
	})
}

// These wrap a target, and keep only some of its methods.
type (
	bareTarget struct{ target.Target }

	withoutOpenModule struct{ target.Target }
	withoutModules    struct{ target.Target }

	withoutThreads struct {
		target.Target
		modulesInterface
	}
	// Under its own name the field would hide the method.
	modulesInterface = target.Modules
)

func (withoutOpenModule) Modules() ([]target.Module, error)          { return nil, nil }
func (withoutModules) OpenModule(target.Module) (target.File, error) { return nil, os.ErrNotExist }

// linkerListOnly knows one symbol, and no modules.
type linkerListOnly struct {
	target.Target
	threadsInterface
	list target.Address
}

type threadsInterface = target.Threads

func (l linkerListOnly) LookupSymbol(name string) (target.Address, bool) {
	return l.list, name == "_r_debug" && l.list != 0
}

func TestAnErrorNamesTheInterfaceThatATargetLacks(t *testing.T) {
	file := coreOf(t, cases.Find(t, "nest_lock_order").StartAlone(t, testjob.GCC()))
	lacking := map[string]target.Target{}
	lacking["neither target.Modules nor target.Symbols. A type that wraps"] = bareTarget{file}
	lacking["target.Modules: it lacks the method OpenModule"] = withoutOpenModule{file}
	lacking["target.Modules: it lacks the method Modules"] = withoutModules{file}
	lacking["its symbol _r_debug leads to no libraries"] = linkerListOnly{file, file, 0}
	lacking["does not implement target.Threads"] = withoutThreads{file, file}
	for complaint, process := range lacking {
		_, err := stacksOf(t, process)
		contains(t, fmt.Sprint(err), "target.")
		contains(t, fmt.Sprint(inspect.Read(t.Context(), process, readOpenMPThreads)), complaint)
		taken := captureTarget(t, process)
		contains(t, strings.Join(taken.Latest()[0].Problems, "\n"), complaint)
		same(t, "verdict of one that "+complaint, diagnose.Unknown, diagnose.Explain(taken).Verdict)
	}
}

func readOpenMPThreads(view *inspect.View) error {
	runtime, err := view.OpenMP()
	if err != nil {
		return err
	}
	for _, err := range runtime.Threads() {
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetful does not know one register.
type forgetful struct {
	*core.File
	register int
}

func (f forgetful) Threads() ([]target.Thread, error) {
	threads, err := f.File.Threads()
	threads = slices.Clone(threads)
	for i := range threads {
		registers := *threads[i].Registers
		registers.General = slices.Clone(registers.General)
		registers.General[f.register] = 0
		registers.Unknown = 1 << f.register
		threads[i].Registers = &registers
	}
	return threads, err
}

func TestARegisterThatIsNotKnownGivesNoWrongVerdict(t *testing.T) {
	const generalRegisters, stackPointer, r11 = 16, 7, 11
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		for _, policy := range [][]string{testjob.Sleeping(), testjob.Spinning()} {
			file := coreOf(t, cases.Find(t, "nest_lock_order").StartAlone(t, build, policy...))
			for register := range generalRegisters {
				if register == stackPointer {
					continue
				}
				verdict := diagnose.Explain(captureTarget(t, forgetful{File: file, register: register})).Verdict
				if verdict != diagnose.Deadlock && (verdict != diagnose.Unknown || register == r11) {
					t.Errorf("%v: without register %d the verdict is %s", policy, register, verdict)
				}
			}
		}
	})
}

func linkerListOf(t *testing.T, pid int) (list target.Address) {
	_, err := fmt.Sscanf(having(exportedBy(t, pid), " _r_debug ")[0], "symbol _r_debug %d", &list)
	must(t, err)
	return list
}

func TestTheLinkersListLeadsToAProgramThatWasStartedByARelativePath(t *testing.T) {
	program := testjob.GCC().Compile(t, "hangs/openmp/nest_lock_order.c")
	dir, name := filepath.Split(program)
	starts := map[string]string{
		"relative":         `ln -s "$1" here; exec "./here/$2"`,
		"by PATH":          `PATH="$1" exec "$2"`,
		"by another name":  `ln -s "$1" here; exec -a solver "here/$2"`,
		"relative library": `ln -s /usr/lib/x86_64-linux-gnu lib; LD_LIBRARY_PATH=lib exec "$1/$2"`,
	}
	for how, script := range starts {
		t.Run(how, func(t *testing.T) {
			job := testjob.RunAlone(t, testjob.Sleeping(), "bash", "-c", script, "bash", dir, name)
			job.AwaitRest()
			list := linkerListOf(t, job.PIDs[0])
			file := coreOf(t, job)
			want := diagnose.Explain(captureTarget(t, file))
			got := captureTarget(t, linkerListOnly{file, file, list})
			same(t, "problems", nil, got.Latest()[0].Problems)
			contains(t, want.Findings[0].Summary, "nest_lock_order.c:")
			same(t, "finding", want.Findings[0].Summary, diagnose.Explain(got).Findings[0].Summary)
		})
	}
}
