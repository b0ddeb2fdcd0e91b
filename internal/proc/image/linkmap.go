package image

import (
	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// moduleSourceOf gives nil for a target whose modules cannot be known.
func moduleSourceOf(t target.Target) target.Modules {
	if source, ok := t.(target.Modules); ok {
		return source
	}
	if symbols, ok := t.(target.Symbols); ok {
		return linkMapModules{memory: t, symbols: symbols}
	}
	return nil
}

// linkMapModules gives a target that knows only symbols the modules that its dynamic linker lists.
type linkMapModules struct {
	memory  target.Memory
	symbols target.Symbols
}

// Modules never fails, because symbols alone are enough for some readers.
func (l linkMapModules) Modules() ([]target.Module, error) {
	list, ok := l.symbols.LookupSymbol(linkmap.ListSymbol)
	if !ok {
		return nil, nil
	}
	nameVariable, _ := l.symbols.LookupSymbol("program_invocation_name")
	executable := layout.At(l.memory, nameVariable).Element(0).Text(linkmap.MaxPath)
	modules, _ := linkmap.Modules(l.memory, list, executable)
	return modules, nil
}

func (l linkMapModules) OpenModule(module target.Module) (target.File, error) {
	return linkmap.Open(l.memory, module)
}
