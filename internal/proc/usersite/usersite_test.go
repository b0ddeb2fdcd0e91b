package usersite

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/proc/elffile"
)

const (
	app      = "/home/ada/heat/build/heat"
	mainFile = "/home/ada/heat/src/main.cpp"
	python   = "/usr/bin/python3.11"
	packages = "/home/ada/venv/lib/python3.11/site-packages/"
)

func code(kind Kind, module, function, file string) Frame {
	location := elffile.Location{Function: function, File: file}
	frame := Frame{Location: location, Kind: kind, Module: module, CodeSize: 1 << 20}
	if file != "" {
		frame.Line = 1
	}
	return frame
}

func script(function, file string) Frame { return code(Script, "", function, file) }

func inMPI() Frame { return code(Runtime, "/usr/lib/libmpi.so", "MPI_Recv", "") }

func inMain() Frame { return code(Executable, app, "main", mainFile) }

// expect takes the functions of the site, the entry and the script's entry.
func expect(t *testing.T, executable string, frames []Frame, want ...string) {
	t.Helper()
	place := Find(frames, executable)
	var got []string
	for _, index := range []int{place.Site, place.Entry, place.ScriptEntry} {
		if index != None {
			got = append(got, frames[index].Function)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, not %q, for %+v", got, want, frames)
	}
}

func TestALibraryWithLinesIsTheUsersUnlessItIsInstalled(t *testing.T) {
	through := func(module string) []Frame {
		inner := code(Library, module, "inner", "/a.c")
		return []Frame{inMPI(), inner, code(Library, module, "entry", "/a.c"), inMain()}
	}
	for _, module := range []string{
		"/lib64/libx.so",
		"/usr/lib/x86_64-linux-gnu/hdf5/openmpi/libx.so",
		"/opt/cray/pe/x/1.2/lib/libx.so",
		"/apps/software/X/3.1-foss-2023a/lib64/libx.so",
		"/home/ada/spack/opt/spack/linux/gcc-12/x-3.1-abcdef/plugins/libx.so",
		"/home/ada/miniconda3/envs/heat/lib/libx.so",
		"/home/ada/petsc/arch-debug/lib/libx.so",
		"/home/ada/.local/lib/libx.so",
		packages + "x.libs/libx.so",
	} {
		expect(t, app, through(module), "main", "entry")
	}
	for _, module := range []string{
		"/home/ada/heat/build/libx.so",
		"/home/ada/heat/lib/libx.so",
		"/home/ada/mesh/build/libx.so",
		"/var/lib/ci/jobs/7/heat/build/libx.so",
	} {
		expect(t, app, through(module), "inner")
	}
}

func TestInlinedCodeIsTheUsersUnlessItsSourceIsALibrarys(t *testing.T) {
	through := func(file string) []Frame { return []Frame{inMPI(), code(Executable, app, "inlined", file), inMain()} }
	for _, file := range []string{
		"/usr/include/eigen3/Eigen/src/Core/Redux.h",
		"/sw/kokkos/4.2/include/Kokkos_Parallel.hpp",
		"/home/ada/heat/build/_deps/kokkos-src/core/src/Kokkos_Core.cpp",
		"/home/ada/heat/third_party/fmt/include/fmt/core.h",
	} {
		expect(t, app, through(file), "main", "inlined")
	}
	for _, file := range []string{
		"/home/ada/heat/include/grid.hpp",
		"/home/ada/heat/src/../include/grid.hpp",
		"./grid.hpp",
	} {
		expect(t, app, through(file), "inlined")
	}
}

func TestAProjectMayItselfLieInAFolderForDependencies(t *testing.T) {
	const source = "/mnt/external/heat/"
	frames := []Frame{
		inMPI(),
		code(Executable, app, "step", source+"step.c"),
		code(Executable, app, "main", source+"main.c"),
	}
	expect(t, app, frames, "step")
}

func TestAMainAroundALibraryOfItsInstallationIsPassedOver(t *testing.T) {
	const library = "/usr/lib/x86_64-linux-gnu/liblammps.so.0"
	around := func(executable string, size uint64) []Frame {
		launcher := code(Executable, executable, "main", "")
		launcher.CodeSize = size
		return []Frame{
			code(System, "/lib/libc.so.6", "fgets", ""),
			code(Library, library, "waits", ""),
			code(Library, library, "entry", ""),
			launcher,
		}
	}
	expect(t, "/usr/bin/lmp", around("/usr/bin/lmp", 1000), "waits", "fgets")
	expect(t, "/usr/bin/large", around("/usr/bin/large", 1<<19), "main", "entry")
	expect(t, app, around(app, 1000), "main", "entry")
}

func TestAScriptNamesItsLibraryAndTheEntryBehindTheBinding(t *testing.T) {
	const extension = packages + "h5py/h5f.cpython-311.so"
	user := script("save", "/home/ada/heat/save.py")
	glue := code(Binding, extension, "__pyx_pw_4h5py_3h5f_close", "/tmp/build/h5f.c")
	method := script("close", packages+"h5py/files.py")
	expect(t, python, []Frame{inMPI(), code(Library, "/usr/lib/libhdf5.so", "H5Fclose", ""), glue, method, user},
		"save", "H5Fclose", "close")
	expect(t, python, []Frame{inMPI(), code(Binding, extension, "H5Fclose", ""), glue, user}, "save", "H5Fclose")
	expect(t, python, []Frame{inMPI(), glue, user}, "save")
}

func TestAUsersOwnExtensionHasTheSiteOutsideGeneratedCode(t *testing.T) {
	const extension = "/home/ada/heat/kernel.cpython-311.so"
	user := script("run", "/home/ada/heat/run.py")
	glue := code(Binding, extension, "__pyx_pf_6kernel_step", "/home/ada/heat/kernel.c")
	expect(t, python, []Frame{inMPI(), code(Binding, extension, "halo", "/home/ada/heat/halo.c"), glue, user}, "halo")
	expect(t, python, []Frame{inMPI(), glue, user}, "run")
}

func TestTheInstalledPackageThatWasStartedIsTheUsers(t *testing.T) {
	inner := []Frame{script("close", packages+"h5py/files.py"), script("save", packages+"heat/io.py")}
	for _, starter := range []Frame{
		script("_run_code", "<frozen runpy>"),
		script("run", "/usr/lib/python3.11/threading.py"),
		script("<module>", "/home/ada/venv/bin/heat"),
		code(BindingScript, "", "main", packages+"mpi4py/run.py"),
	} {
		expect(t, python, append(inner, starter), "save", "close")
	}
	expect(t, python, append(inner, script("<module>", "/home/ada/bin/heat")), "<module>", "save")
}

func TestCodeFromAStringIsTheUsersOnlyIfItWasStarted(t *testing.T) {
	get := script("get", "/usr/lib/python3.11/queue.py")
	expect(t, python, []Frame{get, script("<module>", "<string>")}, "<module>", "get")
	generated := script("__init__", "<string>")
	expect(t, python, []Frame{get, generated, script("run", "/home/ada/run.py")}, "run", "__init__")
}

func TestAThreadWithoutTheUsersCodeHasItsInnermostNamedFrame(t *testing.T) {
	const library = "/usr/lib/libx.so"
	nameless := code(Library, library, "", "")
	expect(t, app, []Frame{inMPI(), nameless, code(Library, library, "serve", "")}, "serve", "")
	expect(t, app, []Frame{inMPI(), nameless}, "")
	expect(t, app, []Frame{inMPI()})
	expect(t, app, nil)
}

func TestAnIdleThreadOfPythonHasItsScriptsLine(t *testing.T) {
	const folder = "/sw/lib/python3.12/"
	compiled := code(Binding, folder+"lib-dynload/_queue.cpython-312.so", "get", "/src/_queuemodule.c")
	expect(t, python, []Frame{compiled, script("_worker", folder+"concurrent/futures/thread.py")}, "_worker")
}

func TestOnlyFramesBelowTheUsersAreMarkedAsALibrarys(t *testing.T) {
	const library = "/usr/lib/libx.so"
	frames := []Frame{inMPI(), code(Library, library, "", ""), code(Library, library, "entry", ""), inMain()}
	if got := Find(frames, app).InLibrary; !slices.Equal(got, []bool{false, true, true, false}) {
		t.Errorf("the marks are %v", got)
	}
}
