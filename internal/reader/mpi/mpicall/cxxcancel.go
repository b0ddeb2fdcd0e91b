package mpicall

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// The linker's names of MPI::Request::Cancel and MPI::COMM_WORLD.
const (
	cxxCancel = "_ZNK3MPI7Request6CancelEv"
	cxxWorld  = "_ZN3MPI10COMM_WORLDE"
)

// CancelsOnlyInUnusedBinding reports whether a module imports MPI_Cancel for nothing. The mpi.h of Open MPI 4 puts the
// virtual functions of the C++ bindings into every C++ file, and one of them calls it.
//
// Evidence: the module lacks the communicator that every use of those bindings starts from, and no code outside that
// one function mentions it, or the way by which it reaches MPI_Cancel.
func CancelsOnlyInUnusedBinding(img *image.Image, module *image.Module) bool {
	const largestSearched = 64 << 20
	binding, found := module.Lookup(cxxCancel)
	if !found {
		return false
	}
	file, _ := module.File()
	if file.Needs(cxxWorld, "PMPI_Cancel", "mpi_cancel_", "mpi_cancel_f08_") || module.Exports(cxxWorld) {
		return false
	}
	if file.MayLookUp("MPI_Cancel") {
		return false
	}
	address, size := file.Text()
	text := arch.Code{Start: module.LoadedAddress(address), Size: int64(size)}
	ways := waysToCancel(img, binding)
	if len(ways) == 0 || !text.Contains(binding.Address) || size > largestSearched {
		return false
	}
	ways = append(ways, binding.Address)
	bindingEnd := binding.Code().End()
	before := arch.Code{Start: text.Start, Size: int64(binding.Address - text.Start)}
	after := arch.Code{Start: bindingEnd, Size: max(int64(text.End()-bindingEnd), 0)}
	return !img.Analyser().MayMention(before, ways...) && !img.Analyser().MayMention(after, ways...)
}

// waysToCancel lists the stub and the slot through which a function calls MPI_Cancel.
func waysToCancel(img *image.Image, function image.Symbol) []target.Address {
	for branch := range img.Analyser().Branches(function.Code()) {
		callee, _ := callsite.Destination(img, branch)
		if callee.Name != "MPI_Cancel" {
			continue
		}
		stubSlot, _ := img.Analyser().StubSlot(branch.Destination)
		ways := []target.Address{branch.Destination, branch.Slot, stubSlot}
		return slices.DeleteFunc(ways, func(way target.Address) bool { return way == 0 })
	}
	return nil
}
