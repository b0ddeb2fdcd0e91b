package openmpi

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// collComponent is the name of a component for collectives. Each communicator lists those that are enabled on it.
// Frames would not tell which one serves a call, because a stripped libmpi may hold them all.
type collComponent string

const (
	collHAN collComponent = "han"
	collUCC collComponent = "ucc"
	// collUnlisted stands for the components of a communicator whose list cannot be read.
	collUnlisted collComponent = "?"
)

// leavesNothingUnseen reports whether a member that has left a collective can have nothing on its way but messages
// of the PML.
//
// Evidence: each component's source in 4.1 and 5.0. A name that is not here may have a transport of its own.
func (c collComponent) leavesNothingUnseen() bool {
	switch c {
	case "basic", "tuned", "libnbc", "adapt", "inter", "self":
		// These send by the PML alone.
		return true
	case collHAN, "sync", "monitoring", "cuda", "accelerator", "ftagree":
		// These pass a collective on to other components, or serve none of the standard's.
		return true
	case "sm":
		// Its stores to shared memory arrive at once.
		return true
	default:
		return false
	}
}

// collModule is one component's part of one communicator.
type collModule struct {
	component collComponent
	address   target.Address
}

// collModules lists those that are enabled on a communicator.
func (r *library) collModules(comm target.Address) []collModule {
	const longestName = 64
	f := &r.fields.EnabledColl
	list, found := r.collModuleList(comm)
	if !found || !f.Name.Present || !f.Module.Present {
		return []collModule{{component: collUnlisted}}
	}
	var modules []collModule
	for item := range r.list(list) {
		name := r.expect(item, enabledCollClass).Follow(f.Name).Text(longestName)
		modules = append(modules, collModule{component: collComponent(name), address: item.Pointer(f.Module)})
	}
	if list.Err() != nil {
		return []collModule{{component: collUnlisted}}
	}
	return modules
}

// collModuleList finds c_coll->module_list by the classes on the way. The table c_coll has a function and its module
// for each collective, and then the list.
func (r *library) collModuleList(comm target.Address) (layout.Cursor, bool) {
	const longestTable = 256
	if known := image.Shared[collListPlace](r.Image); known != nil {
		table := r.At(comm).Element(known.table)
		if list := table.Element(known.slot); r.isCollTable(table) && r.isA(list, listClass) {
			return list, true
		}
	}
	afterGroups := int(r.fields.Communicator.RemoteGroup.Offset/word) + 1
	for i := afterGroups; i < int(r.fields.Communicator.Whole.Size/word); i++ {
		table := r.At(comm).Element(i)
		if !r.isCollTable(table) {
			continue
		}
		for slot := range longestTable {
			if list := table.Element(slot); r.isA(list, listClass) {
				image.Share(r.Image, &collListPlace{table: i, slot: slot})
				return list, true
			}
		}
	}
	return r.At(0), false
}

// collListPlace has the words at which a search has found the table in a communicator, and the list in that.
type collListPlace struct{ table, slot int }

func (r *library) isCollTable(table layout.Cursor) bool {
	return table.Address()%word == 0 && r.isA(table.Element(1), collModuleClass)
}

// ownTransportOn gives a component that may carry a communicator's collectives where no counter sees them, or "".
func (r *library) ownTransportOn(comm target.Address) collComponent {
	splits := false
	for _, module := range r.collModules(comm) {
		if !module.component.leavesNothingUnseen() {
			return module.component
		}
		splits = splits || module.component == collHAN
	}
	if !splits {
		return ""
	}
	// The communicators over which han splits a call choose their own components.
	for _, other := range r.communicators().list {
		for _, module := range r.collModules(other.Address) {
			isEnabled := module.component != collUnlisted
			if isEnabled && !module.component.leavesNothingUnseen() {
				return module.component
			}
		}
	}
	return ""
}

// ownTransportOf is [mpi.Call.OwnTransport] for a call on a communicator.
func (r *library) ownTransportOf(call *mpi.Call, comm target.Address) string {
	if calls.Lookup(call.Inner).Class != calls.Collective {
		return ""
	}
	component := r.ownTransportOn(comm)
	// ucc never waits for a request. It has passed such a call on to the next component.
	showsSteps := len(call.Awaits.Requests) > 0 && call.Awaits.Others == 0
	isPassedOn := showsSteps && (component == collUCC || component == collUnlisted)
	if component == "" || isPassedOn {
		return ""
	}
	return "coll/" + string(component)
}

// offloaded is [mpi.Communicator.Offloaded].
func (r *library) offloaded(comm mpi.Communicator) mpi.Value {
	if !r.hasMadeObjectOf(uccModuleClass) {
		return 0
	}
	var count mpi.Value
	for _, module := range r.collModules(comm.Address) {
		switch {
		case module.component == collUCC:
			count = r.uccCollectivesBegun(module.address, comm)
		case !module.component.leavesNothingUnseen():
			// A collective that this one takes would not be counted.
			return 0
		}
	}
	return count
}
