package mpich

import (
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// binaryInterface is the ABI that a library is built for. The whole library is compiled with its constants, so they
// are also those of its requests. Only the handles are translated, at each call.
type binaryInterface uint8

const (
	// ownABI is that of MPICH's mpi.h.
	ownABI binaryInterface = iota
	// standardABI is that of MPI 5.0, in which a handle is a small number or the address of its object.
	standardABI
)

// abiOf goes by the file's name, which the standard prescribes, and by a symbol for a library that is linked in.
func abiOf(module *image.Module) binaryInterface {
	_, translatesHandles := module.Lookup("ABI_init_builtins")
	if translatesHandles || module.NameHasPrefix("libmpi_abi.", "libmpi_abi-") {
		return standardABI
	}
	return ownABI
}

// choose gives the value that a constant has in this interface.
func (a binaryInterface) choose(own, standard int32) int32 {
	if a == standardABI {
		return standard
	}
	return own
}

func (a binaryInterface) anySource() int32 { return a.choose(-2, -1) }
func (a binaryInterface) anyTag() int32    { return a.choose(-1, -2) }
func (a binaryInterface) procNull() int32  { return a.choose(-1, -3) }

// handleSize is that of a handle in a C program.
func (a binaryInterface) handleSize() int { return int(a.choose(dataflow.Int, dataflow.Pointer)) }

// peer turns a rank or MPI_ANY_SOURCE into a value.
func (a binaryInterface) peer(rank int32) mpi.Value { return wildcardOr(rank, a.anySource()) }

// tag turns a tag or MPI_ANY_TAG into a value.
func (a binaryInterface) tag(tag int32) mpi.Value { return wildcardOr(tag, a.anyTag()) }

func wildcardOr(number, wildcard int32) mpi.Value {
	if number == wildcard {
		return mpi.Any
	}
	return mpi.Value(number)
}

// threadLevel gives "" for a number that is no level.
func (a binaryInterface) threadLevel(constant int32) mpi.ThreadLevel {
	if a == ownABI {
		return reader.ThreadLevel(constant)
	}
	switch constant {
	case 0:
		return mpi.ThreadSingle
	case 1024:
		return mpi.ThreadFunneled
	case 2048:
		return mpi.ThreadSerialized
	case 4096:
		return mpi.ThreadMultiple
	default:
		return ""
	}
}

// standardHandles has the predefined handles of the standard ABI that a wait can be given.
var standardHandles = map[uint64]Handle{
	0x101: WorldHandle,
	0x102: SelfHandle,
	0x180: nullRequestHandle,
}

// ownHandle translates a handle of a C program. It gives 0, which is of no kind, for a value that is none.
func (r *library) ownHandle(value uint64) Handle {
	if r.release.abi == ownABI {
		return Handle(value)
	}
	if value < lowestAddress {
		return standardHandles[value]
	}
	// Every object starts with its handle.
	return Handle(r.At(target.Address(value)).Uint32Element(0))
}

// handleInArray reads an element of a C program's array of handles.
func (r *library) handleInArray(array target.Address, i int) Handle {
	if r.release.abi == ownABI {
		return Handle(r.At(array).Uint32Element(i))
	}
	return r.ownHandle(uint64(r.At(array).Element(i).Address()))
}
