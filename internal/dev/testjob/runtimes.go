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
	// MPICH marks that family, and UCX an Open MPI that is run with PML ucx.
	MPICH, UCX bool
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
func Debian() MPI { return MPI{Name: "debian", Prefix: "/usr", Major: 4} }

// OpenMPI5 is conda-forge's Open MPI 5.0.
func OpenMPI5() MPI { return MPI{Name: "openmpi-5.0", Prefix: Installed("openmpi-5.0"), Major: 5} }

// OpenMPIs lists the builds to test. RANKSCOPE_TEST_OPENMPI names others to use
// instead, as a list of installation folders.
func OpenMPIs() []MPI {
	var builds []MPI
	for _, prefix := range filepath.SplitList(os.Getenv("RANKSCOPE_TEST_OPENMPI")) {
		build := MPI{Name: filepath.Base(prefix), Prefix: prefix, Major: 4}
		if _, err := os.Stat(filepath.Join(prefix, "bin", "prte")); err == nil {
			build.Major = 5
		}
		builds = append(builds, build)
	}
	if builds != nil {
		return builds
	}
	return []MPI{Debian(), {Name: "openmpi-4.1", Prefix: Installed("openmpi-4.1"), Major: 4}, OpenMPI5()}
}

// MPICH is a build of that family: "debian-mpich", or the name of one from conda-forge.
func MPICH(name string) MPI {
	if name == "debian-mpich" {
		return MPI{Name: name, Prefix: "/usr", MPICH: true}
	}
	return MPI{Name: name, Prefix: Installed(name), MPICH: true}
}

// MPICHs lists the builds of that family to test.
func MPICHs() (builds []MPI) {
	for _, name := range []string{"debian-mpich", "mpich-3.4.3", "mpich-4.0.3", "mpich-4.3", "mpich-5.0", "mvapich"} {
		builds = append(builds, MPICH(name))
	}
	return builds
}

// OverUCX returns the same Open MPI with PML ucx.
func (m MPI) OverUCX() MPI {
	m.Name, m.UCX = m.Name+"-ucx", true
	return m
}

// Uncounted lists the set-ups that do not count their messages.
func Uncounted() []MPI { return append(MPICHs(), Debian().OverUCX(), OpenMPI5().OverUCX()) }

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
		if m.MPICH {
			path += ".mpich"
		} else {
			path += ".openmpi"
		}
	}
	if _, err := os.Stat(path); err != nil {
		Skip(t, "MPI build "+m.Name+" is not installed")
	}
	return path
}

// Source returns the path of a file in testdata.
func Source(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", "..", "testdata", name)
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
	return CompileWith(t, m.Tool(t, wrapper), source, append([]string{"-fopenmp", "-Wl,-rpath," + filepath.Join(m.Prefix, "lib")}, flags...)...)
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
	command.Dir, command.Env = dir, append(os.Environ(), Compilers()...)
	key := fmt.Sprint(compiler, source, flags)
	if content, known := compiled.Load(key); known && os.WriteFile(program, content.([]byte), 0o700) == nil {
		return program
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	if content, err := os.ReadFile(program); err == nil {
		compiled.Store(key, content)
	}
	return program
}

// compiled holds each program's content, since many tests want the same.
var compiled sync.Map

// Compilers are the variables that conda-forge's wrappers need, since they name compilers that are not installed with them.
func Compilers() []string {
	return []string{"OMPI_CC=gcc", "OMPI_CXX=g++", "OMPI_FC=gfortran", "MPICH_CC=gcc", "MPICH_CXX=g++", "MPICH_FC=gfortran"}
}

// Loopback are the variables that keep UCX and libfabric on this node.
func Loopback() []string { return []string{"UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"} }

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
