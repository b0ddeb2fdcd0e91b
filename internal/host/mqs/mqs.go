// Package mqs is the MPI Forum's message-queue interface, without the C around it.
//
// The interface has two iterators for each process: one over its communicators,
// and one over a queue of the current communicator.
package mqs

import (
	"context"
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/host/frugal"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// ErrEndOfList ends an iteration that has given all there is. Any other error means "no information".
var ErrEndOfList = errors.New("end of list")

// librarySource gives access to a process's MPI library as it is now.
type librarySource interface {
	withLibrary(use func(mpi.Library) error) error
}

// inspectedTarget is the librarySource of a debugger's process.
type inspectedTarget struct {
	inspector *inspect.Inspector
	target    *frugal.Target
	// process is nil until the first read.
	process *inspect.Process
}

func (t *inspectedTarget) withLibrary(use func(mpi.Library) error) error {
	// No call tells that the process has run, so any may be the first of a new stop.
	defer t.target.Forget()
	if t.process == nil {
		process, err := t.inspector.Open(t.target)
		if err != nil {
			return err
		}
		t.process = process
	}
	return t.process.Read(context.Background(), func(view *inspect.View) error {
		library, err := view.MPI()
		if err != nil {
			return err
		}
		return use(library)
	})
}

// Process has the iterators of one process.
type Process struct {
	source librarySource
	// isReadable says that a look has shown communicators, so that Check needs no other.
	isReadable bool
	// communicators are those not yet passed. The first is the current one.
	communicators []Communicator
	// afterCommunicators is the error that follows the last communicator.
	afterCommunicators error
	// chosen is what is left of the queue that StartOperations chose.
	chosen queue
}

// Open reads nothing yet, because a debugger may call it before the process has loaded its libraries.
func Open(inspector *inspect.Inspector, debugger frugal.Debugger) *Process {
	return newProcess(&inspectedTarget{inspector: inspector, target: frugal.New(debugger)})
}

func newProcess(source librarySource) *Process {
	return &Process{
		source: source,
		chosen: queue{end: errors.New("no queue has been chosen")},
	}
}

// Check reports why the process's queues cannot be read. Before MPI_Init they are only empty.
func (p *Process) Check() error {
	if p.isReadable {
		return nil
	}
	return p.source.withLibrary(p.check)
}

func (p *Process) check(library mpi.Library) error {
	communicators, err := reader.Collect(library.Communicators())
	p.isReadable = len(communicators) > 0
	phase := library.Info().Phase
	knownNotRunning := phase != "" && phase != mpi.Running
	if p.isReadable || knownNotRunning {
		return nil
	}
	return err
}

// Rank gives the process's rank in the world, or -1.
func (p *Process) Rank() int {
	rank := mpi.Unknown
	// The interface has no room for the reason why a rank is unknown.
	_ = p.source.withLibrary(func(library mpi.Library) error {
		rank = library.Info().Rank
		// padb asks for that next.
		return p.check(library)
	})
	return int(numberOrNone(rank))
}

// StartCommunicators reads the process, and makes its first communicator the current one.
func (p *Process) StartCommunicators() error {
	p.communicators = nil
	p.afterCommunicators = p.source.withLibrary(func(library mpi.Library) error {
		communicators, err := reader.Collect(library.Communicators())
		for _, comm := range communicators {
			p.communicators = append(p.communicators, readCommunicator(library, comm))
		}
		return err
	})
	if p.afterCommunicators == nil {
		p.afterCommunicators = ErrEndOfList
	}
	return p.errIfExhausted()
}

// NextCommunicator makes the next communicator the current one.
func (p *Process) NextCommunicator() error {
	if _, err := p.Communicator(); err != nil {
		return err
	}
	p.communicators = p.communicators[1:]
	return p.errIfExhausted()
}

// errIfExhausted is nil while there is a current communicator.
func (p *Process) errIfExhausted() error {
	if len(p.communicators) == 0 {
		return p.afterCommunicators
	}
	return nil
}

// Communicator gives the current communicator.
func (p *Process) Communicator() (*Communicator, error) {
	if len(p.communicators) == 0 {
		return nil, errors.New("there is no current communicator")
	}
	return &p.communicators[0], nil
}

// StartOperations chooses a queue of the current communicator. It fails if nothing is known of that queue.
func (p *Process) StartOperations(class Class) error {
	p.chosen = p.queueOf(class)
	if len(p.chosen.operations) > 0 || errors.Is(p.chosen.end, ErrEndOfList) {
		return nil
	}
	return p.chosen.end
}

func (p *Process) queueOf(class Class) queue {
	comm, err := p.Communicator()
	if err != nil {
		return queue{end: err}
	}
	if class < 0 || class >= classCount {
		return queue{end: fmt.Errorf("there is no queue of class %d", class)}
	}
	return comm.queues[class]
}

// NextOperation gives the chosen queue's next entry.
func (p *Process) NextOperation() (Operation, error) {
	if len(p.chosen.operations) == 0 {
		return Operation{}, p.chosen.end
	}
	next := p.chosen.operations[0]
	p.chosen.operations = p.chosen.operations[1:]
	return next, nil
}
