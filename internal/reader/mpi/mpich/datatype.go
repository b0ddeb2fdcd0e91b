package mpich

import (
	"maps"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

type datatype struct {
	name string
	size mpi.Value
}

// builtinNames is indexed by the low byte of a handle, which is part of MPICH's binary interface.
var builtinNames = [256]string{
	0x01: "MPI_CHAR",
	0x02: "MPI_UNSIGNED_CHAR",
	0x03: "MPI_SHORT",
	0x04: "MPI_UNSIGNED_SHORT",
	0x05: "MPI_INT",
	0x06: "MPI_UNSIGNED",
	0x07: "MPI_LONG",
	0x08: "MPI_UNSIGNED_LONG",
	0x09: "MPI_LONG_LONG_INT",
	0x0a: "MPI_FLOAT",
	0x0b: "MPI_DOUBLE",
	0x0c: "MPI_LONG_DOUBLE",
	0x0d: "MPI_BYTE",
	0x0e: "MPI_WCHAR",
	0x0f: "MPI_PACKED",
	0x16: "MPI_2INT",
	0x18: "MPI_SIGNED_CHAR",
	0x19: "MPI_UNSIGNED_LONG_LONG",
	0x1a: "MPI_CHARACTER",
	0x1b: "MPI_INTEGER",
	0x1c: "MPI_REAL",
	0x1d: "MPI_LOGICAL",
	0x1e: "MPI_COMPLEX",
	0x1f: "MPI_DOUBLE_PRECISION",
	0x20: "MPI_2INTEGER",
	0x21: "MPI_2REAL",
	0x22: "MPI_DOUBLE_COMPLEX",
	0x23: "MPI_2DOUBLE_PRECISION",
	0x27: "MPI_REAL4",
	0x28: "MPI_COMPLEX8",
	0x29: "MPI_REAL8",
	0x2a: "MPI_COMPLEX16",
	0x2d: "MPI_INTEGER1",
	0x2f: "MPI_INTEGER2",
	0x30: "MPI_INTEGER4",
	0x31: "MPI_INTEGER8",
	0x37: "MPI_INT8_T",
	0x38: "MPI_INT16_T",
	0x39: "MPI_INT32_T",
	0x3a: "MPI_INT64_T",
	0x3b: "MPI_UINT8_T",
	0x3c: "MPI_UINT16_T",
	0x3d: "MPI_UINT32_T",
	0x3e: "MPI_UINT64_T",
	0x3f: "MPI_C_BOOL",
	0x40: "MPI_C_COMPLEX",
	0x41: "MPI_C_DOUBLE_COMPLEX",
	0x43: "MPI_AINT",
	0x44: "MPI_OFFSET",
	0x45: "MPI_COUNT",
}

// pairTypes are predefined, but not built in: their handles do not hold their sizes.
var pairTypes = map[Handle]datatype{
	0x8c000000: {name: "MPI_FLOAT_INT", size: 8},
	0x8c000001: {name: "MPI_DOUBLE_INT", size: 12},
	0x8c000002: {name: "MPI_LONG_INT", size: 12},
	0x8c000003: {name: "MPI_SHORT_INT", size: 6},
	0x8c000004: {name: "MPI_LONG_DOUBLE_INT", size: 20},
}

func (r *library) datatype(handle Handle) datatype {
	unknown := datatype{size: mpi.Unknown}
	if handle.Kind() != DatatypeKind {
		return unknown
	}
	if handle.isBuiltin() {
		// The second byte of the handle is the size.
		return datatype{name: builtinNames[uint8(handle)], size: mpi.Value(uint8(handle >> 8))}
	}
	if r.sample.datatypes == nil {
		r.sample.datatypes = r.readDatatypes()
	}
	if known, ok := r.sample.datatypes[handle]; ok {
		return known
	}
	return unknown
}

func (r *library) readDatatypes() map[Handle]datatype {
	f := r.layout.Fields.Datatype
	datatypes := maps.Clone(pairTypes)
	for object := range r.objectsInUse(DatatypeKind, r.At(0)) {
		read := datatype{name: optionalName(object, f.Name), size: optionalNumber(object, f.Size)}
		if object.Err() == nil {
			datatypes[r.handleOf(object)] = read
		}
	}
	return datatypes
}

// readData fills in an operation's buffer, count, datatype and size.
func (r *library) readData(op *mpi.Operation, object layout.Cursor, members dataMembers) {
	element := datatype{size: mpi.Unknown}
	if members.datatype.Present {
		element = r.datatype(Handle(object.Uint32(members.datatype)))
	}
	op.Buffer = optionalPointer(object, members.buffer)
	op.Count = optionalNumber(object, members.count)
	op.Datatype = element.name
	switch {
	case op.Count == 0:
		op.Bytes = 0
	case op.Count.IsNumber() && element.size.IsNumber():
		op.Bytes = op.Count * max(element.size, 0)
	default:
		op.Bytes = mpi.Unknown
	}
}
