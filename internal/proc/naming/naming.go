// Package naming gives code and variables the names that their programmer knows them by.
package naming

import (
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Locate names the code at a position: inlined functions from the innermost
// out, then the function that holds them. Without withLines it reads no DWARF.
func Locate(module *image.Module, position target.Address, withLines bool) []elffile.Location {
	return stack.Locate(module, position, withLines)
}

// Variable names an address inside a static variable, as in "locks+8".
func Variable(symbol image.Symbol, address target.Address) string {
	return stack.VariableName(symbol, address)
}
