package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// This file runs OMPD libraries inside gdb: under LLVM's plugin, and under the tool of testdata/ompd/tool.py.

const stopsSource = "ompd/stops.c"

// cLibrary returns the path of a library that a target of make builds.
func cLibrary(t testing.TB, name string) string {
	testjob.Need(t, "make", "gcc")
	path := filepath.Join(scratch, "librankscope_"+name+".so")
	if _, err := os.Stat(path); err != nil {
		shell(t, testjob.Source(".."), `make "$1" BIN="$2"`, name, scratch)
	}
	return path
}

// withLLVMsLibrary is the runtime that comes with libompd, and has the symbols which that needs.
func withLLVMsLibrary(t testing.TB) (build testjob.OpenMP, library string) {
	build = testjob.Libomp("23", testjob.Clang().Compiler)
	library = filepath.Join(filepath.Dir(build.Library), "libompd.so")
	if _, err := os.Stat(library); err != nil {
		testjob.Skip(t, "LLVM's libompd is not installed")
	}
	return build, library
}

// pointPluginAt gives the command that loads the script of gdb-init for a library.
func pointPluginAt(t testing.TB, library string) string {
	plugins, _ := filepath.Glob("/usr/lib/llvm-*/share/gdb/python/ompd")
	if len(plugins) == 0 {
		testjob.Skip(t, "LLVM's OMPD plugin for gdb is not installed")
	}
	return "source " + writeFile(t, t.TempDir(), "ompd.gdb", rankscope(t, "gdb-init", "--ompd", library).stdout)
}

// inGDBWithSymbols runs commands in a gdb that reads debug information, and gives what each one printed.
func inGDBWithSymbols(t testing.TB, setUp []string, commands ...string) []string {
	t.Helper()
	// Without the C library's own debug information gdb starts much faster.
	return runGDB(t, []string{"-iex", "set debug-file-directory /nonexistent"}, setUp, commands)
}

// answers are those of the tool, by their path.
type answers map[string]string

// toolHost is one way in which a debugger serves the library.
type toolHost struct {
	name string
	// offersRegisters says that it also has rankscope's extension.
	offersRegisters bool
}

func callbacksAlone() toolHost { return toolHost{name: "callbacks"} }

func withRegisters() toolHost { return toolHost{name: "registers", offersRegisters: true} }

// askTool calls one function of the tool for each library in turn, in a gdb that has a process.
func askTool(t *testing.T, host toolHost, setUp []string, function string, libraries ...string) []answers {
	t.Helper()
	setUp = append(setUp, "source "+testjob.Source("ompd/tool.py"))
	if host.offersRegisters {
		setUp = append(setUp, pointPluginAt(t, cLibrary(t, "ompd")), "ompd init")
	}
	var commands []string
	for _, library := range libraries {
		commands = append(commands, fmt.Sprintf("python %s(%q)", function, library))
	}
	var all []answers
	for _, output := range inGDBWithSymbols(t, setUp, commands...) {
		all = append(all, parseAnswers(output))
	}
	return all
}

func parseAnswers(output string) answers {
	parsed := answers{}
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		if reason, ok := strings.CutPrefix(line, "printed: "); ok {
			parsed["printed"] += reason
		}
		if answer, ok := strings.CutPrefix(line, "? "); ok {
			path, value, _ := strings.Cut(answer, " = ")
			parsed[path] = value
		}
	}
	return parsed
}

// askOurLibrary calls every function on every thread of a job.
func askOurLibrary(t *testing.T, host toolHost, job *testjob.Job) answers {
	t.Helper()
	return askTool(t, host, attachAll(job.PIDs[0]), "show_all", cLibrary(t, "ompd"))[0]
}

// expect holds the answers against some that are wanted.
func (a answers) expect(t *testing.T, want answers) {
	t.Helper()
	got := answers{}
	for path := range want {
		got[path] = a[path]
	}
	same(t, "answers", want, got)
}

// count says how often each answer is given to the questions whose path has an ending.
func (a answers) count(ending string) map[string]int {
	counts := map[string]int{}
	for path, value := range a {
		if strings.HasSuffix(path, ending) {
			counts[value]++
		}
	}
	return counts
}

// stoppedOpenMP is a program that has come to rest, and stays the same for each debugger that looks.
func stoppedOpenMP(t testing.TB, env []string, program, mode string) *testjob.Job {
	job := testjob.RunAlone(t, append(testjob.Sleeping(), env...), program, mode)
	job.AwaitRest()
	job.Stop()
	return job
}
