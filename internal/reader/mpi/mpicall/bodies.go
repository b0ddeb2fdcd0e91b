package mpicall

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Some bindings only jump to an internal function, their body, and so never have a frame.

// bodies has the name of each such call, by the distance of its body from the start of the library.
type bodies map[target.Address]string

// bindingThatJumpedTo names the call whose body a frame runs. A body that is called directly serves another call.
func bindingThatJumpedTo(img *image.Image, caller, frame *stack.Frame) (name string, found bool) {
	wait, _ := img.Lookup("PMPI_Wait")
	library := wait.Module
	if library == nil || frame.Module != library {
		return "", false
	}
	if call, isFixed := img.Analyser().CallBefore(caller.PC); isFixed && call.Slot == 0 {
		return "", false
	}
	known := image.SharedOrFound(img, func(img *image.Image) bodies { return findBodies(img, library) })
	name, found = known[frame.Function-library.Start]
	return name, found
}

func findBodies(img *image.Image, library *image.Module) bodies {
	const longestWithoutFrame = 48
	found := bodies{}
	file, err := library.File()
	if err != nil {
		return found
	}
	for symbol := range file.ExportedWithPrefix("PMPI_") {
		name, isBinding := calls.FromSymbol(symbol.Name)
		if !isBinding || symbol.Size > longestWithoutFrame {
			continue
		}
		binding := arch.Code{Start: library.LoadedAddress(symbol.Address), Size: int64(symbol.Size)}
		for jump := range callsite.Exits(img, binding) {
			found[jump.Destination-library.Start] = name
		}
	}
	return found
}
