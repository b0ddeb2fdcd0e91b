package testjob

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// OpenMP is a compiler and the runtime that its programs are run on.
type OpenMP struct {
	Name     string
	Compiler string
	// Library is the runtime's file. It is empty for the compiler's own.
	Library string
	// Stripped runs on a copy of the library without its symbols.
	Stripped bool
	// Links are further flags for the linker.
	Links []string
}

const clang = "clang-19"

// GCC is Debian's gcc with its libgomp.
func GCC() OpenMP { return OpenMP{Name: "debian-libgomp", Compiler: "gcc"} }

// Clang is Debian's clang with its libomp.
func Clang() OpenMP { return OpenMP{Name: "debian-libomp", Compiler: clang} }

// Libomp is a release of libomp from conda-forge. Newer compilers make calls
// that old releases lack, so their programs come from gcc.
func Libomp(version, compiler string) OpenMP {
	return OpenMP{
		Name:     "libomp-" + version + "-" + compiler,
		Compiler: compiler,
		Library:  filepath.Join(Installed("libomp-"+version), "lib", "libomp.so"),
	}
}

// Libgomp is a release of libgomp from conda-forge.
func Libgomp(version string) OpenMP {
	return OpenMP{
		Name:     "libgomp-" + version,
		Compiler: "gcc",
		Library:  filepath.Join(Installed("libgomp-"+version), "lib", "libgomp.so.1.0.0"),
	}
}

// StaticGCC links Debian's libgomp.a and the C library into the program.
func StaticGCC() OpenMP {
	return OpenMP{Name: "debian-libgomp-static", Compiler: "gcc", Links: []string{"-static"}}
}

// LinkedLibgomp links the libgomp.a of conda-forge's GCC 16 into a program that is otherwise dynamic. Unlike Debian's,
// it has debug information, and the thread-local offsets in its instructions.
func LinkedLibgomp() OpenMP {
	archives, _ := filepath.Glob(filepath.Join(Installed("gcc-16"), "lib/gcc/*/*/libgomp.a"))
	return OpenMP{Name: "libgomp-16-linked", Compiler: "gcc", Links: archives}
}

// linkedLibomps links the archive that RANKSCOPE_TEST_LIBOMP_ARCHIVE names, since no package has one.
func linkedLibomps() []OpenMP {
	archive := os.Getenv("RANKSCOPE_TEST_LIBOMP_ARCHIVE")
	if archive == "" {
		return nil
	}
	// The compiler adds its own runtime too, of which nothing is needed then.
	links := []string{archive, "-lm", "-Wl,--as-needed"}
	return []OpenMP{
		{Name: "libomp-linked", Compiler: clang, Links: links},
		{Name: "libomp-gcc-linked", Compiler: "gcc", Links: links},
	}
}

// Strip returns the same build without symbols.
func (o OpenMP) Strip() OpenMP {
	o.Name += "-stripped"
	o.Stripped = true
	return o
}

// IsLibomp reports whether the runtime is LLVM's.
func (o OpenMP) IsLibomp() bool { return strings.Contains(o.Name, "libomp") }

// OpenMPs lists the builds to test. RANKSCOPE_TEST_OPENMP names other runtimes to
// use instead, as a list of library files.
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
		GCC(),
		Clang(),
		Libomp("13", "gcc"),
		Libomp("23", clang).Strip(),
		Libgomp("9").Strip(),
		Libgomp("11"),
		Libgomp("13"),
		Libgomp("16").Strip(),
	}
	if !Exhaustive() {
		return builds
	}
	builds = append(builds, linkedLibomps()...)
	return append(builds,
		Libomp("13", "gcc").Strip(),
		Libomp("23", clang),
		Libomp("23", "gcc"),
		Libgomp("9"),
		Libgomp("11").Strip(),
		Libgomp("16"),
		StaticGCC(),
		LinkedLibgomp(),
	)
}

// Compile builds an OpenMP program of testdata, linked so that it runs on the build's runtime.
func (o OpenMP) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	o.need(t)
	c := compilation{compiler: o.Compiler, source: source, flags: slices.Concat(flags, o.Links, []string{"-fopenmp"})}
	if o.Library == "" {
		return c.into(t, t.TempDir())
	}
	c.runtime = o.Name
	c.flags = append(c.flags, "-L.", "-Wl,-rpath,$ORIGIN")
	return c.into(t, o.libraryFolder(t))
}

func (o OpenMP) need(t testing.TB) {
	t.Helper()
	Need(t, o.Compiler)
	if o.Compiler == clang && !clangHasOpenMP() {
		Skip(t, o.Compiler+" has no OpenMP runtime")
	}
	if strings.HasSuffix(o.Name, "-linked") && len(o.Links) == 0 {
		Skip(t, "OpenMP runtime "+o.Name+" is not installed")
	}
}

var clangHasOpenMP = sync.OnceValue(func() bool {
	command := exec.Command(clang, "-fopenmp", "-E", "-")
	command.Stdin = strings.NewReader("#include <omp.h>\n")
	return command.Run() == nil
})

// libraryFolder has the runtime under each name that a compiler asks for.
func (o OpenMP) libraryFolder(t testing.TB) string {
	if !exists(o.Library) {
		Skip(t, "OpenMP runtime "+o.Name+" is not installed")
	}
	dir := t.TempDir()
	library := o.Library
	if o.Stripped {
		library = filepath.Join(dir, filepath.Base(library)+".stripped")
		run(t, exec.Command("strip", "-o", library, o.Library))
	}
	for _, name := range []string{"libgomp.so", "libgomp.so.1", "libomp.so", "libomp.so.5"} {
		check(t, os.Symlink(library, filepath.Join(dir, name)))
	}
	return dir
}

// Nesting are the variables without which the runtime would not nest teams as the others do.
func (o OpenMP) Nesting() []string {
	if strings.HasPrefix(o.Name, "libgomp-9") {
		return []string{"OMP_NESTED=true"}
	}
	return nil
}

// Spinning are the variables that make waiting threads spin.
func Spinning() []string {
	// libgomp spins only while it believes that each thread has a processor.
	return []string{"OMP_WAIT_POLICY=active", "KMP_BLOCKTIME=infinite", "GOMP_SPINCOUNT=infinite"}
}

// Sleeping is the opposite of [Spinning].
func Sleeping() []string { return []string{"OMP_WAIT_POLICY=passive", "KMP_BLOCKTIME=0"} }

// Debugging makes libomp keep the fields that it has for tools.
const Debugging = "OMP_DEBUG=enabled"

// Policy is one way for a runtime's threads to wait.
type Policy struct {
	Name string
	Env  []string
}

// Policies lists spinning and sleeping and, on libomp, each with [Debugging] too.
func (o OpenMP) Policies() []Policy {
	policies := []Policy{
		{Name: "spinning", Env: Spinning()},
		{Name: "sleeping", Env: Sleeping()},
	}
	if !o.IsLibomp() {
		return policies
	}
	return append(policies,
		Policy{Name: "spinning-debug", Env: append(Spinning(), Debugging)},
		Policy{Name: "sleeping-debug", Env: append(Sleeping(), Debugging)},
	)
}
