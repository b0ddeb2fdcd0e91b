package image

import (
	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// linked gives a target that knows only symbols the modules that its dynamic linker lists.
type linked struct {
	target.Memory
	target.Symbols
}

// modulesOf gives nil for a target whose modules cannot be known.
func modulesOf(t target.Target) target.Modules {
	if host, ok := t.(target.Modules); ok {
		return host
	}
	if symbols, ok := t.(target.Symbols); ok {
		return linked{t, symbols}
	}
	return nil
}

// Modules never fails, because symbols alone are enough for some readers.
func (l linked) Modules() ([]target.Module, error) {
	list, ok := l.LookupSymbol(linkmap.ListSymbol)
	if !ok {
		return nil, nil
	}
	name, _ := l.LookupSymbol("program_invocation_name")
	modules, _ := linkmap.Modules(l, list, layout.At(l, name).Element(0).Text(linkmap.MaxPath))
	return modules, nil
}

func (l linked) OpenModule(module target.Module) (target.File, error) { return linkmap.Open(l, module) }
