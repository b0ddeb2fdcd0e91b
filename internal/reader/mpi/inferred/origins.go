package inferred

// A request's handle means nothing outside its library. But the function that waits has often started it too, and has
// then named the same variable in both calls.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// originsOf lists what may have started the requests of a wait. It gives nil unless each request has an origin.
func (f *Finder) originsOf(args *runningArguments, facts calls.Call) []mpi.Transfer {
	const mostRequests = 32
	count, countKnown := int32(1), true
	if facts.RequestCount.Present() {
		count, countKnown = args.integer(facts.RequestCount)
	}
	array, arrayKnown := args.passed(facts.Requests, dataflow.Pointer)
	if !args.isDirect || !countKnown || !arrayKnown || count > mostRequests {
		return nil
	}
	starts := f.startsIn(args)
	var found []mpi.Transfer
	for i := range int(count) {
		origins := starts[array+uint64(i*f.handleSize(args.byAddress))]
		if len(origins) == 0 {
			return nil
		}
		found = appendNew(found, origins)
	}
	return found
}

func appendNew(list, more []mpi.Transfer) []mpi.Transfer {
	for _, transfer := range more {
		if !slices.Contains(list, transfer) {
			list = append(list, transfer)
		}
	}
	return list
}

// startsIn has what the caller's function starts, by the address of the variable that gets the request.
func (f *Finder) startsIn(args *runningArguments) map[uint64][]mpi.Transfer {
	startsRequest := func(branch arch.Branch) bool {
		name, _ := f.calleeOf(branch)
		messages := calls.Messages(name)
		return len(messages) > 0 && messages[0].Request.Present()
	}
	starts := map[uint64][]mpi.Transfer{}
	for _, call := range f.flows.CallsOf(args.caller(), startsRequest) {
		name, inFortran := f.calleeOf(call.Branch)
		variable, known := call.Argument(calls.Messages(name)[0].Request.Index(), dataflow.Pointer)
		if known {
			earlier := earlierArguments{Finder: f, call: call, byAddress: inFortran}
			starts[variable] = append(starts[variable], f.transfers(name, earlier)...)
		}
	}
	return starts
}

// calleeOf gives "" for a function that is not MPI's.
func (f *Finder) calleeOf(branch arch.Branch) (name string, inFortran bool) {
	callee, _ := callsite.Destination(f.img, branch)
	name, isMPI := mpicall.NameOf(f.img, callee.Name)
	if !isMPI {
		return "", false
	}
	return name, calls.IsFortranProcedure(callee.Name, name)
}

// earlierArguments are those of a call that has returned. Its variables may have changed, so only constants count.
type earlierArguments struct {
	*Finder
	call      dataflow.EarlierCall
	byAddress bool
}

func (a earlierArguments) inFortran() bool { return a.byAddress }

func (a earlierArguments) integer(position calls.Position) (int32, bool) {
	number, known := a.constant(position, dataflow.Int)
	return int32(number), known
}

func (a earlierArguments) handle(position calls.Position) (uint64, bool) {
	return a.constant(position, a.handleSize(a.byAddress))
}

func (a earlierArguments) constant(position calls.Position, size int) (uint64, bool) {
	if !position.Present() {
		return 0, false
	}
	if !a.byAddress {
		return a.call.Argument(position.Index(), size)
	}
	address, known := a.call.Argument(position.Index(), dataflow.Pointer)
	if !known || !a.isReadOnly(target.Address(address)) {
		return 0, false
	}
	return arch.Load(a.img, target.Address(address), size)
}

// isReadOnly tells Fortran's constants from its variables.
func (f *Finder) isReadOnly(address target.Address) bool {
	module := f.img.ModuleAt(address)
	if module == nil {
		return false
	}
	file, err := module.File()
	if err != nil {
		return false
	}
	writable := file.WritableSegments(uint64(module.Start))
	return len(writable) > 0 && uint64(address) < writable[0].Vaddr
}
