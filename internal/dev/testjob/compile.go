package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// root is the checkout. It is found before any test changes its working folder.
var root = findRoot()

func findRoot() string {
	dir, _ := os.Getwd()
	for !exists(filepath.Join(dir, "go.mod")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// Source returns the path of a file in testdata.
func Source(name string) string { return filepath.Join(root, "testdata", name) }

// LineOf returns the number of the only line of a testdata file that contains text.
func LineOf(t testing.TB, source, text string) int {
	t.Helper()
	content, err := os.ReadFile(Source(source))
	check(t, err)
	if strings.Count(string(content), text) != 1 {
		t.Fatalf("%s must contain %q exactly once", source, text)
	}
	before, _, _ := strings.Cut(string(content), text)
	return 1 + strings.Count(before, "\n")
}

func compilerFor(source string) (plain, wrapper string) {
	switch filepath.Ext(source) {
	case ".cpp":
		return "g++", "mpicxx"
	case ".f90", ".F90":
		return "gfortran", "mpifort"
	default:
		return "gcc", "mpicc"
	}
}

// Compilers are the variables that conda-forge's wrappers need, since they name
// compilers that are not installed with them.
func Compilers() []string {
	return []string{
		"OMPI_CC=gcc", "OMPI_CXX=g++", "OMPI_FC=gfortran",
		"MPICH_CC=gcc", "MPICH_CXX=g++", "MPICH_FC=gfortran",
	}
}

// Compile builds an MPI program of testdata.
func (m MPI) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	plain, wrapper := compilerFor(source)
	Need(t, plain)
	flags = append([]string{"-fopenmp", "-Wl,-rpath," + filepath.Join(m.Prefix, "lib")}, flags...)
	if m.Intel {
		return CompileWith(t, plain, source, append(flags, m.IntelFlags(t)...)...)
	}
	return CompileWith(t, m.Tool(t, wrapper), source, flags...)
}

// Compile builds a program of testdata that needs no MPI.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	plain, _ := compilerFor(source)
	return CompileWith(t, plain, source, flags...)
}

// compiled holds each program's content, since many tests want the same.
var compiled struct {
	sync.Mutex
	programs map[string][]byte
}

// CompileWith builds a program of testdata with -g -O2 and more flags. The test gets a copy of its own.
func CompileWith(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	return compilation{compiler: compiler, source: source, flags: flags}.into(t, t.TempDir())
}

type compilation struct {
	compiler string
	source   string
	flags    []string
	// runtime names the library that the folder holds for the linker, if it holds one.
	runtime string
}

func (c compilation) into(t testing.TB, dir string) string {
	t.Helper()
	Need(t, c.compiler)
	program := filepath.Join(dir, strings.TrimSuffix(filepath.Base(c.source), filepath.Ext(c.source)))

	compiled.Lock()
	defer compiled.Unlock()
	key := fmt.Sprint(c)
	if content, known := compiled.programs[key]; known {
		check(t, os.WriteFile(program, content, 0o700))
		return program
	}
	args := append([]string{"-g", "-O2", "-pthread", "-o", program, Source(c.source)}, c.flags...)
	command := exec.Command(c.compiler, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), Compilers()...)
	run(t, command)

	content, err := os.ReadFile(program)
	check(t, err)
	if compiled.programs == nil {
		compiled.programs = map[string][]byte{}
	}
	compiled.programs[key] = content
	return program
}

// Binary builds one of the project's commands into dir, unless it is there.
func Binary(dir, pkg string) (string, error) {
	path := filepath.Join(dir, filepath.Base(pkg))
	if exists(path) {
		return path, nil
	}
	command := exec.Command("go", "build", "-o", path, "./"+pkg)
	command.Dir = Source("..")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return path, nil
}
