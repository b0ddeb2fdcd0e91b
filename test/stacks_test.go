package test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

type frame struct {
	site
	PC      string `json:"pc"`
	Module  string `json:"module"`
	Inlined bool   `json:"inlined"`
}

type stacksDocument struct {
	Processes []struct {
		process
		Threads []struct {
			OSThread int     `json:"os_tid"`
			Frames   []frame `json:"frames"`
		} `json:"threads"`
	} `json:"processes"`
}

// addresses gives each thread's machine frames.
func (d stacksDocument) addresses() map[int][]uint64 {
	stacks := map[int][]uint64{}
	for _, p := range d.Processes {
		for _, thread := range p.Threads {
			for _, f := range thread.Frames {
				if pc, _ := strconv.ParseUint(f.PC, 0, 64); !f.Inlined {
					stacks[thread.OSThread] = append(stacks[thread.OSThread], pc)
				}
			}
		}
	}
	return stacks
}

// find returns the frames of the thread that has one with the function, or the module.
func (d stacksDocument) find(name string) []frame {
	for _, p := range d.Processes {
		for _, thread := range p.Threads {
			if slices.ContainsFunc(thread.Frames, func(f frame) bool { return f.Function == name || f.Module == name }) {
				return thread.Frames
			}
		}
	}
	return nil
}

func euStack(t *testing.T, pids ...int) map[int][]uint64 {
	t.Helper()
	testjob.Need(t, "eu-stack")
	stacks, tid := map[int][]uint64{}, 0
	for _, pid := range pids {
		for line := range strings.Lines(execute(t, exec.Command("eu-stack", "-q", "-n", "0", "-p", strconv.Itoa(pid))).stdout) {
			var depth int
			var pc uint64
			if _, err := fmt.Sscanf(line, "#%d %v", &depth, &pc); err == nil {
				stacks[tid] = append(stacks[tid], pc)
			} else {
				_, _ = fmt.Sscanf(line, "TID %d:", &tid)
			}
		}
	}
	if len(stacks) < len(pids) {
		t.Fatalf("eu-stack gave %d stacks for %d processes", len(stacks), len(pids))
	}
	return stacks
}

func TestStackAddressesEqualThoseOfEuStack(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		// A healthy job is caught at a different instruction each time.
		for source, ranks := range map[string]int{"hangs/mpi/healthy.c": 2, "hangs/mpi/split_halves.c": 6} {
			t.Run(filepath.Base(source), func(t *testing.T) {
				job := build.Run(t, source, ranks)
				for range 30 / ranks {
					job.Stop()
					document, _ := ask[stacksDocument](t, "stacks", job.Target())
					same(t, "addresses", euStack(t, job.PIDs...), document.addresses())
					job.Signal(syscall.SIGCONT, job.PIDs...)
				}
			})
		}
	})
}

func TestStacksPassThroughSignalFramesInliningAndTheVDSO(t *testing.T) {
	const source = "stacks/shapes.cpp"
	for _, compile := range [][]string{{"g++"}, {"clang++-19"}, {"g++", "-O0"}, {"g++", "-static"}, {"g++", "-no-pie", "-gdwarf-4"}} {
		t.Run(strings.Join(compile, " "), func(t *testing.T) {
			job := testjob.Start(t, nil, testjob.CompileWith(t, compile[0], source, compile[1:]...))
			job.AwaitReady(1)
			var document stacksDocument
			testjob.Eventually(t, func() error {
				job.Signal(syscall.SIGCONT, job.Launcher)
				rankscope(t, "version")
				job.Stop()
				if document, _ = ask[stacksDocument](t, "stacks", job.Target()); document.find("[vdso]") == nil {
					return errors.New("no thread is in the vdso")
				}
				return nil
			})
			same(t, "addresses", euStack(t, job.Launcher), document.addresses())

			functions := func(frames []frame) (names []string) {
				for _, f := range frames {
					names = append(names, f.Function)
				}
				return names
			}
			contains(t, fmt.Sprint(functions(document.find("[vdso]"))), "read_clock")
			contains(t, fmt.Sprint(functions(document.find("on_signal"))), "interrupted", "take_signal")
			grid := document.find("solver::Grid<double>::rest")
			at := slices.IndexFunc(grid, func(f frame) bool { return f.Inlined && f.Function == "solver::Grid<double>::rest" })
			if at < 0 {
				t.Fatalf("the inlined frame is missing from %+v", document)
			}
			same(t, "sites", []site{
				{"solver::Grid<double>::rest", testjob.Source(source), testjob.LineOf(t, source, "// innermost")},
				{"solver::Grid<double>::relax", testjob.Source(source), testjob.LineOf(t, source, "// inlined here")},
			}, []site{grid[at].site, grid[at+1].site})

			fromCore, _ := ask[stacksDocument](t, "stacks", job.Gcore())
			same(t, "addresses in the core", document.addresses(), fromCore.addresses())
		})
	}
}

func TestFortranNamesAreThoseOfTheSource(t *testing.T) {
	job := testjob.Start(t, nil, testjob.Compile(t, "stacks/procedures.f90", "-O0"))
	job.AwaitReady(1)
	job.AwaitState(job.Launcher, 'S')
	contains(t, rankscope(t, "stacks", job.Target()).stdout, "\nweather  procedures.f90:22", "\nadvance  procedures.f90:16", "\nheat::diffuse  procedures.f90:8")
}

func TestCallsAreNamedAsWrittenWhereTailCallsEraseFrames(t *testing.T) {
	const source = "mpi/tail_calls.c"
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		for _, flag := range []string{"-fplt", "-fno-plt", "-fcf-protection=full"} {
			t.Run(flag, func(t *testing.T) {
				job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{build.Compile(t, source, flag)}})
				document := awaitVerdict(t, hang{verdict: "stalled", culprits: []int{2}, calls: []string{"Probe", "Finalize", "-"}}, job.Target())
				same(t, "site", site{"await_message", testjob.Source(source), testjob.LineOf(t, source, "MPI_Probe(")}, document.Processes[0].Site)
			})
		}
	})
}

func TestStacksOfRanksAreMergedIntoOneTree(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/early_return.c", 4)
	awaitVerdict(t, hang{verdict: "deadlock", calls: []string{"Allreduce", "Finalize", "Allreduce", "Allreduce"}}, job.Target())
	contains(t, rankscope(t, "stacks", job.Target()).stdout,
		"main  early_return.c:14  [0,2-3]\nMPI_Allreduce\n", "main  early_return.c:16  [1]\nMPI_Finalize\n")
	contains(t, rankscope(t, "stacks", job.Target(), "--all").stdout, "├─ main  early_return.c:14  [0,2-3]", "ompi_request_default_wait", "libpmix")
}
