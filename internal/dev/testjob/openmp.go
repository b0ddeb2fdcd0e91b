package testjob

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// OpenMP is a compiler and the runtime that its programs are run on.
type OpenMP struct {
	Name, Compiler string
	// Library is the runtime's file. It is empty for the compiler's own.
	Library string
	// Stripped runs on a copy of the library without its symbols.
	Stripped bool
}

// GCC is Debian's gcc with its libgomp.
func GCC() OpenMP { return OpenMP{Name: "debian-libgomp", Compiler: "gcc"} }

// Clang is Debian's clang with its libomp.
func Clang() OpenMP { return OpenMP{Name: "debian-libomp", Compiler: "clang-19"} }

// Libomp is a release of libomp from conda-forge. Newer compilers make calls
// that old releases lack, so their programs come from gcc.
func Libomp(version, compiler string) OpenMP {
	return OpenMP{Name: "libomp-" + version + "-" + compiler, Compiler: compiler, Library: filepath.Join(Installed("libomp-"+version), "lib", "libomp.so")}
}

// Libgomp is a release of libgomp from conda-forge.
func Libgomp(version string) OpenMP {
	return OpenMP{Name: "libgomp-" + version, Compiler: "gcc", Library: filepath.Join(Installed("libgomp-"+version), "lib", "libgomp.so.1.0.0")}
}

// Strip returns the same build without symbols.
func (o OpenMP) Strip() OpenMP {
	o.Name, o.Stripped = o.Name+"-stripped", true
	return o
}

// IsLibomp reports whether the runtime is LLVM's.
func (o OpenMP) IsLibomp() bool { return strings.Contains(o.Name, "libomp") }

// OpenMPs lists the builds to test. RANKSCOPE_TEST_OPENMP names other runtimes to use instead, as a list of library files.
func OpenMPs() []OpenMP {
	var builds []OpenMP
	for _, library := range filepath.SplitList(os.Getenv("RANKSCOPE_TEST_OPENMP")) {
		name := filepath.Base(filepath.Dir(filepath.Dir(library))) + "-" + filepath.Base(library)
		builds = append(builds, OpenMP{Name: name, Compiler: "gcc", Library: library})
	}
	if builds != nil {
		return builds
	}
	builds = []OpenMP{
		GCC(), Clang(), Libomp("13", "gcc"), Libomp("23", "clang-19").Strip(),
		Libgomp("9").Strip(), Libgomp("11"), Libgomp("13"), Libgomp("16").Strip(),
	}
	if Exhaustive() {
		builds = append(builds, Libomp("13", "gcc").Strip(), Libomp("23", "clang-19"), Libomp("23", "gcc"), Libgomp("9"), Libgomp("11").Strip(), Libgomp("16"))
	}
	return builds
}

// Compile builds an OpenMP program of testdata, linked so that it runs on the build's runtime.
func (o OpenMP) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	flags = append(flags, "-fopenmp")
	if o.Compiler != "gcc" {
		Need(t, o.Compiler)
		if exec.Command("sh", "-c", `echo '#include <omp.h>' | "$0" -fopenmp -E -`, o.Compiler).Run() != nil {
			Skip(t, o.Compiler+" has no OpenMP runtime")
		}
	}
	if o.Library == "" {
		return CompileWith(t, o.Compiler, source, flags...)
	}
	if _, err := os.Stat(o.Library); err != nil {
		Skip(t, "OpenMP runtime "+o.Name+" is not installed")
	}
	dir, library := t.TempDir(), o.Library
	if o.Stripped {
		library = filepath.Join(dir, filepath.Base(library)+".stripped")
		if output, err := exec.Command("strip", "-o", library, o.Library).CombinedOutput(); err != nil {
			t.Fatalf("strip: %v\n%s", err, output)
		}
	}
	for _, name := range []string{"libgomp.so", "libgomp.so.1", "libomp.so", "libomp.so.5"} {
		if err := os.Symlink(library, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	return CompileWith(t, o.Compiler, source, append(flags, "-L"+dir, "-Wl,-rpath,"+dir)...)
}

// Spinning and Sleeping are the variables that make waiting threads do just that.
func Spinning() []string {
	// libgomp spins only while it believes that each thread has a processor.
	return []string{"OMP_WAIT_POLICY=active", "KMP_BLOCKTIME=infinite", "GOMP_SPINCOUNT=infinite"}
}

// Sleeping is the opposite of [Spinning].
func Sleeping() []string { return []string{"OMP_WAIT_POLICY=passive", "KMP_BLOCKTIME=0"} }

// RunAlone starts a program without MPI, and waits for its "ready".
func RunAlone(t testing.TB, env []string, command ...string) *Job {
	t.Helper()
	job := Start(t, env, command...)
	job.AwaitReady(1)
	return job
}
