package mpich

import "github.com/rankscope/rankscope/pkg/mpi"

type datatype struct {
	name string
	size mpi.Value
}

// builtinName names a predefined type by the low byte of its handle, which is part of MPICH's binary interface.
func builtinName(handle uint32) string {
	name, ok := map[uint32]string{
		0x01: "CHAR", 0x02: "UNSIGNED_CHAR", 0x03: "SHORT", 0x04: "UNSIGNED_SHORT", 0x05: "INT", 0x06: "UNSIGNED", 0x07: "LONG", 0x08: "UNSIGNED_LONG",
		0x09: "LONG_LONG_INT", 0x0a: "FLOAT", 0x0b: "DOUBLE", 0x0c: "LONG_DOUBLE", 0x0d: "BYTE", 0x0e: "WCHAR", 0x0f: "PACKED", 0x16: "2INT", 0x18: "SIGNED_CHAR",
		0x19: "UNSIGNED_LONG_LONG", 0x1a: "CHARACTER", 0x1b: "INTEGER", 0x1c: "REAL", 0x1d: "LOGICAL", 0x1e: "COMPLEX", 0x1f: "DOUBLE_PRECISION",
		0x20: "2INTEGER", 0x21: "2REAL", 0x22: "DOUBLE_COMPLEX", 0x23: "2DOUBLE_PRECISION", 0x27: "REAL4", 0x28: "COMPLEX8", 0x29: "REAL8", 0x2a: "COMPLEX16",
		0x2d: "INTEGER1", 0x2f: "INTEGER2", 0x30: "INTEGER4", 0x31: "INTEGER8", 0x37: "INT8_T", 0x38: "INT16_T", 0x39: "INT32_T", 0x3a: "INT64_T",
		0x3b: "UINT8_T", 0x3c: "UINT16_T", 0x3d: "UINT32_T", 0x3e: "UINT64_T", 0x3f: "C_BOOL", 0x40: "C_COMPLEX", 0x41: "C_DOUBLE_COMPLEX",
		0x43: "AINT", 0x44: "OFFSET", 0x45: "COUNT",
	}[handle&0xff]
	if !ok {
		return ""
	}
	return "MPI_" + name
}

func (r *library) datatype(handle uint32) datatype {
	if handleKind(handle) != datatypeKind {
		return datatype{size: mpi.Unknown}
	}
	if handle>>30 == builtinHandle {
		return datatype{builtinName(handle), mpi.Value(handle >> 8 & 0xff)}
	}
	if r.datatypes == nil {
		// These handles are part of the binary interface too.
		r.datatypes = map[uint32]datatype{
			0x8c000000: {"MPI_FLOAT_INT", 8}, 0x8c000001: {"MPI_DOUBLE_INT", 12}, 0x8c000002: {"MPI_LONG_INT", 12},
			0x8c000003: {"MPI_SHORT_INT", 6}, 0x8c000004: {"MPI_LONG_DOUBLE_INT", 20},
		}
		for object := range r.live(datatypeKind, r.at(0)) {
			if known := (datatype{object.Inner(r.fields.Datatype.Name).Text(maxName), mpi.Value(object.Int64(r.fields.Datatype.Size))}); object.Err() == nil {
				r.datatypes[object.Uint32(r.fields.Object.Handle)] = known
			}
		}
	}
	if known, ok := r.datatypes[handle]; ok {
		return known
	}
	return datatype{size: mpi.Unknown}
}

// describeData fills in an operation's count, datatype and size.
func (r *library) describeData(op *mpi.Operation, count int64, handle uint32) {
	known := r.datatype(handle)
	if op.Count, op.Datatype, op.Bytes = mpi.Value(count), known.name, mpi.Unknown; known.size.IsNumber() || count == 0 {
		op.Bytes = mpi.Value(count) * max(known.size, 0)
	}
}
