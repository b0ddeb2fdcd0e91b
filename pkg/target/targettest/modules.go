package targettest

import (
	"errors"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

func (c *checker) checkSymbols(symbols target.Symbols) {
	// The C library defines optind, and the executable has the copy that is used.
	c.checkSymbol(symbols, "optind", c.facts.Variable)
	c.checkSymbol(symbols, "targettest_function", c.facts.Function)
	if _, found := symbols.LookupSymbol("targettest_lacks_this"); found {
		c.faultf("LookupSymbol finds a name that does not exist")
	}
}

func (c *checker) checkSymbol(symbols target.Symbols, name string, want target.Address) {
	got, found := symbols.LookupSymbol(name)
	if !found || got != want {
		c.faultf("LookupSymbol(%q) gives %v, %v, not %v", name, got, found, want)
	}
}

func (c *checker) checkModules(source target.Modules) {
	modules, err := source.Modules()
	if err != nil || len(modules) == 0 {
		c.faultf("Modules lists nothing, with the error %q", err)
		return
	}
	first := modules[0]
	if first.Start != c.facts.ExecutableStart || first.End <= c.facts.Function {
		c.faultf("Modules must start with the executable, from %v to beyond %v, but starts with %+v",
			c.facts.ExecutableStart, c.facts.Function, first)
	}
	for i, module := range modules {
		c.checkNoOverlap(module, modules[:i])
		c.checkOwnFileKey(module, modules[:i])
		c.checkFile(source, module)
	}
	isLibc := func(module target.Module) bool { return module.Start == c.facts.LibcStart }
	if !slices.ContainsFunc(modules, isLibc) {
		c.faultf("Modules lacks the C library, which starts at %v", c.facts.LibcStart)
	}
}

func (c *checker) checkNoOverlap(module target.Module, earlier []target.Module) {
	for _, other := range earlier {
		if module.Start < other.End && other.Start < module.End {
			c.faultf("the modules %s and %s overlap", other.Path, module.Path)
		}
	}
}

func (c *checker) checkOwnFileKey(module target.Module, earlier []target.Module) {
	if module.FileKey == "" {
		return
	}
	for _, other := range slices.Backward(earlier) {
		if other.FileKey == module.FileKey {
			c.faultf("the modules %s and %s have one FileKey", other.Path, module.Path)
			return
		}
	}
}

func (c *checker) checkFile(source target.Modules, module target.Module) {
	file, err := source.OpenModule(module)
	if err != nil {
		c.faultf("OpenModule of %s: %w", module.Path, err)
		return
	}
	var stored, mapped [256]byte
	_, fileErr := file.ReadAt(stored[:], 0)
	memoryErr := c.target.ReadMemory(mapped[:], module.Start)
	closeErr := file.Close()
	err = errors.Join(fileErr, memoryErr, closeErr)
	if err != nil || stored != mapped {
		c.faultf("the memory at the Start of %s is not the start of its file (%q)", module.Path, err)
	}
}
