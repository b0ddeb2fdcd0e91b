package delve

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Modules implements [target.Modules]. It asks the dynamic linker, because
// Delve tells neither the vdso nor a server's executable.
func (t *Target) Modules() ([]target.Module, error) {
	// This comes first even when the list is known, because it fails if the process runs or has exited.
	libraries, err := t.backend.libraries()
	if err != nil {
		return nil, err
	}
	t.modules, err = t.listModules(libraries)
	return slices.Clone(t.modules), err
}

// OpenModule implements [target.Modules].
func (t *Target) OpenModule(module target.Module) (target.File, error) {
	return linkmap.Open(t, module)
}

func (t *Target) listModules(libraries map[string]target.Address) ([]target.Module, error) {
	if err := t.findLinkerList(libraries); err != nil {
		return nil, err
	}
	if t.linkerList == 0 {
		return t.executableAlone()
	}
	return linkmap.Modules(t.rawMemory(), t.linkerList, t.description.Command)
}

// findLinkerList tries each library that is named like a dynamic linker, unless the list is known.
func (t *Target) findLinkerList(libraries map[string]target.Address) error {
	var lastErr error
	for path, bias := range libraries {
		if t.linkerList != 0 || !strings.HasPrefix(filepath.Base(path), "ld-") {
			continue
		}
		lastErr = elffile.With(path, func(file *elffile.File) error {
			if symbol, ok := file.Exported(linkmap.ListSymbol); ok {
				t.linkerList = bias + target.Address(symbol.Address)
			}
			return nil
		})
	}
	return lastErr
}

// executableAlone serves for a static program, and for one whose dynamic linker has not run yet.
func (t *Target) executableAlone() ([]target.Module, error) {
	var modules []target.Module
	path := t.description.Command
	err := elffile.With(path, func(file *elffile.File) error {
		// The file is taken to lie where it was linked for, which is where its bias is 0.
		linkedStart := target.Address(-file.Bias(0))
		if module, ok := linkmap.Module(t.rawMemory(), path, linkedStart); ok {
			modules = append(modules, module)
		}
		return nil
	})
	return modules, err
}

// moduleAt lists the modules anew only if the last listing has none at addr.
func (t *Target) moduleAt(addr target.Address) (target.Module, error) {
	holdsAddr := func(module target.Module) bool { return module.Start <= addr && addr < module.End }
	if !slices.ContainsFunc(t.modules, holdsAddr) {
		if _, err := t.Modules(); err != nil {
			return target.Module{}, err
		}
	}
	i := slices.IndexFunc(t.modules, holdsAddr)
	if i < 0 {
		return target.Module{}, errors.New("it lies in no file")
	}
	return t.modules[i], nil
}
