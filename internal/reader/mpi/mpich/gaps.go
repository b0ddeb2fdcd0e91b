package mpich

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// A table may lack members: `layout learn` has not found them, or it was fitted from another build. This file says
// what each gap costs.

// LossWithout says what cannot be read without a member. It gives "" if nothing can.
func LossWithout(member string) string {
	f := Bind(nil)
	switch member {
	case f.Communicator.Name.Name:
		return "the names of communicators"
	case f.Datatype.Name.Name:
		return "the names of derived datatypes"
	case f.Datatype.Size.Name:
		return "the sizes of transfers with a derived datatype"
	case f.Request.Started.Name:
		return "what a wait on a persistent request needs"
	case f.Request.Next.Name:
		return "the order of the queues"
	case f.CH3.Buffer.Name, f.CH4.Buffer.Name, f.Self.Buffer.Name:
		return "some buffers"
	case f.CH3.Count.Name, f.CH4.Count.Name, f.Self.Count.Name:
		return "some counts and sizes"
	case f.CH3.Datatype.Name, f.CH4.Datatype.Name, f.Self.Datatype.Name:
		return "some datatypes and sizes"
	case f.Self.Tag.Name, f.Self.Context.Name:
		return "messages on a communicator of one member"
	case f.UCXTagBits.Name:
		return "the queues of UCX"
	}
	if isOfDeviceQueues(member) {
		return "the queues of shared memory and of ch3"
	}
	return ""
}

// isOfDeviceQueues reports whether a member serves only the queues in which MPICH itself matches between processes.
func isOfDeviceQueues(member string) bool {
	structure, _, _ := strings.Cut(member, ".")
	return slices.Contains([]string{"MPIDI_Request", "MPIDI_Devreq_t", "MPIDIG_req_ext_t"}, structure)
}

// ForgetDeviceQueues takes their members out of a table, and marks it. Without the mark, it would be that of a build
// which has no such queues.
func ForgetDeviceQueues(entries map[string]layout.Entry) {
	maps.DeleteFunc(entries, func(name string, _ layout.Entry) bool { return isOfDeviceQueues(name) })
	entries[Bind(nil).DeviceIsUnknown.Name] = layout.Entry{Value: 1, Source: layout.Derived, Basis: layout.Measured}
}

// DropIncomplete takes out of a table the members that are of no use without another, which it lacks.
func DropIncomplete(entries map[string]layout.Entry) {
	f := Bind(entries)
	if !allOrNone(f.Self.Tag.Present, f.Self.Context.Present) {
		delete(entries, f.Self.Tag.Name)
		delete(entries, f.Self.Context.Name)
	}
	ch3IsWhole := allOrNone(f.CH3.Tag.Present, f.CH3.Peer.Present, f.CH3.Context.Present, f.CH3.State.Present)
	ch4IsWhole := allOrNone(f.CH4.Type.Present, f.CH4.Partner.Present, f.CH4.Context.Present,
		f.CH4.Extension.Present, f.Extension.Flags.Present, f.Extension.Sender.Present)
	if !ch3IsWhole || !ch4IsWhole || !allOrNone(f.CH4.Source.Present, f.CH4.Tag.Present) {
		ForgetDeviceQueues(entries)
	}
}

func allOrNone(present ...bool) bool { return !slices.Contains(present, !present[0]) }

// bindUsable binds the members of a table that can be used.
func bindUsable(table layout.Table) *fields {
	entries := maps.Clone(table.Entries)
	DropIncomplete(entries)
	return Bind(entries)
}

var (
	errUnknownDevice = fmt.Errorf("%w: the layout lacks the members by which this build's device matches messages. "+
		"Communicators, calls and the verdict from them still work. `rankscope layout learn` may find the rest",
		mpi.ErrPartial)
	errUnknownOrder = fmt.Errorf("%w: the layout lacks the links of the queues, so their order is not known",
		mpi.ErrPartial)
)

// deviceIsUnknown needs no mark for ch3, which has its queues in every build.
func (r *library) deviceIsUnknown() bool {
	f := r.layout.Fields
	return f.DeviceIsUnknown.Present || r.usesCH3() && !f.CH3.Tag.Present
}

// doubtUnknownDevice is for a table without the device's queues.
//
// Evidence: each of their entries, an unexpected message too, is a transfer's request. So they are empty only if
// the network accounts for every such request.
func (r *library) doubtUnknownDevice(set *requestSet) {
	isUnaccounted := func(req *request) bool { return req.isTransfer() && req.op == nil && !req.claimed }
	if len(r.network.matchers) == 0 || slices.ContainsFunc(set.list, isUnaccounted) {
		set.distrust(errUnknownDevice)
	}
}

// orderLimit gives nil if the queues of the device can be put in order.
func (r *library) orderLimit() error {
	f := r.layout.Fields
	if !f.Request.Next.Present && (f.CH3.Tag.Present || f.CH4.Type.Present) {
		return errUnknownOrder
	}
	return nil
}

// optionalName reads an object's name, or gives "" if the layout lacks it.
func optionalName(object layout.Cursor, member layout.Field[layout.Embedded]) string {
	if !member.Present {
		return ""
	}
	return object.Inner(member).Text(maxName)
}

// optionalNumber gives Unknown if the layout lacks the member.
func optionalNumber(object layout.Cursor, member layout.Field[int64]) mpi.Value {
	if !member.Present {
		return mpi.Unknown
	}
	return mpi.Value(object.Int64(member))
}

// optionalPointer gives 0 if the layout lacks the member.
func optionalPointer(object layout.Cursor, member layout.Field[layout.Pointer]) target.Address {
	if !member.Present {
		return 0
	}
	return object.Pointer(member)
}
