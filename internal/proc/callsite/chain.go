package callsite

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Chains follows tail calls from function to function, in one process.
type Chains struct {
	Image *image.Image
	// Follows says through which modules a chain can go, and HasLines which code has debug information.
	Follows  func(*image.Module) bool
	HasLines func(target.Address) bool

	exits map[target.Address]exits
}

// exits are the ways in which a function can leave without returning.
type exits struct {
	jumps []arch.Branch
	// areOpen says that there may be others, as through a pointer.
	areOpen bool
}

// LastJumps lists the jumps at which a chain from the function at an address can end: those that fit, and those by
// which code with lines leaves for code without. It gives none if a chain could go on unseen.
func (c *Chains) LastJumps(first target.Address, fits func(jump arch.Branch) bool) []arch.Branch {
	search := chainSearch{Chains: c, fits: fits, found: map[target.Address][]arch.Branch{}}
	function, _ := stack.FunctionAt(c.Image, first)
	jumps := search.from(function)
	if search.isOpen {
		return nil
	}
	return jumps
}

type chainSearch struct {
	*Chains
	fits func(arch.Branch) bool
	// found has the result for each function that has been entered.
	found  map[target.Address][]arch.Branch
	isOpen bool
}

func (s *chainSearch) from(function arch.Code) []arch.Branch {
	const mostFunctions = 64
	if known, wasEntered := s.found[function.Start]; wasEntered {
		return known
	}
	if function.Size == 0 || len(s.found) == mostFunctions {
		s.isOpen = true
		return nil
	}
	// This entry ends the search at a circle of jumps.
	s.found[function.Start] = nil
	exits := s.exitsOf(function)
	s.isOpen = s.isOpen || exits.areOpen
	var last []arch.Branch
	for _, jump := range exits.jumps {
		for _, end := range s.after(jump) {
			if !slices.Contains(last, end) {
				last = append(last, end)
			}
		}
	}
	s.found[function.Start] = last
	return last
}

func (s *chainSearch) after(jump arch.Branch) []arch.Branch {
	if s.fits(jump) {
		return []arch.Branch{jump}
	}
	destination := resolve(s.Image, jump)
	if imported, _ := Destination(s.Image, jump); imported.Address == 0 && imported.Name != "" {
		// The slot of a function that was never called still leads to the loader.
		definition, _ := s.Image.Lookup(imported.Name)
		destination = definition.Address
	}
	if !s.Follows(s.Image.ModuleAt(destination)) {
		return nil
	}
	next, _ := stack.FunctionAt(s.Image, destination)
	last := s.from(next)
	if len(last) > 0 && s.HasLines(jump.Address) && !s.HasLines(destination) {
		return []arch.Branch{jump}
	}
	return last
}

func (c *Chains) exitsOf(function arch.Code) exits {
	if c.exits == nil {
		c.exits = map[target.Address]exits{}
	}
	if _, isKnown := c.exits[function.Start]; !isKnown {
		c.exits[function.Start] = c.readExits(function)
	}
	return c.exits[function.Start]
}

// readExits takes the jumps from the code. Only DWARF tells a tail call through a pointer from the jump of a switch.
func (c *Chains) readExits(function arch.Code) exits {
	const largest = 256 << 10
	if function.Size > largest {
		return exits{areOpen: true}
	}
	branches := slices.Collect(c.Image.Analyser().Branches(function))
	described, isComplete := c.describedTailCalls(function)
	found := exits{areOpen: !isComplete && slices.ContainsFunc(branches, jumpsThroughPointer)}
	for _, address := range described {
		jump, isDecoded := branchAround(branches, address)
		found.areOpen = found.areOpen || !isDecoded || jumpsThroughPointer(jump)
	}
	found.jumps = slices.DeleteFunc(branches, func(branch arch.Branch) bool { return !leaves(function, branch) })
	return found
}

func (c *Chains) describedTailCalls(function arch.Code) (jumps []target.Address, isComplete bool) {
	if !c.HasLines(function.Start) {
		return nil, false
	}
	module := c.Image.ModuleAt(function.Start)
	file, err := module.File()
	if err != nil {
		return nil, false
	}
	inFile, isComplete := file.TailCalls(module.FileAddress(function.Start), module.FileAddress(function.End()))
	for _, address := range inFile {
		jumps = append(jumps, module.LoadedAddress(address))
	}
	return jumps, isComplete
}

func jumpsThroughPointer(branch arch.Branch) bool {
	return branch.Kind == arch.Jump && branch.Destination == 0 && branch.Slot == 0
}

// branchAround finds, among branches in address order, the one whose instruction can hold an address.
func branchAround(branches []arch.Branch, address target.Address) (arch.Branch, bool) {
	const longestJump = 8
	for _, branch := range slices.Backward(branches) {
		if branch.Address <= address {
			return branch, address-branch.Address < longestJump
		}
	}
	return arch.Branch{}, false
}
