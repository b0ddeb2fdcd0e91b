package stack

import (
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/naming"
	"github.com/rankscope/rankscope/pkg/target"
)

// Locate has moved.
//
// Deprecated: use naming.Locate.
func Locate(module *image.Module, position target.Address, withLines bool) []elffile.Location {
	return naming.Locate(module, position, withLines)
}

// VariableName has moved.
//
// Deprecated: use naming.Variable.
func VariableName(symbol image.Symbol, address target.Address) string {
	return naming.Variable(symbol, address)
}
