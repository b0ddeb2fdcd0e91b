// Package mqs is the MPI Forum's message-queue interface, without the C around it.
package mqs

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrEndOfList ends an iteration that has given all there is. Any other error means "no information".
var ErrEndOfList = errors.New("end of list")

// Class is a kind of queue, numbered as in the interface.
type Class int

// The classes.
const (
	Sends Class = iota
	Receives
	Unexpected
	classes
)

// Communicator is what the interface tells of one.
type Communicator struct {
	mpi.Communicator
	// UniqueID is the same on every member.
	UniqueID uint64
	queues   [classes]queue
}

type queue struct {
	operations []Operation
	// end is the error that follows the operations.
	end error
}

// Process has the iterators of one process.
type Process struct {
	inspector *inspect.Inspector
	target    target.Target
	process   *inspect.Process
	// communicators start with the current one, and end is the error that follows them.
	communicators []Communicator
	end           error
	current       queue
}

// Open reads nothing yet, because a debugger may call it before the process has loaded its libraries.
func Open(in *inspect.Inspector, t target.Target) *Process {
	return &Process{inspector: in, target: t, current: queue{end: errors.New("no queue has been chosen")}}
}

func (p *Process) withLibrary(use func(mpi.Library) error) (err error) {
	if p.process == nil {
		if p.process, err = p.inspector.Open(p.target); err != nil {
			return err
		}
	}
	return p.process.Read(context.Background(), func(view *inspect.View) error {
		library, err := view.MPI()
		if err != nil {
			return err
		}
		return use(library)
	})
}

// Check reports why the process's queues cannot be read. Before MPI_Init they are only empty.
func (p *Process) Check() error {
	return p.withLibrary(func(library mpi.Library) error {
		communicators, err := reader.Collect(library.Communicators())
		if phase := library.Info().Phase; len(communicators) > 0 || phase != mpi.Running && phase != "" {
			return nil
		}
		return err
	})
}

// Rank gives the process's rank in the world, or -1.
func (p *Process) Rank() int {
	rank := mpi.Unknown
	_ = p.withLibrary(func(library mpi.Library) error { rank = library.Info().Rank; return nil })
	return int(number(rank))
}

// StartCommunicators reads the process, and makes its first communicator the current one.
func (p *Process) StartCommunicators() error {
	p.communicators = nil
	p.end = p.withLibrary(func(library mpi.Library) error {
		communicators, err := reader.Collect(library.Communicators())
		for _, comm := range communicators {
			p.communicators = append(p.communicators, Communicator{comm, uniqueID(comm.ID), [classes]queue{
				readQueue(library.Sends(comm)), readQueue(library.Receives(comm)), readQueue(library.Unexpected(comm)),
			}})
		}
		return err
	})
	if p.end == nil {
		p.end = ErrEndOfList
	}
	return p.position()
}

func uniqueID(id string) uint64 {
	if index, err := strconv.ParseUint(id, 10, 64); err == nil {
		return index
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(id))
	return sum.Sum64() >> 1
}

func (p *Process) position() error {
	if len(p.communicators) == 0 {
		return p.end
	}
	return nil
}

// NextCommunicator moves on.
func (p *Process) NextCommunicator() error {
	if _, err := p.Communicator(); err != nil {
		return err
	}
	p.communicators = p.communicators[1:]
	return p.position()
}

// Communicator gives the current one.
func (p *Process) Communicator() (*Communicator, error) {
	if len(p.communicators) == 0 {
		return nil, errors.New("there is no current communicator")
	}
	return &p.communicators[0], nil
}

// StartOperations chooses a queue of the current communicator.
func (p *Process) StartOperations(class Class) error {
	comm, err := p.Communicator()
	if err == nil && (class < 0 || class >= classes) {
		err = fmt.Errorf("there is no queue of class %d", class)
	}
	if p.current = (queue{end: err}); err != nil {
		return err
	}
	if p.current = comm.queues[class]; len(p.current.operations) == 0 && !errors.Is(p.current.end, ErrEndOfList) {
		return p.current.end
	}
	return nil
}

// NextOperation gives the chosen queue's next entry.
func (p *Process) NextOperation() (Operation, error) {
	if len(p.current.operations) == 0 {
		return Operation{}, p.current.end
	}
	next := p.current.operations[0]
	p.current.operations = p.current.operations[1:]
	return next, nil
}
