package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const (
	solverSource  = "sites/solver.c"
	callerSource  = "sites/program.c"
	debiansPython = "/usr/bin/python3"
)

// userLine has the keys that `why` gives the place of a thread.
type userLine struct {
	Site        site   `json:"site"`
	LibraryCall string `json:"library_call"`
	PythonCall  string `json:"python_call"`
}

type userLinesDocument struct {
	Processes []struct {
		userLine
		Threads []userLine `json:"threads"`
	} `json:"processes"`
}

func lineWith(t *testing.T, source, function, mark string) site {
	return site{Function: function, File: testjob.Source(source), Line: testjob.LineOf(t, source, mark)}
}

// userLinesOf runs a process without MPI. It gives the places of its threads, which a saved snapshot must keep.
func userLinesOf(t *testing.T, env []string, command ...string) []userLine {
	job := testjob.RunAlone(t, env, command...)
	job.AwaitRest()
	document, _ := ask[userLinesDocument](t, "why", capture(t, job.Target()))
	return document.Processes[0].Threads
}

// moveTo puts a file at a path, and makes the folders for it.
func moveTo(t *testing.T, file string, path ...string) string {
	target := filepath.Join(path...)
	must(t, os.MkdirAll(filepath.Dir(target), 0o700))
	must(t, os.Rename(file, target))
	return target
}

// solverBuild says how solver.c and its caller are built, and in which folders they lie.
type solverBuild struct {
	libraryFolder, programFolder string
	libraryFlags, programFlags   []string
	static                       bool
}

func (b solverBuild) program(t *testing.T) string {
	root := t.TempDir()
	form := []string{"-shared", "-fPIC"}
	name := "libsolver.so"
	if b.static {
		form = []string{"-c"}
		name = "solver.o"
	}
	library := testjob.Compile(t, solverSource, slices.Concat(form, b.libraryFlags)...)
	library = moveTo(t, library, root, b.libraryFolder, name)
	program := testjob.Compile(t, callerSource, append([]string{library}, b.programFlags...)...)
	return moveTo(t, program, root, b.programFolder, "program")
}

func TestTheSiteIsTheUsersHoweverALibraryIsBuilt(t *testing.T) {
	inProgram := userLine{Site: lineWith(t, callerSource, "main", "/* calls"), LibraryCall: "solver_wait"}
	inLibrary := userLine{
		Site:        lineWith(t, solverSource, "solver_wait_inside", "the library waits"),
		LibraryCall: "pause",
	}
	noLines, stripped := []string{"-g0"}, []string{"-s"}
	builds := []struct {
		name  string
		build solverBuild
		want  userLine
	}{
		{"without lines", solverBuild{libraryFlags: noLines}, inProgram},
		{"stripped", solverBuild{libraryFlags: stripped, programFlags: []string{"-O0"}}, inProgram},
		{"static without lines", solverBuild{libraryFlags: noLines, static: true}, inProgram},
		{"installed with lines", solverBuild{libraryFolder: "sw/solver/1.0/lib64", programFolder: "run"}, inProgram},
		{"the user's own", solverBuild{libraryFolder: "build/lib", programFolder: "build/bin"}, inLibrary},
		{"the user's own below a stripped program", solverBuild{programFlags: stripped}, inLibrary},
		{
			"no lines at all",
			solverBuild{libraryFlags: noLines, programFlags: noLines},
			userLine{Site: site{Function: "main"}, LibraryCall: "solver_wait"},
		},
	}
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) {
			same(t, "the line", b.want, userLinesOf(t, nil, b.build.program(t), "call")[0])
		})
	}
}

func TestAStrippedProgramGivesItsModuleAndOffset(t *testing.T) {
	build := solverBuild{libraryFolder: "sw/lib", programFolder: "run", programFlags: []string{"-s"}}
	got := userLinesOf(t, nil, build.program(t), "call")[0]
	same(t, "the call", "solver_wait", got.LibraryCall)
	if !regexp.MustCompile(`^program\+0x[0-9a-f]+$`).MatchString(got.Site.Function) {
		t.Errorf("the site is %+v", got.Site)
	}
}

func TestTheSiteIsTheUsersHoweverALibraryIsCalled(t *testing.T) {
	program := solverBuild{libraryFlags: []string{"-g0"}}.program(t)
	// The last thread of each mode counts.
	modes := map[string]userLine{
		"passed_on": {Site: lineWith(t, callerSource, "main", "is passed on"), LibraryCall: "solver_pass_on"},
		"callback":  {Site: lineWith(t, callerSource, "monitor", "the callback waits"), LibraryCall: "sleep"},
		"tail_call": {Site: lineWith(t, callerSource, "finish", "ends with the call"), LibraryCall: "solver_wait"},
		"thread":    {Site: site{Function: "solver_wait_inside"}, LibraryCall: "pause"},
	}
	for mode, want := range modes {
		t.Run(mode, func(t *testing.T) {
			lines := userLinesOf(t, nil, program, mode)
			same(t, "the line", want, lines[len(lines)-1])
		})
	}
}

func TestALanguagesOwnLibraryIsNamedAsTheSourceHasIt(t *testing.T) {
	const cxx, fortran = "sites/headers.cpp", "sites/input.f90"
	programs := map[string]userLine{
		cxx:     {Site: lineWith(t, cxx, "main", "// waits"), LibraryCall: "std::condition_variable::wait"},
		fortran: {Site: lineWith(t, fortran, "settings::read_steps", "! reads"), LibraryCall: "READ"},
	}
	for source, want := range programs {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(filepath.Base(source)+level, func(t *testing.T) {
				same(t, "the line", want, userLinesOf(t, nil, testjob.Compile(t, source, level))[0])
			})
		}
	}
}

func TestAScriptsLineNamesTheEntryBehindItsBinding(t *testing.T) {
	const source = "sites/binding.py"
	testjob.Need(t, debiansPython)
	library := testjob.Compile(t, solverSource, "-shared", "-fPIC", "-g0")
	want := userLine{Site: lineWith(t, source, "<module>", "# calls"), LibraryCall: "solver_wait"}
	same(t, "the line", want, userLinesOf(t, nil, debiansPython, testjob.Source(source), library)[0])
}

func TestAnInstalledPackageThatWasStartedIsTheUsers(t *testing.T) {
	const source = "sites/simulation.py"
	testjob.Need(t, debiansPython)
	prefix := t.TempDir()
	packages := filepath.Join(prefix, "lib/python3/site-packages")
	module, command := filepath.Join(packages, "simulation.py"), filepath.Join(prefix, "bin/simulate")
	must(t, os.MkdirAll(packages, 0o700))
	must(t, os.MkdirAll(filepath.Dir(command), 0o700))
	must(t, os.Symlink(testjob.Source(source), module))
	must(t, os.WriteFile(command, []byte("from simulation import main\nmain()\n"), 0o600))

	want := site{Function: "main", File: module, Line: testjob.LineOf(t, source, "# waits")}
	for name, arguments := range map[string][]string{"as a module": {"-m", "simulation"}, "by its command": {command}} {
		t.Run(name, func(t *testing.T) {
			got := userLinesOf(t, []string{"PYTHONPATH=" + packages}, append([]string{debiansPython}, arguments...)...)
			same(t, "the line", userLine{Site: want, LibraryCall: "Queue.get", PythonCall: "Queue.get"}, got[0])
		})
	}
}

func TestTheLibraryCallShowsWhereverASiteDoes(t *testing.T) {
	const source = "field/site_in_library.c"
	build := testjob.Debian()
	library := build.Compile(t, source, "-DLIBRARY", "-shared", "-fPIC", "-g0")
	program := build.Compile(t, source, "-I"+testjob.Source("hangs"), library)
	job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{program}})
	job.AwaitRest()
	saved := capture(t, job.Target())
	timeline := filepath.Join(t.TempDir(), "job.paje")
	rankscope(t, "watch", job.Target(), "--duration", "0.2", "-o", timeline)

	const line = "solver_sum at site_in_library.c:20"
	contains(t, rankscope(t, "why", saved).stdout, "via "+line, line+" main")
	contains(t, rankscope(t, "why", saved, "--format", "dot").stdout, line)
	page := rankscope(t, "report", "-o", "-", saved).stdout
	contains(t, page, ">solver_sum</text>", ">site_in_library.c:20 main</text>")
	contains(t, readFile(t, timeline), line)
	contains(t, rankscope(t, "stacks", saved).stdout, "solver_comm_reduce_", "solver_comm_fence_")
}
