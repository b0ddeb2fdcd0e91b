// Package image joins a target's memory with the files that it has loaded, and
// resolves symbols across them.
package image

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Image is one process's address space. It is not safe for concurrent use.
type Image struct {
	pageCache
	Target target.Target

	abi       arch.ABI
	analyser  arch.Analyser
	files     *Files
	host      target.Modules
	modules   []*Module
	byAddress []*Module
	symbols   map[string]Symbol
	kin       *Kin
}

// Module is a loaded file, which is opened on first use.
type Module struct {
	target.Module
	image           *Image
	opened, rebuilt bool
	file            *elffile.File
	bias            target.Address
	err             error
}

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

// New lists a target's modules. It opens none of them.
func New(t target.Target, files *Files) (*Image, error) {
	processor, ok := processors.ByName(t.Arch())
	if !ok {
		return nil, fmt.Errorf("the target is a %s process, and only %s can be read", t.Arch(), processors.Names())
	}
	img := &Image{pageCache: pageCache{memory: t, spare: &files.pages}, Target: t, files: files, host: modulesOf(t), symbols: map[string]Symbol{}}
	img.abi = processor
	img.analyser = processor.Analyser(img)
	if img.host != nil {
		modules, err := img.host.Modules()
		if err != nil {
			return nil, err
		}
		for _, module := range modules {
			img.modules = append(img.modules, &Module{Module: module, image: img})
		}
	}
	img.kin = files.kinOf(img.modules)
	img.byAddress = slices.SortedFunc(slices.Values(img.modules), func(a, b *Module) int { return cmp.Compare(a.Start, b.Start) })
	return img, nil
}

// ABI gives the conventions of the process's processor.
func (img *Image) ABI() arch.ABI { return img.abi }

// Analyser reads facts out of the process's machine code.
func (img *Image) Analyser() arch.Analyser { return img.analyser }

// Outdated reports whether the process may have loaded or dropped a file since [New].
func (img *Image) Outdated() bool {
	if len(img.modules) == 0 {
		return true
	}
	now, err := img.host.Modules()
	return err != nil || !slices.EqualFunc(now, img.modules, func(a target.Module, b *Module) bool { return a == b.Module })
}

// Modules lists the loaded files, the executable first.
func (img *Image) Modules() []*Module { return img.modules }

// ModuleAt returns the module that holds an address, or nil.
func (img *Image) ModuleAt(addr target.Address) *Module {
	i := sort.Search(len(img.byAddress), func(i int) bool { return img.byAddress[i].Start > addr }) - 1
	if i < 0 {
		return nil
	}
	module := img.byAddress[i]
	if addr < module.End {
		return module
	}
	// The end of bss is anonymous memory, which targets do not count.
	if file, err := module.File(); err == nil {
		for _, segment := range file.WritableSegments(uint64(module.Start)) {
			if uint64(addr) < segment.Vaddr+segment.Memsz {
				return module
			}
		}
	}
	return nil
}

// MayBeStatic reports whether an address could be a module's code or data. Any
// could, in a target that lists no modules.
func (img *Image) MayBeStatic(addr target.Address) bool {
	return len(img.modules) == 0 && addr != 0 || img.ModuleAt(addr) != nil
}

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
	if host, ok := img.Target.(target.Symbols); ok {
		if addr, ok := host.LookupSymbol(name); ok {
			symbol := Symbol{Name: name, Address: addr, Module: img.ModuleAt(addr)}
			if symbol.Module != nil {
				if defined, _ := symbol.Module.Lookup(name); defined.Address == addr {
					return defined
				}
			}
			return symbol
		}
	}
	if symbol, known := img.exporter(name); known {
		return symbol
	}
	symbol, usable := img.search(name)
	// Each process is to learn by itself of a file that cannot be used.
	if usable {
		img.noteExporter(name, symbol.Module)
	}
	return symbol
}

func (img *Image) search(name string) (symbol Symbol, allUsable bool) {
	allUsable = true
	for _, module := range img.modules {
		if file, err := module.File(); err != nil {
			allUsable = false
		} else if symbol, ok := file.Exported(name); ok {
			return module.relocate(symbol), allUsable
		}
	}
	// A runtime that is linked statically exports nothing.
	if len(img.modules) > 0 {
		symbol, _ = img.modules[0].Lookup(name)
	}
	return symbol, allUsable
}

// Kin is the same for all processes that have loaded the same files.
//
// Deprecated: use Share and Shared.
func (img *Image) Kin() *Kin { return img.kin }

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

// CancelReadsWith makes walks through the heap fail once ctx has ended, until the
// returned function is called. Modules stay readable, because what is learned
// from them is kept for other processes.
func (img *Image) CancelReadsWith(ctx context.Context) (stop func()) {
	img.refuse = func(addr target.Address) error {
		if ctx.Err() == nil || img.ModuleAt(addr) != nil {
			return nil
		}
		return fmt.Errorf("%w: %w", target.ErrUnreadable, context.Cause(ctx))
	}
	return func() { img.refuse = nil }
}

// Word reads a 64-bit value.
func (img *Image) Word(addr target.Address) (uint64, error) {
	var raw [8]byte
	err := img.ReadMemory(raw[:], addr)
	return binary.LittleEndian.Uint64(raw[:]), err
}

// File returns the module's parsed file.
func (m *Module) File() (*elffile.File, error) {
	if !m.opened {
		m.opened = true
		shared := m.image.files.open(m.image.host, m.image.Target, m.Module)
		if m.file, m.err, m.rebuilt = shared.parsed, shared.err, shared.rebuilt; m.err == nil {
			m.bias = target.Address(m.file.Bias(uint64(m.Start)))
		}
	}
	return m.file, m.err
}

// OpenError is the error of [Module.File], if that was ever called.
func (m *Module) OpenError() error { return m.err }

// Rebuilt reports whether the file had to be made from memory, if it was ever wanted.
func (m *Module) Rebuilt() bool { return m.rebuilt }

// IsStaticProgram reports whether the module is a static program.
func (m *Module) IsStaticProgram() bool { return m.file != nil && m.IsExecutable() && m.file.Static() }

// IsStrippedStaticProgram reports whether the module is a static program without any names.
func (m *Module) IsStrippedStaticProgram() bool { return m.IsStaticProgram() && m.file.Stripped() }

// Name is the file's name without its folder.
func (m *Module) Name() string { return path.Base(m.Path) }

// NameHasPrefix reports whether the file's name starts with any of the prefixes.
func (m *Module) NameHasPrefix(prefixes ...string) bool {
	name := m.Name()
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsExecutable reports whether the module is the program itself.
func (m *Module) IsExecutable() bool { return m == m.image.modules[0] }

// FileAddress removes the load bias. It is valid once File has succeeded.
func (m *Module) FileAddress(addr target.Address) uint64 { return uint64(addr - m.bias) }

// LoadedAddress adds the load bias. It is valid once File has succeeded.
func (m *Module) LoadedAddress(address uint64) target.Address {
	return target.Address(address) + m.bias
}

// Lookup finds a symbol of this module, exported or not.
func (m *Module) Lookup(name string) (Symbol, bool) {
	if file, err := m.File(); err == nil {
		if symbol, ok := file.Lookup(name); ok {
			return m.relocate(symbol), true
		}
	}
	return Symbol{}, false
}

// Exports reports whether the module offers any of the names to the dynamic linker.
func (m *Module) Exports(names ...string) bool {
	file, err := m.File()
	return err == nil && slices.ContainsFunc(names, func(name string) bool {
		_, ok := file.Exported(name)
		return ok
	})
}

func (m *Module) relocate(symbol elffile.Symbol) Symbol {
	return Symbol{Name: symbol.Name, Address: m.LoadedAddress(symbol.Address), Size: int64(symbol.Size), Module: m}
}
