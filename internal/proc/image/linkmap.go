package image

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/pkg/target"
)

// moduleSourceOf gives nil for a target whose modules cannot be known.
func moduleSourceOf(t target.Target) target.Modules {
	if source, ok := t.(target.Modules); ok {
		return source
	}
	if symbols, ok := t.(target.Symbols); ok {
		return &linkMapModules{target: t, symbols: symbols}
	}
	return nil
}

// linkMapModules gives a target that knows only symbols the modules that its dynamic linker lists.
type linkMapModules struct {
	target  target.Target
	symbols target.Symbols
	// listed is the last list as the dynamic linker has it, and found the same with the paths of its files.
	listed, found []target.Module
}

// Modules never fails, because symbols alone are enough for some readers.
func (l *linkMapModules) Modules() ([]target.Module, error) {
	list, ok := l.symbols.LookupSymbol(linkmap.ListSymbol)
	if !ok {
		return nil, nil
	}
	modules, _ := linkmap.Modules(l.target, list, "")
	if !slices.Equal(modules, l.listed) {
		l.listed = modules
		l.found = findFiles(l.target, l.symbols, slices.Clone(modules))
	}
	return l.found, nil
}

func (l *linkMapModules) OpenModule(module target.Module) (target.File, error) {
	return linkmap.Open(l.target, module)
}

// The halves of [target.Modules].
type (
	moduleLister interface {
		Modules() ([]target.Module, error)
	}
	moduleOpener interface {
		OpenModule(target.Module) (target.File, error)
	}
)

// WhyNoModules tells the author of a target what it lacks, if the image has no modules.
func (img *Image) WhyNoModules() error {
	_, lists := img.Target.(moduleLister)
	_, opens := img.Target.(moduleOpener)
	_, resolves := img.Target.(target.Symbols)
	lack := "implements neither target.Modules nor target.Symbols. " + AdviceOnWrappers
	switch {
	case lists && opens:
		lack = "lists no modules"
	case lists:
		lack = "does not implement target.Modules: it lacks the method OpenModule"
	case opens:
		lack = "does not implement target.Modules: it lacks the method Modules"
	case resolves:
		lack = "does not implement target.Modules, and its symbol " + linkmap.ListSymbol + " leads to no libraries"
	}
	return fmt.Errorf("the target (%T) %s", img.Target, lack)
}

// AdviceOnWrappers ends the error for an interface that a target lacks. Go drops those silently.
const AdviceOnWrappers = "A type that wraps a target must pass such methods on"
