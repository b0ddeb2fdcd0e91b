package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// MPI is one installed build of an MPI library.
type MPI struct {
	Name, Prefix string
	// Major is the first number of the version.
	Major int
}

// Installed returns the folder of a runtime that scripts/install-runtimes provides.
func Installed(name string) string {
	root := os.Getenv("RANKSCOPE_TEST_RUNTIMES")
	if root == "" {
		cache, _ := os.UserCacheDir()
		root = filepath.Join(cache, "rankscope-test")
	}
	return filepath.Join(root, name)
}

// Debian is the distribution's own Open MPI, which is stripped.
func Debian() MPI { return MPI{"debian", "/usr", 4} }

// OpenMPI5 is conda-forge's Open MPI 5.0.
func OpenMPI5() MPI { return MPI{"openmpi-5.0", Installed("openmpi-5.0"), 5} }

// OpenMPIs lists the builds to test. RANKSCOPE_TEST_OPENMPI names others to use
// instead, as a list of installation folders.
func OpenMPIs() []MPI {
	var builds []MPI
	for _, prefix := range filepath.SplitList(os.Getenv("RANKSCOPE_TEST_OPENMPI")) {
		build := MPI{filepath.Base(prefix), prefix, 4}
		if _, err := os.Stat(filepath.Join(prefix, "bin", "prte")); err == nil {
			build.Major = 5
		}
		builds = append(builds, build)
	}
	if builds != nil {
		return builds
	}
	return []MPI{Debian(), {"openmpi-4.1", Installed("openmpi-4.1"), 4}, OpenMPI5()}
}

// Each runs a subtest for each build.
func Each(t *testing.T, builds []MPI, test func(*testing.T, MPI)) {
	for _, build := range builds {
		t.Run(build.Name, func(t *testing.T) { test(t, build) })
	}
}

// Tool returns the path of one of the build's programs, or skips the test.
func (m MPI) Tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(m.Prefix, "bin", name)
	if m.Prefix == "/usr" {
		// Debian's plain names may point at another MPI.
		path += ".openmpi"
	}
	if _, err := os.Stat(path); err != nil {
		Skip(t, "MPI build "+m.Name+" is not installed")
	}
	return path
}

// Source returns the path of a file in testdata.
func Source(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "testdata", name)
}

func compilerFor(source string) (plain, wrapper string) {
	switch filepath.Ext(source) {
	case ".cpp":
		return "g++", "mpicxx"
	case ".f90", ".F90":
		return "gfortran", "mpifort"
	}
	return "gcc", "mpicc"
}

// Compile builds an MPI program of testdata.
func (m MPI) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	plain, wrapper := compilerFor(source)
	Need(t, plain)
	return CompileWith(t, m.Tool(t, wrapper), source, append([]string{"-fopenmp"}, flags...)...)
}

// Compile builds a program of testdata that needs no MPI.
func Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	plain, _ := compilerFor(source)
	return CompileWith(t, plain, source, flags...)
}

// CompileWith builds a program of testdata with -g -O2 and more flags.
func CompileWith(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	Need(t, compiler)
	dir := t.TempDir()
	program := filepath.Join(dir, strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	command := exec.Command(compiler, append([]string{"-g", "-O2", "-pthread", "-o", program, Source(source)}, flags...)...)
	// conda-forge's wrappers name compilers that are not installed with them.
	command.Dir, command.Env = dir, append(os.Environ(), "OMPI_CC=gcc", "OMPI_CXX=g++", "OMPI_FC=gfortran")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return program
}

// LineOf returns the number of the only line of a testdata file that contains text.
func LineOf(t testing.TB, source, text string) int {
	t.Helper()
	content, err := os.ReadFile(Source(source))
	before, after, found := strings.Cut(string(content), text)
	if err != nil || !found || strings.Contains(after, text) {
		t.Fatalf("%s must contain %q exactly once (%v)", source, text, err)
	}
	return 1 + strings.Count(before, "\n")
}

var binaries sync.Map

// Binary builds one of the project's commands into dir, once.
func Binary(dir, pkg string) (string, error) {
	build, _ := binaries.LoadOrStore(pkg, sync.OnceValues(func() (string, error) {
		path := filepath.Join(dir, filepath.Base(pkg))
		command := exec.Command("go", "build", "-o", path, "./"+pkg)
		command.Dir, command.Env = Source(".."), append(os.Environ(), "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", command, err, output)
		}
		return path, nil
	}))
	return build.(func() (string, error))()
}
