package inspect

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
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

func (v *View) ended() error {
	if err := context.Cause(v.lifetime); err == nil || errors.Is(err, ErrViewEnded) {
		return err
	}
	return v.lifetime.Err()
}

// MPI returns the process's MPI library, which ends with the view. The error
// wraps [ErrNoMPI] if there is none.
func (v *View) MPI() (mpi.Library, error) {
	if err := v.ended(); err != nil {
		return nil, err
	}
	if v.process.mpi != nil {
		return library{v, v.process.mpi}, nil
	}
	return nil, v.lacks(ErrNoMPI)
}

func (v *View) lacks(runtime error) error {
	if unusable := v.process.fileProblems(); len(unusable) > 0 {
		return fmt.Errorf("%w that can be read: %w", runtime, errors.New(unusable[0]))
	}
	if len(v.process.image.Modules()) == 0 {
		return fmt.Errorf("%w that can be found without a list of its libraries", runtime)
	}
	return runtime
}

// OpenMP reads the whole of the process's OpenMP runtime. The error wraps
// [ErrNoOpenMP] if there is none.
func (v *View) OpenMP() (ompd.Runtime, error) {
	if err := v.ended(); err != nil {
		return nil, err
	}
	state := v.process.readOpenMP()
	if err := v.ended(); err != nil {
		return nil, err
	}
	if state == nil {
		return nil, v.lacks(ErrNoOpenMP)
	}
	read := runtimeView{&snapshot.OpenMP{Info: state.Info}, state.Err}
	v.process.nameOpenMP(state, read.state)
	return read, nil
}

// Layouts returns the layout of each runtime, with the source of each value.
// The error says which runtimes have none, and which given tables were refused.
func (v *View) Layouts() ([]layout.Table, error) {
	if err := v.ended(); err != nil {
		return nil, err
	}
	var tables []layout.Table
	var problems []error
	for _, reader := range v.process.readers() {
		layouts, err := reader.Layouts()
		for _, resolved := range layouts {
			if problems = append(problems, resolved.Refused...); resolved.Entries().Entries != nil {
				tables = append(tables, resolved.Table())
			}
		}
		problems = append(problems, err)
	}
	return tables, errors.Join(problems...)
}

// library keeps a reader from a process that may be running again.
type library struct {
	view   *View
	reader mpi.Library
}

// during cuts an iterator short when the view ends.
func during[T any](view *View, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if view.ended() == nil {
			for item, err := range items {
				if view.ended() != nil {
					break
				}
				if !yield(item, err) {
					return
				}
			}
		}
		if err := view.ended(); err != nil {
			yield(*new(T), err)
		}
	}
}

func (l library) Info() mpi.Info {
	if l.view.ended() != nil {
		return mpi.Info{Rank: mpi.Unknown, Size: mpi.Unknown}
	}
	return l.reader.Info()
}

func (l library) CommunicatorsChanged() (bool, error) {
	if err := l.view.ended(); err != nil {
		return true, err
	}
	return l.reader.CommunicatorsChanged()
}

func (l library) Window(comm mpi.Communicator) *mpi.Window {
	if l.view.ended() != nil {
		return nil
	}
	return l.reader.Window(comm)
}

func (l library) Communicators() iter.Seq2[mpi.Communicator, error] {
	return during(l.view, l.reader.Communicators())
}

func (l library) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return during(l.view, l.reader.Sends(comm))
}

func (l library) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return during(l.view, l.reader.Receives(comm))
}

func (l library) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return during(l.view, l.reader.Unexpected(comm))
}

func (l library) Channels(comm mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return during(l.view, l.reader.Channels(comm))
}

func (l library) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return during(l.view, l.reader.Collectives(comm))
}

func (l library) Calls() iter.Seq2[mpi.Call, error] { return during(l.view, l.reader.Calls()) }
