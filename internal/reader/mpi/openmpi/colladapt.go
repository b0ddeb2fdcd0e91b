package openmpi

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// coll/adapt keeps no list of its collectives. Each of its sends and receives has a callback, which starts the next.
// The callback's data is a context for one segment, and that leads to the constant context of the whole collective.

// adaptContext names the two classes of one kind of collective.
type adaptContext struct{ segment, constant class }

func adaptContexts() []adaptContext {
	const prefix = "ompi_coll_adapt_"
	return []adaptContext{
		{segment: prefix + "bcast_context_t_class", constant: prefix + "constant_bcast_context_t_class"},
		{segment: prefix + "reduce_context_t_class", constant: prefix + "constant_reduce_context_t_class"},
	}
}

// addAdaptCollectives gathers the open transfers under their collectives.
//
// Evidence: adapt completes a collective's request only in the callback of its last transfer.
func (r *library) addAdaptCollectives(set *collectiveSet) {
	if !r.hasMadeObjectOf(adaptModuleClass) || !r.fields.AdaptSegment.Index.Present {
		return
	}
	requests := r.readRequests().byAddress
	found := map[target.Address]*mpi.Collective{}
	communicators := map[target.Address]target.Address{}
	for _, address := range slices.Sorted(maps.Keys(requests)) {
		step := requests[address]
		if !step.Chained || !step.Open() {
			continue
		}
		request, instance := r.adaptCollectiveOf(step)
		if request == 0 {
			continue
		}
		if found[request] == nil {
			found[request] = &mpi.Collective{Request: request, Instance: instance}
			communicators[request] = step.communicator
		}
		found[request].Awaits.Requests = append(found[request].Awaits.Requests, address)
	}
	for _, request := range slices.Sorted(maps.Keys(found)) {
		set.add(communicators[request], *found[request])
	}
}

// adaptCollectiveOf gives the request 0 for a transfer that is not adapt's.
func (r *library) adaptCollectiveOf(step *request) (request target.Address, instance int64) {
	segment := r.At(step.Request).Follow(r.fields.Request.CallbackData)
	for _, context := range adaptContexts() {
		if !r.isA(segment, context.segment) {
			continue
		}
		constant := r.memberOfClass(segment.Address(), context.segment, context.constant)
		// Tags count down from that of the first segment.
		firstTag := int64(step.Tag) + int64(segment.Int32(r.fields.AdaptSegment.Index))
		return r.memberOfClass(constant, context.constant, collRequestClass), firstTag
	}
	return 0, 0
}

// memberOfClass gives the first object of the wanted class that an object of another points at, or 0.
func (o *objects) memberOfClass(object target.Address, own, wanted class) target.Address {
	raw := o.readRaw(object, o.sizeOfClass(own))
	offset, found := raw.findPointer(func(pointer target.Address) bool { return o.isA(o.At(pointer), wanted) })
	if !found {
		return 0
	}
	return raw.pointer(offset)
}
