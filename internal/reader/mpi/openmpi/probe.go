package openmpi

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// A PML that leaves the matching to a transport makes no request for a probe. It asks again and again.

// hasMessageFor reports whether a probe will find a message in its next round.
func (r *library) hasMessageFor(probe *request) bool {
	unexpected := r.readRequests().byCommunicator[probe.communicator].unexpected
	return slices.ContainsFunc(unexpected, func(message mpi.Operation) bool {
		tagFits := probe.Tag == message.Tag || (probe.Tag == mpi.Any && !message.Internal)
		return tagFits && (probe.Peer == message.Peer || probe.Peer == mpi.Any)
	})
}

// addProbe makes up, from the call's arguments, the request that a probe does not have. It gets the given address.
func (r *library) addProbe(found mpicall.Call, frames []stack.Frame, at target.Address, tagLimit int) *request {
	facts := calls.Lookup(found.Inner)
	handle, _ := found.Argument(&r.flows, frames, facts.Handle.At.Index(), dataflow.Pointer)
	comm, ok := r.communicators().byAddress[target.Address(handle)]
	if !ok {
		return nil
	}
	argument := func(position calls.Position, limit int) mpi.Value {
		value, ok := found.Integer(&r.flows, frames, position.Index())
		if !ok || value < wildcard || int(value) >= limit {
			return mpi.Unknown
		}
		return wildcardOr(value)
	}
	probe := &request{
		Operation: mpi.Operation{
			Envelope: newEnvelope(comm, argument(facts.Source, comm.Peers().Size()), argument(facts.Tag, tagLimit)),
			Kind:     mpi.Probe,
			Status:   mpi.Pending,
			Count:    mpi.Unknown,
			Sequence: mpi.Unknown,
			Request:  at,
			Inferred: true,
		},
		communicator: comm.Address,
	}
	r.readRequests().add(probe)
	return probe
}
