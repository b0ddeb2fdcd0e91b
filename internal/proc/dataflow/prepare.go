package dataflow

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// neededFunctions lists the first functions that processes with the same files have had to follow.
type neededFunctions []fileFunction

const maxNeededFunctions = 4

// fileFunction names a function wherever its file is loaded.
type fileFunction struct {
	fileKey string
	// offset is from the module's start.
	offset target.Address
	size   int64
}

// Prepare follows the functions that other ranks have needed, so that it is not done while this one is stopped.
func (a *Analysis) Prepare() {
	needed := a.needed()
	for _, module := range a.Image.Modules() {
		for _, function := range needed {
			if function.fileKey == module.FileKey {
				a.follow(arch.Code{Start: module.Start + function.offset, Size: function.size})
			}
		}
	}
}

func (a *Analysis) needed() neededFunctions {
	if shared := image.Shared[neededFunctions](a.Image); shared != nil {
		return *shared
	}
	return nil
}

// shareNeed tells other ranks of a frame's function. Analyses that set marks
// do not, because the list is for those that recover the arguments of MPI calls.
func (a *Analysis) shareNeed(frame *stack.Frame) {
	needed := a.needed()
	if frame.Module == nil || a.Mark != nil || len(needed) >= maxNeededFunctions {
		return
	}
	function := fileFunction{
		fileKey: frame.Module.FileKey,
		offset:  frame.Function - frame.Module.Start,
		size:    int64(frame.FunctionEnd - frame.Function),
	}
	if !slices.Contains(needed, function) {
		// The shared list must not be changed.
		longer := append(slices.Clone(needed), function)
		image.Share(a.Image, &longer)
	}
}
