// Package inferred recovers what a blocking call waits for from its arguments. It needs only the caller's own code, and
// so works for any MPI, a closed one too.
//
//   - arguments.go reads the arguments of the running call, and origins.go those of the calls that made its requests.
//   - abi.go says what a handle and a negative rank mean.
package inferred

import (
	"encoding/binary"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Finder looks at the threads of one process. It keeps what it has learned of the code.
type Finder struct {
	img *image.Image
	// library is nil for an MPI whose handles cannot be read.
	library mpicall.TestReader
	flows   dataflow.Analysis
	abi     abi
}

// NewFinder takes a library that may be nil.
func NewFinder(img *image.Image, library mpicall.TestReader) *Finder {
	return &Finder{img: img, library: library, flows: dataflow.Analysis{Image: img}, abi: abiOf(img)}
}

// Find takes a thread that stands still in a call. alone says that it is the program's only thread.
// counters is the content of the static variables that count the rounds of the loops around the call.
func (f *Finder) Find(call *mpicall.Call, frames []stack.Frame, alone bool) (found *mpi.Inference, counters []byte) {
	args := f.argumentsOf(call, frames)
	facts := calls.Lookup(call.Inner)
	found = &mpi.Inference{}
	switch facts.Class {
	case calls.Wait:
		found.Transfers = f.originsOf(args, facts)
	case calls.Collective:
		found.Transfers = []mpi.Transfer{f.collective(args, facts)}
	default:
		found.Transfers = f.transfers(call.Inner, args)
	}
	// MPI_Sendrecv goes on after it has written its message and its status, either of which may have held a peer.
	overwritesVariables := facts.Sends && facts.Receives
	found.Reread = args.reread && (overwritesVariables || !alone || f.mayStartThreads(args))
	found.CountsRounds, counters = f.countersAround(frames[len(call.Frames):])
	return found, counters
}

func (f *Finder) collective(args *runningArguments, facts calls.Call) mpi.Transfer {
	message := calls.Message{Peer: facts.Root}
	if facts.Handle.Kind == calls.Communicator && !facts.Handle.ByAddress {
		message.Communicator = facts.Handle.At
	}
	transfer, _ := f.transfer(facts.Name, message, args)
	if !transfer.Peer.IsNumber() {
		transfer.Peer = mpi.Unknown
	}
	return transfer
}

func (f *Finder) transfers(name string, args arguments) []mpi.Transfer {
	var found []mpi.Transfer
	for _, message := range calls.Messages(name) {
		if transfer, hasPeer := f.transfer(name, message, args); hasPeer {
			found = append(found, transfer)
		}
	}
	return found
}

// transfer gives false for a message to or from MPI_PROC_NULL.
func (f *Finder) transfer(name string, message calls.Message, args arguments) (mpi.Transfer, bool) {
	transfer := mpi.Transfer{Call: calls.Plain(name), Peer: mpi.Unknown, Tag: mpi.Unknown}
	switch message.Direction {
	case calls.Outgoing:
		transfer.Kind = mpi.Send
	case calls.Incoming:
		transfer.Kind = mpi.Receive
	case calls.AmongMembers:
	}
	f.describeCommunicator(&transfer, message.Communicator, args)
	transfer.Short = f.isShort(name, message, args)
	if tag, known := args.integer(message.Tag); known {
		transfer.Tag = wildcardIfNegative(tag)
	}
	peer, known := args.integer(message.Peer)
	if !known {
		return transfer, true
	}
	transfer.Peer = wildcardIfNegative(peer)
	isNobody := peer < 0 && (transfer.Kind == mpi.Send || f.abi.isNullProcess(peer))
	return transfer, !isNobody
}

func (f *Finder) isShort(name string, message calls.Message, args arguments) bool {
	const mostBytes = 4 << 20
	facts := calls.Lookup(name)
	if facts.Class == calls.Probe || facts.Name == "MPI_Barrier" || facts.Name == "MPI_Ibarrier" {
		return true
	}
	count, countKnown := args.integer(message.Count)
	datatype, datatypeKnown := args.handle(message.Count.Next())
	size, isPredefined := f.abi.sizeOf(datatype)
	if !isPredefined && datatypeKnown && f.abi.handleSize == dataflow.Pointer {
		// Open MPI's predefined datatypes are variables of its own.
		variable, _ := f.img.SymbolAt(target.Address(datatype))
		size = largestPredefined
		isPredefined = strings.HasPrefix(variable.Name, "ompi_mpi_")
	}
	// Only the lower half of a large count has been read.
	isKnown := countKnown && datatypeKnown && isPredefined && !facts.LargeCount
	return isKnown && int64(count)*size <= mostBytes
}

func wildcardIfNegative(number int32) mpi.Value {
	if number < 0 {
		return mpi.Any
	}
	return mpi.Value(number)
}

func (f *Finder) describeCommunicator(transfer *mpi.Transfer, position calls.Position, args arguments) {
	handle, known := args.handle(position)
	if !known {
		return
	}
	transfer.OnWorld = f.abi.isWorld(handle, args.inFortran())
	if f.library != nil {
		test := mpicall.Test{Name: transfer.Call, InFortran: args.inFortran(), Handle: handle, HasHandle: true}
		var described mpi.Test
		f.library.DescribeTest(test, &described)
		transfer.Communicator = described.Communicator
	}
}

// mayStartThreads reports whether the program could have had a second thread, which may have ended by now.
func (f *Finder) mayStartThreads(args *runningArguments) bool {
	starts := func(module *image.Module) bool {
		file, err := module.File()
		return err != nil || file.Imports("pthread_create", "thrd_create", "GOMP_", "__kmpc_", "_ZNSt6thread")
	}
	caller := args.caller()
	return caller == nil || caller.Module == nil || starts(caller.Module) || starts(f.img.Modules()[0])
}

// countersAround reports whether every loop of the program around a call has a counter that can be seen.
func (f *Finder) countersAround(callers []stack.Frame) (counted bool, counters []byte) {
	// The stop must stay short.
	const mostFrames, mostCounters = 16, 16
	counted = len(callers) <= mostFrames
	for i := range min(len(callers), mostFrames) {
		frame := &callers[i]
		// The outermost frame starts the thread, and is never left.
		if frame.InSystemLibrary() || i == len(callers)-1 {
			continue
		}
		rounds := f.flows.RoundsOf(frame)
		counted = counted && !rounds.Uncounted && len(rounds.Counters) <= mostCounters
		for _, address := range rounds.Counters[:min(len(rounds.Counters), mostCounters)] {
			lowBytes := f.at(address).Uint32Element(0)
			counters = binary.LittleEndian.AppendUint32(counters, lowBytes)
		}
	}
	return counted, counters
}
