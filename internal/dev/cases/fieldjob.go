package cases

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// compiler builds a program of testdata for one runtime.
type compiler func(t testing.TB, source string, flags ...string) string

// Start runs the row on one of its runtimes, and waits until the job has come to rest.
func (f Field) Start(t testing.TB, runtime string) *testjob.Job {
	t.Helper()
	var job *testjob.Job
	if f.Ranks > 0 {
		build := findMPI(t, runtime)
		command := f.build(t, build.Compile)
		job = build.Start(t, testjob.Launch{Ranks: f.Ranks, Command: command, Env: f.Setup["env"]})
	} else {
		build := findOpenMP(t, runtime)
		command := f.build(t, build.Compile)
		job = testjob.RunAlone(t, append(build.Nesting(), f.Setup["env"]...), command...)
	}
	f.stopProcesses(t, job)
	job.AwaitRest()
	return job
}

func (f Field) stopProcesses(t testing.TB, job *testjob.Job) {
	for _, word := range f.Setup["stop"] {
		switch word {
		case "all":
			job.Stop()
		case "launcher":
			job.Stop(job.Launcher)
		case "parent":
			job.Stop(job.ParentOfRanks())
		default:
			job.Stop(job.PIDs[numbers(t, word)[0]])
		}
	}
}

// build compiles the program, and returns its command line.
func (f Field) build(t testing.TB, compile compiler) []string {
	flags := append([]string{"-I" + testjob.Source("hangs")}, f.Setup["flags"]...)
	var command []string
	for _, script := range f.Setup["wrap"] {
		command = append(command, testjob.Source("field/"+script))
	}
	if filepath.Ext(f.Source) == ".py" {
		return slices.Concat(command, testjob.MPI4Py(t, f.Source), f.arguments(t))
	}
	if f.hasLibrary(t) {
		library := f.buildLibrary(t, compile, flags)
		if slices.Contains(f.Setup["library"], "preload") {
			command = append(command, "env", "LD_PRELOAD="+library)
		} else {
			flags = append(flags, "-Wl,--no-as-needed", library)
		}
	}
	command = append(command, compile(t, f.Source, flags...))
	return append(command, f.arguments(t)...)
}

func (f Field) hasLibrary(t testing.TB) bool {
	source, err := os.ReadFile(testjob.Source(f.Source))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Contains(source, []byte("#ifdef LIBRARY"))
}

func (f Field) buildLibrary(t testing.TB, compile compiler, flags []string) string {
	built := compile(t, f.Source, slices.Concat(flags, []string{"-DLIBRARY", "-shared", "-fPIC", "-g0"})...)
	library := filepath.Join(filepath.Dir(built), "lib"+filepath.Base(built)+".so")
	err := os.Rename(built, library)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

// arguments makes the FIFO, if the program is to get one.
func (f Field) arguments(t testing.TB) []string {
	const fifo = "input.fifo"
	args := slices.Clone(f.Setup["args"])
	i := slices.Index(args, fifo)
	if i < 0 {
		return args
	}
	args[i] = filepath.Join(t.TempDir(), fifo)
	err := syscall.Mkfifo(args[i], 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return args
}

func findMPI(t testing.TB, name string) testjob.MPI {
	switch name {
	case "openmpi-debian":
		return testjob.Debian()
	case "openmpi-5":
		return testjob.OpenMPI5()
	case "mpich-debian":
		return testjob.MPICH("debian-mpich")
	case "mpich-5":
		return testjob.MPICH("mpich-5.0")
	}
	build, found := testjob.Named(name)
	if !found {
		testjob.Skip(t, "no MPI build is called "+name)
	}
	return build
}

func findOpenMP(t testing.TB, name string) testjob.OpenMP {
	switch name {
	case "libgomp":
		return testjob.GCC()
	case "libomp-debian":
		return testjob.Clang()
	}
	builds := testjob.OpenMPs()
	i := slices.IndexFunc(builds, func(build testjob.OpenMP) bool { return build.Name == name })
	if i < 0 {
		testjob.Skip(t, "no OpenMP build is called "+name)
	}
	return builds[i]
}
