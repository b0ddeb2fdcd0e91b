package mpich

import (
	"errors"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// The fixed parts of the tag word that ch4 gives to UCX. From the top it has a context id,
// the sender's rank, bits that are 0 in point-to-point traffic, and the tag.
const (
	// UCXContextShift is the lowest bit of the context id.
	UCXContextShift = 48
	// UCXErrorBits is the number of bits at the top of a tag that carry errors. A receive ignores them.
	UCXErrorBits = 2
)

// ucxCodec implements [transport.Codec].
type ucxCodec struct {
	context  transport.Bits
	sender   transport.Bits
	reserved transport.Bits
	tag      transport.Bits
}

func newUCXCodec(f *fields) (transport.Codec, bool) {
	const wordBits, widestTag = 64, 31
	tagBits := f.UCXTagBits.Value
	rankShift := f.UCXRankShift.Value
	if tagBits <= UCXErrorBits || tagBits > rankShift || rankShift >= UCXContextShift {
		return nil, false
	}
	return ucxCodec{
		context:  transport.Bits{Shift: UCXContextShift, Width: wordBits - UCXContextShift},
		sender:   transport.Bits{Shift: uint(rankShift), Width: uint(UCXContextShift - rankShift)},
		reserved: transport.Bits{Shift: uint(tagBits), Width: uint(rankShift - tagBits)},
		tag:      transport.Bits{Width: uint(min(tagBits-UCXErrorBits, widestTag))},
	}, true
}

func (c ucxCodec) Decode(entry transport.Entry) (transport.Envelope, bool) {
	decoded := transport.Envelope{
		Context: uint32(c.context.Unsigned(entry.Word)),
		Sender:  mpi.Value(c.sender.Unsigned(entry.Word)),
		Tag:     mpi.Value(c.tag.Unsigned(entry.Word)),
	}
	if c.sender.IgnoredBy(entry.Mask) {
		decoded.Sender = mpi.Any
	}
	// A receive of any tag still compares the tag's top bit, which marks collectives.
	if entry.Mask&1 == 0 {
		decoded.Tag = mpi.Any
	}
	return decoded, c.reserved.Unsigned(entry.Word) == 0
}

// loadUCX gives a network without workers. The library is nil unless it can be read.
func loadUCX(process reader.Process) (network, *ucx.Library) {
	libucp, err := ucx.Load(process)
	if errors.Is(err, ucx.ErrNotLoaded) {
		return network{}, nil
	}
	return network{loaded: true, err: err, codec: newUCXCodec}, libucp
}

// findWorkers tries each pointer among MPICH's variables. It also returns the variables that point at workers.
func findWorkers(process reader.Process, segment Segment) (found network, variables []target.Address) {
	found, libucp := loadUCX(process)
	if libucp == nil {
		return found, nil
	}
	var workers []ucx.Worker
	variableOf := map[target.Address]target.Address{}
	for offset, candidate := range segment.HeapPointers() {
		if variableOf[candidate] != 0 {
			continue
		}
		variableOf[candidate] = segment.Address(offset)
		if process.ModuleAt(candidate) != nil {
			continue
		}
		if segment.sparse != nil && !mayBeWorker(process.Image, candidate) {
			continue
		}
		if worker, ok := libucp.WorkerAt(candidate); ok {
			workers = append(workers, worker)
		}
	}
	for _, worker := range ucx.Distinct(workers) {
		found.matchers = append(found.matchers, worker)
		variables = append(variables, variableOf[worker.Address])
	}
	return found, variables
}

// workersAt reports whether each of another rank's variables, moved by shift, points at a worker here too.
func workersAt(process reader.Process, variables []target.Address, shift target.Address) (network, bool) {
	found, libucp := loadUCX(process)
	if libucp == nil {
		return found, len(variables) == 0
	}
	for _, variable := range variables {
		worker, ok := libucp.WorkerAt(process.At(variable + shift).Element(0).Address())
		if !ok {
			return found, false
		}
		found.matchers = append(found.matchers, worker)
	}
	return found, true
}
