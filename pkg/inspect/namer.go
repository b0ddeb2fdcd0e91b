package inspect

import (
	"sync"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// codeNamer finds the place of code in the source, once for all processes. It is safe for concurrent use.
type codeNamer struct {
	lines Lines

	mu           sync.Mutex
	locations    map[codeAddress][]elffile.Location
	declarations map[codeAddress]elffile.Location
}

// codeAddress is the same in every process that has loaded a file.
type codeAddress struct {
	file   *elffile.File
	offset target.Address
}

func codeAddressOf(module *image.Module, address target.Address) codeAddress {
	// Without a file there is nothing to name, so all such modules can share their entries.
	file, _ := module.File()
	return codeAddress{file: file, offset: address - module.Start}
}

// locate gives the inlined functions at a position from the innermost out, and then the one that holds them.
// There is always at least one location.
func (n *codeNamer) locate(module *image.Module, position target.Address, isUsersCode bool) []elffile.Location {
	if module == nil {
		return []elffile.Location{{}}
	}
	key := codeAddressOf(module, position)
	n.mu.Lock()
	defer n.mu.Unlock()
	if locations := n.locations[key]; locations != nil {
		return locations
	}
	withLines := n.lines == AllLines || n.lines == ApplicationLines && isUsersCode
	locations := naming.Locate(module, position, withLines)
	if n.locations == nil {
		n.locations = map[codeAddress][]elffile.Location{}
	}
	n.locations[key] = locations
	return locations
}

// sourceFrames counts the frames that some machine frames become in a snapshot, without those of a script.
func (n *codeNamer) sourceFrames(frames []stack.Frame) int {
	count := 0
	for i := range frames {
		frame := &frames[i]
		count += len(n.locate(frame.Module, frame.Position(), isApplication(frame)))
	}
	return count
}

// declaration names the function that starts at an address, with the line that declares it.
func (n *codeNamer) declaration(module *image.Module, start target.Address) elffile.Location {
	locations := n.locate(module, start, true)
	function := locations[len(locations)-1]
	if function.File == "" {
		return function
	}
	key := codeAddressOf(module, start)
	n.mu.Lock()
	defer n.mu.Unlock()
	if declaration, known := n.declarations[key]; known {
		return declaration
	}
	function.File, function.Line = key.file.DeclarationLine(module.FileAddress(start))
	if n.declarations == nil {
		n.declarations = map[codeAddress]elffile.Location{}
	}
	n.declarations[key] = function
	return function
}
