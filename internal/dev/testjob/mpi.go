package testjob

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// MPI is one installed build of an MPI library.
type MPI struct {
	Name   string
	Prefix string
	// Major is the first number of Open MPI's version.
	Major int
	// MPICH marks that family.
	MPICH bool
	// UCX marks an Open MPI that is run with PML ucx.
	UCX bool
	// Provider is libfabric's, for a build that is run over it.
	Provider string
	// Intel marks Intel MPI, which is of MPICH's family.
	Intel bool
	// NoLayout takes the built-in tables away from rankscope.
	NoLayout bool
	// StandardABI marks an MPICH whose programs are built against libmpi_abi.
	StandardABI bool
}

// debianPrefix is where the distribution's own builds are.
const debianPrefix = "/usr"

// Installed returns the folder of a runtime that scripts/install-runtimes provides.
func Installed(name string) string {
	runtimes := os.Getenv("RANKSCOPE_TEST_RUNTIMES")
	if runtimes == "" {
		cache, _ := os.UserCacheDir()
		runtimes = filepath.Join(cache, "rankscope-test")
	}
	return filepath.Join(runtimes, name)
}

// Debian is the distribution's own Open MPI, which is stripped.
func Debian() MPI { return MPI{Name: "debian", Prefix: debianPrefix, Major: 4} }

// OpenMPI4 is conda-forge's Open MPI 4.1, which has DWARF.
func OpenMPI4() MPI { return MPI{Name: "openmpi-4.1", Prefix: Installed("openmpi-4.1"), Major: 4} }

// OpenMPI5 is conda-forge's Open MPI 5.0.
func OpenMPI5() MPI { return MPI{Name: "openmpi-5.0", Prefix: Installed("openmpi-5.0"), Major: 5} }

// OpenMPIs lists the builds to test. RANKSCOPE_TEST_OPENMPI names others to use
// instead, as a list of installation folders.
func OpenMPIs() []MPI {
	var builds []MPI
	for _, prefix := range filepath.SplitList(os.Getenv("RANKSCOPE_TEST_OPENMPI")) {
		build := MPI{Name: filepath.Base(prefix), Prefix: prefix, Major: 4}
		if exists(filepath.Join(prefix, "bin", "prte")) {
			build.Major = 5
		}
		builds = append(builds, build)
	}
	if builds != nil {
		return builds
	}
	return []MPI{Debian(), OpenMPI4(), OpenMPI5()}
}

// MPICH is a build of that family: "debian-mpich", or the name of one from conda-forge.
func MPICH(name string) MPI {
	if name == "debian-mpich" {
		return MPI{Name: name, Prefix: debianPrefix, MPICH: true}
	}
	return MPI{Name: name, Prefix: Installed(name), MPICH: true}
}

// MPICHs lists the builds of that family to test.
func MPICHs() []MPI {
	return []MPI{
		MPICH("debian-mpich"),
		MPICH("mpich-3.4.3"),
		MPICH("mpich-4.0.3"),
		MPICH("mpich-4.3"),
		MPICH("mpich-5.0"),
		MPICH("mvapich"),
	}
}

// FurtherMPICHs lists the builds that have a built-in table, but no column in the matrix of cases.
func FurtherMPICHs() []MPI { return []MPI{MPICH("mpich-4.1"), MPICH("mpich-4.2"), StandardABI()} }

// MPICHsWithoutTable lists a build of each series that has no built-in table. Only `make test-all` installs them.
func MPICHsWithoutTable() []MPI {
	var builds []MPI
	for _, version := range []string{"3.4.1", "4.0.2", "4.1.1", "4.2.1", "4.3.0", "5.0.0"} {
		builds = append(builds, MPICH("mpich-"+version))
	}
	return builds
}

// StandardABI is MPICH 5.0 with the binary interface of the MPI standard, which only C and C++ have.
func StandardABI() MPI {
	return MPI{Name: "mpich-5.0-abi", Prefix: Installed("mpich-5.0"), MPICH: true, StandardABI: true}
}

// OverUCX returns the same Open MPI with PML ucx.
func (m MPI) OverUCX() MPI {
	m.Name += "-ucx"
	m.UCX = true
	return m
}

// Counted reports whether the build counts its messages, which is what confirms a deadlock.
func (m MPI) Counted() bool { return !m.MPICH && !m.UCX && m.Provider == "" }

// Uncounted lists the builds that do not count their messages.
func Uncounted() []MPI { return append(MPICHs(), Debian().OverUCX(), OpenMPI5().OverUCX()) }

// MPIs lists every build to test.
func MPIs() []MPI { return append(OpenMPIs(), Uncounted()...) }

// Is reports whether this is the build of a name, in any set-up.
func (m MPI) Is(name string) bool { return strings.HasPrefix(m.Name+"-", name+"-") }

// Named finds a build by its name, among all that the tests know.
func Named(name string) (MPI, bool) {
	builds := slices.Concat(MPIs(), FurtherMPICHs(), OverLibfabric(), []MPI{Intel()})
	i := slices.IndexFunc(builds, func(build MPI) bool { return build.Name == name })
	if i < 0 {
		return MPI{}, false
	}
	return builds[i], true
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
	Slow(t)
	path := filepath.Join(m.Prefix, "bin", name)
	switch {
	case m.StandardABI && name != "mpiexec":
		path += "_abi"
	case m.Prefix == debianPrefix && m.MPICH:
		// Debian's plain names may point at another MPI.
		path += ".mpich"
	case m.Prefix == debianPrefix:
		path += ".openmpi"
	}
	if !exists(path) {
		Skip(t, "MPI build "+m.Name+" is not installed")
	}
	return path
}

// MPI4Py returns the command that runs a script of testdata on Debian's Open MPI.
func MPI4Py(t testing.TB, source string) []string {
	t.Helper()
	const python = "/usr/bin/python3"
	Need(t, python)
	if exec.Command(python, "-c", "import mpi4py").Run() != nil {
		Skip(t, "mpi4py is not installed")
	}
	return []string{python, Source(source)}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
