package test

import (
	"fmt"
	"io"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests hang Debian's builds of real applications, as their users do.

const (
	h5pySource       = "applications/checkpoint.py"
	petscSource      = "applications/solve.py"
	lammpsSource     = "applications/melt.lmp"
	applicationRanks = 3
)

// applicationHang is one way to hang an application.
type applicationHang struct {
	mode string
	want answer
	// The thread of rank is at line.
	rank int
	line userLine
	// text has parts of what `why` must say.
	text []string
}

func (h applicationHang) verify(t *testing.T, job *testjob.Job) {
	job.AwaitRest()
	saved := capture(t, job.Target())
	document, r := ask[cases.Why](t, "why", saved)
	text := rankscope(t, "why", saved).stdout
	err := h.want.Check(document, r.status)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	same(t, "the line", h.line, decode[userLinesDocument](t, r).Processes[h.rank].userLine)
	contains(t, text, h.text...)
	lacks(t, text, "only be slow")
}

func stallOf(culprits ...int) answer { return answer{Verdict: "stalled", Culprits: culprits} }

// fifoWithoutPeer makes the FIFO that the applications open, and gives the variable by which they find it.
func fifoWithoutPeer(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "input.fifo")
	must(t, syscall.Mkfifo(path, 0o600))
	return "FIFO=" + path
}

func startScript(t *testing.T, source, mode string, env ...string) *testjob.Job {
	return testjob.Debian().Start(t, testjob.Launch{
		Ranks:   applicationRanks,
		Command: append(testjob.MPI4Py(t, source), mode),
		Env:     append(env, fifoWithoutPeer(t), "OPENBLAS_NUM_THREADS=1"),
	})
}

// needFile gives the first file that matches a pattern.
func needFile(t *testing.T, pattern, debianPackage string) string {
	files, err := filepath.Glob(pattern)
	must(t, err)
	if len(files) == 0 {
		testjob.Skip(t, debianPackage+" is not installed")
	}
	return files[0]
}

func startH5py(t *testing.T, mode string) *testjob.Job {
	needFile(t, "/usr/lib/python3/dist-packages/h5py/_debian_h5py_mpi", "python3-h5py-mpi")
	return startScript(t, h5pySource, mode)
}

func startPETSc(t *testing.T, mode string) *testjob.Job {
	// Without PETSc's development package, nothing on Python's path leads there.
	module := needFile(t, "/usr/lib/petscdir/*/*-real/lib/python3/dist-packages/petsc4py", "python3-petsc4py")
	return startScript(t, petscSource, mode, "PYTHONPATH="+filepath.Dir(module))
}

// startLAMMPS waits until its input has come to the command before the hang.
func startLAMMPS(t *testing.T, mode string) *testjob.Job {
	testjob.Need(t, "lmp")
	command := []string{testjob.Source("applications/announce"), "lmp"}
	if mode != "stdin" {
		command = append(command, "-in", testjob.Source(lammpsSource), "-var", "mode", mode)
	}
	job := testjob.Debian().Start(t, testjob.Launch{
		Ranks:   applicationRanks,
		Command: command,
		Env:     []string{fifoWithoutPeer(t), "OMP_NUM_THREADS=1"},
	})
	if mode == "stdin" {
		_, err := io.WriteString(job.Input, "shell echo started\n")
		must(t, err)
	}
	job.AwaitOutput("started")
	return job
}

func verifyHangs(t *testing.T, start func(*testing.T, string) *testjob.Job, hangs []applicationHang) {
	for _, hang := range hangs {
		t.Run(hang.mode, func(t *testing.T) { hang.verify(t, start(t, hang.mode)) })
	}
}

func TestHangsOfH5pyHaveTheUsersLineAndTheCause(t *testing.T) {
	at := func(function, mark, method, entry string) userLine {
		return userLine{Site: lineWith(t, h5pySource, function, mark), PythonCall: method, LibraryCall: entry}
	}
	created := at("create_alone", "# creates alone", "Group.create_dataset", "H5Dcreate2")
	always := []applicationHang{
		{
			mode: "create_alone", want: deadlock(1), rank: 1, line: created,
			text: []string{
				fmt.Sprintf("H5Dcreate2 at checkpoint.py:%d", created.Site.Line),
				"create_dataset is collective",
			},
		},
		{
			mode: "read_fifo", want: stallOf(1), rank: 1, line: at("read_fifo", "# loads", "loadtxt", "loadtxt"),
			text: []string{"input.fifo", "File.__exit__"},
		},
	}
	verifyHangs(t, startH5py, testjob.Tiered(always, []applicationHang{
		{
			mode: "open_alone", want: deadlock(1), rank: 1,
			line: at("open_file", "# opens", "File.__init__", "H5Pset_fapl_mpio"),
		},
		{
			mode: "close_alone", want: deadlock(1), rank: 1,
			line: at("close_alone", "# closes alone", "File.close", "H5Idec_ref"),
			text: []string{"File.close is collective"},
		},
		{
			mode: "skip_write", want: deadlock(1), rank: 0,
			line: at("skip_write", "# writes together", "Dataset.__setitem__", "H5Dwrite"),
		},
		{
			mode: "raise_in_with", want: deadlock(1), rank: 1,
			line: at("raise_in_with", "# leaves the block", "File.__exit__", "H5Idec_ref"),
			text: []string{"KeyError"},
		},
	}...))
}

func TestHangsOfPETScHaveTheUsersLineAndTheCause(t *testing.T) {
	at := func(function, mark, entry string) userLine {
		return userLine{Site: lineWith(t, petscSource, function, mark), LibraryCall: entry}
	}
	assembled := at("skip_assembly", "# assembles", "MatAssemblyBegin")
	always := []applicationHang{
		{
			mode: "skip_assembly", want: deadlock(1), rank: 0, line: assembled,
			text: []string{fmt.Sprintf("MatAssemblyBegin at solve.py:%d", assembled.Site.Line)},
		},
		{
			mode: "raises", want: deadlock(1), rank: 0, line: at("raises", "# solves without it", "KSPSolve"),
			text: []string{"PetscFinalize", "-m mpi4py"},
		},
	}
	verifyHangs(t, startPETSc, testjob.Tiered(always, []applicationHang{
		{
			mode: "norm_alone", want: deadlock(1), rank: 1, line: at("norm_alone", "# takes the norm", "VecNorm"),
			text: []string{"VecNorm is collective"},
		},
		{
			mode: "monitor_reads", want: stallOf(1), rank: 1, line: at("monitor", "# asks", ""),
			text: []string{"input.fifo", "KSPSolve at solve.py"},
		},
	}...))
}

func TestHangsOfLAMMPSHaveTheFunctionThatWaitsAndTheCause(t *testing.T) {
	in := func(function, call string) userLine {
		return userLine{Site: site{Function: "LAMMPS_NS::" + function}, LibraryCall: call}
	}
	fifo := []string{"input.fifo"}
	always := []applicationHang{
		{mode: "stdin", want: stallOf(0), line: in("Input::file", "fgets"), text: []string{"standard input"}},
		{
			mode: "shell", want: stallOf(0), line: in("Input::shell", "system"),
			text: []string{"child `cat`", "input.fifo"},
		},
	}
	verifyHangs(t, startLAMMPS, testjob.Tiered(always, []applicationHang{
		{mode: "data", want: stallOf(0, 1, 2), line: in("utils::file_is_readable", "fopen"), text: fifo},
		{mode: "include", want: stallOf(0), line: in("Input::include", "fopen"), text: fifo},
		{mode: "dump", want: stallOf(0), line: in("Dump::openfile", "fopen"), text: fifo},
		{mode: "branch", want: deadlock(), rank: 1, line: in("Modify::init", ""), text: []string{"Input::file"}},
	}...))
}

func TestHealthyApplicationsAreRunning(t *testing.T) {
	s := soak{captures: testjob.Rounds(2, 40)}
	applications := map[string]func(*testing.T, string) *testjob.Job{
		"h5py":     startH5py,
		"petsc4py": startPETSc,
		"LAMMPS":   startLAMMPS,
	}
	for name, start := range applications {
		t.Run(name, func(t *testing.T) { s.verify(t, start(t, "healthy"), testjob.Exhaustive()) })
	}
	s.expectMostlyRunning(t)
}
