package inspect

// This is the only file of the package that knows any runtime by its name.

import (
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/generic"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/internal/reader/mpi/openmpi"
	"github.com/rankscope/rankscope/internal/reader/omp"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/internal/reader/pthread"
	"github.com/rankscope/rankscope/internal/reader/python"
)

// readers are those of one process.
type readers struct {
	// mpi is nil if the process has no MPI library.
	mpi    reader.MPI
	openMP []reader.OpenMP
	// Every process has these two. They read nothing until a thread needs them.
	interpreter *python.Reader
	libc        *pthread.Reader
}

func openReaders(process reader.Process) readers {
	return readers{
		mpi:         openMPI(process),
		openMP:      omp.Find(process),
		interpreter: python.Open(process),
		libc:        pthread.Open(process),
	}
}

// openMPI gives the first reader that takes the process's MPI library, or nil.
func openMPI(process reader.Process) reader.MPI {
	for _, open := range []func(reader.Process) (reader.MPI, bool){openmpi.Open, mpich.Open, generic.Open} {
		if opened, ok := open(process); ok {
			return opened
		}
	}
	return nil
}

// isMPILibrary goes by the name alone, for a file that cannot be opened.
func isMPILibrary(module *image.Module) bool {
	return module.NameHasPrefix("libmpi.", "libmpich.", "libmpi_abi.", "libmpi_cray")
}

// textsOfMPI give away a library that is linked into a stripped program.
func textsOfMPI() []string {
	return []string{"MPIR_CVAR_", "OMPI_MCA_"}
}

// script is the frames that an interpreter runs in one thread.
type script = python.Script

// isInterpreter reports whether a module is an interpreter, or the compiled part of its binding to MPI.
func isInterpreter(module *image.Module) bool {
	return python.IsMachinery(module)
}

// isBindingScript reports whether a source file is part of an interpreter's binding to MPI.
func isBindingScript(path string) bool {
	return python.IsBinding(path)
}

// readOpenMP gives nil if the process has no OpenMP runtime.
func (r *readers) readOpenMP() *openmp.State {
	return omp.ReadBusiest(r.openMP)
}

// ofParallelRuntimes lists the readers of MPI and OpenMP.
func (r *readers) ofParallelRuntimes() []reader.Reader {
	var list []reader.Reader
	if r.mpi != nil {
		list = append(list, r.mpi)
	}
	for _, runtime := range r.openMP {
		list = append(list, runtime)
	}
	return list
}

func (r *readers) all() []reader.Reader {
	return append(r.ofParallelRuntimes(), r.interpreter, r.libc)
}

// refusedLayouts explains each table of the user's that has failed the checks.
func (r *readers) refusedLayouts() []error {
	var refused []error
	for _, runtime := range r.ofParallelRuntimes() {
		// A layout that is lacking shows in the outcome of the lists that need it.
		layouts, _ := runtime.Layouts()
		for _, resolved := range layouts {
			refused = append(refused, resolved.Refused...)
		}
	}
	// Asking these for their layouts would search for them in every process.
	refused = append(refused, r.interpreter.Refused()...)
	return append(refused, r.libc.Refused()...)
}
