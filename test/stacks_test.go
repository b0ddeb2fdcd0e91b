package test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// addresses gives each thread's machine frames.
func (d stacksDocument) addresses() map[int][]uint64 {
	stacks := map[int][]uint64{}
	for _, p := range d.Processes {
		for _, thread := range p.Threads {
			for _, f := range thread.Frames {
				pc, _ := strconv.ParseUint(f.PC, 0, 64)
				if !f.Inlined {
					stacks[thread.OSThread] = append(stacks[thread.OSThread], pc)
				}
			}
		}
	}
	return stacks
}

// from returns a thread's frames from the first that has a function or a module outwards.
func (d stacksDocument) from(name string) []frame {
	for _, p := range d.Processes {
		for _, thread := range p.Threads {
			at := slices.IndexFunc(thread.Frames, func(f frame) bool { return f.Function == name || f.Module == name })
			if at >= 0 {
				return thread.Frames[at:]
			}
		}
	}
	return nil
}

func functionsOf(frames []frame) string {
	var names []string
	for _, f := range frames {
		names = append(names, f.Function)
	}
	return strings.Join(names, " ")
}

func euStack(t *testing.T, pids ...int) map[int][]uint64 {
	t.Helper()
	testjob.Need(t, "eu-stack")
	stacks := map[int][]uint64{}
	var tid, depth int
	var pc uint64
	for _, pid := range words(pids) {
		for line := range strings.Lines(run(t, "eu-stack", "-q", "-n", "0", "-p", pid).stdout) {
			_, _ = fmt.Sscanf(line, "TID %d:", &tid)
			if _, err := fmt.Sscanf(line, "#%d %v", &depth, &pc); err == nil {
				stacks[tid] = append(stacks[tid], pc)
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
		for _, name := range []string{"healthy", "split_halves"} {
			t.Run(name, func(t *testing.T) {
				c := cases.Find(t, name)
				job := build.Run(t, c.Source, c.Ranks)
				for range testjob.Rounds(12, 60) / c.Ranks {
					job.Stop()
					document, _ := ask[stacksDocument](t, "stacks", job.Target())
					same(t, "addresses", euStack(t, job.PIDs...), document.addresses())
					job.Signal(syscall.SIGCONT, job.PIDs...)
				}
			})
		}
	})
}

// stopInVDSO stops a process again and again, until eu-stack finds a thread in the vdso.
func stopInVDSO(t *testing.T, job *testjob.Job) {
	testjob.Need(t, "eu-stack")
	testjob.Eventually(t, func() error {
		job.Signal(syscall.SIGCONT, job.Launcher)
		// The pause picks a moment; nothing depends on its length.
		time.Sleep(time.Millisecond)
		job.Stop()
		if !strings.Contains(run(t, "eu-stack", "-q", "-m", "-p", job.Target()).stdout, "[vdso") {
			return errors.New("no thread is in the vdso")
		}
		return nil
	})
}

func TestStacksPassThroughSignalFramesInliningAndTheVDSO(t *testing.T) {
	const source = "stacks/shapes.cpp"
	at := func(function, mark string) site {
		return site{Function: function, File: testjob.Source(source), Line: testjob.LineOf(t, source, mark)}
	}
	for _, compile := range []string{"g++", "clang++-19", "g++ -O0", "g++ -static", "g++ -no-pie -gdwarf-4"} {
		t.Run(compile, func(t *testing.T) {
			line := strings.Fields(compile)
			job := testjob.RunAlone(t, nil, testjob.CompileWith(t, line[0], source, line[1:]...))
			job.AwaitRest()
			stopInVDSO(t, job)
			document, _ := ask[stacksDocument](t, "stacks", job.Target())
			same(t, "addresses", euStack(t, job.Launcher), document.addresses())
			contains(t, functionsOf(document.from("[vdso]")), "read_clock")
			contains(t, functionsOf(document.from("on_signal")), "interrupted", "take_signal")

			grid := document.from("solver::Grid<double>::rest")
			if len(grid) < 2 || !grid[0].Inlined {
				t.Fatalf("the inlined frame is missing from %+v", document)
			}
			same(t, "the inlined site", at("solver::Grid<double>::rest", "// innermost"), grid[0].site)
			same(t, "its caller", at("solver::Grid<double>::relax", "// inlined here"), grid[1].site)

			fromCore, _ := ask[stacksDocument](t, "stacks", job.Gcore())
			same(t, "addresses in the core", document.addresses(), fromCore.addresses())
		})
	}
}

func TestFortranNamesAreThoseOfTheSource(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.Compile(t, "stacks/procedures.f90", "-O0"))
	job.AwaitRest()
	contains(t, rankscope(t, "stacks", job.Target()).stdout,
		"\nweather  procedures.f90:22", "\nadvance  procedures.f90:16", "\nheat::diffuse  procedures.f90:8")
}

func TestPythonFramesAreReadInEachGeneration(t *testing.T) {
	const source = "stacks/nested.py"
	at := func(function, mark string) site {
		return site{Function: function, File: testjob.Source(source), Line: testjob.LineOf(t, source, mark)}
	}
	want := []site{at("größe", "# sleeps"), at("step", "# maps"), at("<module>", "# starts")}
	for _, version := range []string{"3.9", "3.10", "3.12", "3.14"} {
		t.Run(version, func(t *testing.T) {
			python := filepath.Join(testjob.Installed("python-"+version), "bin", "python")
			testjob.Need(t, python)
			job := testjob.RunAlone(t, nil, python, testjob.Source(source))
			job.AwaitRest()
			document, _ := ask[stacksDocument](t, "stacks", job.Target())
			var got []site
			for _, f := range document.Processes[0].Threads[0].Frames {
				if f.File == testjob.Source(source) {
					got = append(got, f.site)
				}
			}
			same(t, "frames", want, got)
		})
	}
}

func TestCallsAreNamedAsWrittenWhereTailCallsEraseFrames(t *testing.T) {
	const source = "mpi/tail_calls.c"
	want := answer{Verdict: "stalled", Culprits: []int{2}, Calls: []string{"Probe", "Finalize", "-"}}
	line := testjob.LineOf(t, source, "MPI_Probe(")
	wantSite := site{Function: "await_message", File: testjob.Source(source), Line: line}
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian()}, testjob.OpenMPI4(), testjob.OpenMPI5())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for _, flag := range []string{"-fplt", "-fno-plt", "-fcf-protection=full"} {
			t.Run(flag, func(t *testing.T) {
				job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{build.Compile(t, source, flag)}})
				same(t, "site", wantSite, expectVerdictAtRest(t, want, job).Processes[0].Site)
			})
		}
	})
}

func TestStacksOfRanksAreMergedIntoOneTree(t *testing.T) {
	job := cases.Find(t, "early_return").StartOn(t, testjob.Debian())
	contains(t, rankscope(t, "stacks", job.Target()).stdout,
		"main  early_return.c:14  [0,2-3]\nMPI_Allreduce\n", "main  early_return.c:16  [1]\nMPI_Finalize\n")
	contains(t, rankscope(t, "stacks", job.Target(), "--all").stdout,
		"├─ main  early_return.c:14  [0,2-3]", "ompi_request_default_wait", "libpmix")
}
