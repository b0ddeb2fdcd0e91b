package inspect

import (
	"context"
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// The errors of a [View].
var (
	ErrNoMPI     = errors.New("the process has no MPI library")
	ErrNoOpenMP  = errors.New("the process has no OpenMP runtime")
	ErrViewEnded = errors.New("the view is used after the call of Read that gave it")
)

// View is a process while it stands still. It ends with the call of
// [Process.Read] that gave it. The values that it has given stay valid.
type View struct {
	process  *Process
	lifetime context.Context
}

// ended gives nil while the view can be used.
func (v *View) ended() error {
	if errors.Is(context.Cause(v.lifetime), ErrViewEnded) {
		return ErrViewEnded
	}
	return v.lifetime.Err()
}

// MPI returns the process's MPI library, which ends with the view. The error
// wraps [ErrNoMPI] if there is none.
func (v *View) MPI() (mpi.Library, error) {
	if err := v.ended(); err != nil {
		return nil, err
	}
	library := v.process.readers.mpi
	if library == nil {
		return nil, v.explainAbsence(ErrNoMPI)
	}
	return libraryView{view: v, reader: library}, nil
}

// explainAbsence adds why a runtime may be there and not have been found.
func (v *View) explainAbsence(absence error) error {
	img := v.process.image
	if problems := fileProblems(img); len(problems) > 0 {
		return fmt.Errorf("%w that can be read: %w", absence, errors.New(problems[0]))
	}
	if len(img.Modules()) == 0 {
		return fmt.Errorf("%w that can be found: %w", absence, img.WhyNoModules())
	}
	return absence
}

// OpenMP reads the whole of the process's OpenMP runtime. The error wraps
// [ErrNoOpenMP] if there is none.
func (v *View) OpenMP() (ompd.Runtime, error) {
	if err := v.ended(); err != nil {
		return nil, err
	}
	state := v.process.readers.readOpenMP()
	if err := v.ended(); err != nil {
		return nil, err
	}
	if state == nil {
		return nil, v.explainAbsence(ErrNoOpenMP)
	}
	return runtimeView{state: v.process.describeOpenMP(state), err: state.Err}, nil
}

// Layouts returns the layout of each runtime, with the source of each value: those of MPI
// and OpenMP first, then those of an interpreter and of the C library.
// The error says which runtimes have none, and which given tables were refused.
func (v *View) Layouts() ([]layout.Table, error) {
	if err := v.ended(); err != nil {
		return nil, err
	}
	var tables []layout.Table
	var problems []error
	for _, reader := range v.process.readers.all() {
		layouts, err := reader.Layouts()
		for _, resolved := range layouts {
			problems = append(problems, resolved.Refused...)
			if found := resolved.Entries().Entries != nil; found {
				tables = append(tables, resolved.Table())
			}
		}
		problems = append(problems, err)
	}
	return tables, errors.Join(problems...)
}
