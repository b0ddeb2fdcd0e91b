package inspect

// Only this file, python.go and distributed.go know any runtime by its name.

import (
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/internal/reader/pthread"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/internal/reader/runtimes"
	"github.com/rankscope/rankscope/internal/reader/torch"
)

// readers are those of one process.
type readers struct {
	// mpi is nil if the process has no MPI library.
	mpi    reader.MPI
	openMP []reader.OpenMP
	// Every process has these three. They read nothing until a thread needs them.
	interpreter *python.Reader
	libc        *pthread.Reader
	torch       *torch.Reader
}

func openReaders(process reader.Process) readers {
	return readers{
		mpi:         runtimes.FindMPI(process),
		openMP:      omp.Find(process),
		interpreter: python.Open(process),
		libc:        pthread.Open(process),
		torch:       &torch.Reader{},
	}
}

// script is the frames that an interpreter runs in one thread.
type script = python.Script

// scriptScope is one of those frames, with its variables.
type scriptScope = python.Scope

// exception is one that a script has raised.
type exception = python.Exception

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
