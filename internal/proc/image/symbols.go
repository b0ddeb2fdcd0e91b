package image

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Symbol is a resolved name. Module is nil if the target resolved it itself
// and lists no modules, and Size is 0 if unknown.
type Symbol struct {
	Name    string
	Address target.Address
	Size    int64
	Module  *Module
}

// Code is the range that a function covers.
func (s Symbol) Code() arch.Code { return arch.Code{Start: s.Address, Size: s.Size} }

// SizeUpTo returns the symbol's size, or limit if that is less or the size is unknown.
func (s Symbol) SizeUpTo(limit int64) int64 { return min(cmp.Or(s.Size, limit), limit) }

// Lookup resolves a global name as the dynamic linker does: the executable
// comes first, because it holds the live copy of library variables that it uses.
func (img *Image) Lookup(name string) (Symbol, bool) {
	symbol, known := img.symbols[name]
	if !known {
		symbol = img.resolve(name)
		img.symbols[name] = symbol
	}
	return symbol, symbol.Address != 0
}

func (img *Image) resolve(name string) Symbol {
	if symbol, ok := img.askTarget(name); ok {
		return symbol
	}
	if symbol, known := img.recallDefinition(name); known {
		return symbol
	}
	symbol, allOpened := img.searchModules(name)
	// After a shared result, other processes would skip the search, and so not report a file that cannot be used.
	if allOpened {
		img.shareDefinition(name, symbol.Module)
	}
	return symbol
}

// askTarget lets a debugger resolve a name. Only the file knows the symbol's size.
func (img *Image) askTarget(name string) (Symbol, bool) {
	debugger, ok := img.Target.(target.Symbols)
	if !ok {
		return Symbol{}, false
	}
	addr, ok := debugger.LookupSymbol(name)
	if !ok {
		return Symbol{}, false
	}
	module := img.ModuleAt(addr)
	if module != nil {
		if sized, _ := module.Lookup(name); sized.Address == addr {
			return sized, true
		}
	}
	return Symbol{Name: name, Address: addr, Module: module}, true
}

// searchModules also reports whether every file that it tried could be opened.
func (img *Image) searchModules(name string) (symbol Symbol, allOpened bool) {
	allOpened = true
	for _, module := range img.modules {
		file, err := module.File()
		if err != nil {
			allOpened = false
			continue
		}
		if exported, ok := file.Exported(name); ok {
			return module.relocate(exported), allOpened
		}
	}
	// A runtime that is linked statically exports nothing.
	if len(img.modules) > 0 {
		symbol, _ = img.modules[0].Lookup(name)
	}
	return symbol, allOpened
}

// SymbolAt finds the function or variable that covers an address.
func (img *Image) SymbolAt(addr target.Address) (Symbol, bool) {
	module := img.ModuleAt(addr)
	if module == nil {
		return Symbol{}, false
	}
	file, err := module.File()
	if err != nil {
		return Symbol{}, false
	}
	symbol, ok := file.SymbolAt(module.FileAddress(addr))
	return module.relocate(symbol), ok
}

// Lookup finds a symbol of this module, exported or not.
func (m *Module) Lookup(name string) (Symbol, bool) {
	file, err := m.File()
	if err != nil {
		return Symbol{}, false
	}
	symbol, ok := file.Lookup(name)
	if !ok {
		return Symbol{}, false
	}
	return m.relocate(symbol), true
}

// Exports reports whether the module offers any of the names to the dynamic linker.
func (m *Module) Exports(names ...string) bool {
	file, err := m.File()
	if err != nil {
		return false
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, ok := file.Exported(name)
		return ok
	})
}

// AloneExports reports whether the module offers a name that no other does.
func (m *Module) AloneExports(name string) bool {
	isRival := func(other *Module) bool { return other != m && other.Exports(name) }
	return m.Exports(name) && !slices.ContainsFunc(m.image.modules, isRival)
}

func (m *Module) relocate(symbol elffile.Symbol) Symbol {
	return Symbol{Name: symbol.Name, Address: m.LoadedAddress(symbol.Address), Size: int64(symbol.Size), Module: m}
}
