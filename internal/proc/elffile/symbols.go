package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
)

// Symbol is a function or a variable that the file defines.
type Symbol struct {
	Name          string
	Address, Size uint64
	binding       elf.SymBind
}

// scanCache keeps the results of scans, including those that found nothing.
type scanCache[Key comparable] struct {
	results sync.Map
	// misses counts the keys that were not there.
	misses atomic.Int32
}

func (c *scanCache[Key]) load(key Key) (Symbol, bool) {
	result, known := c.results.Load(key)
	if !known {
		c.misses.Add(1)
		return Symbol{}, false
	}
	return result.(Symbol), true
}

func (c *scanCache[Key]) store(key Key, symbol Symbol) { c.results.Store(key, symbol) }

// Stripped reports whether the names that the file does not export are lost.
func (f *File) Stripped() bool { return f.staticSymbols().count() == 0 }

// Exported finds a symbol that the file offers to the dynamic linker.
func (f *File) Exported(name string) (Symbol, bool) {
	index := f.gnuHash()
	if index.buckets.count() == 0 {
		return f.dynamicSymbols().scan(name)
	}
	i, ok := index.find(name, f.dynamicSymbols)
	if !ok {
		return Symbol{}, false
	}
	return f.dynamicSymbols().defined(i)
}

// Lookup finds a symbol, exported or not.
func (f *File) Lookup(name string) (Symbol, bool) {
	if symbol, ok := f.Exported(name); ok {
		return symbol, true
	}
	symbol, known := f.scannedByName.load(name)
	if !known {
		symbol, _ = f.staticSymbols().scan(name)
		f.scannedByName.store(name, symbol)
	}
	return symbol, symbol.Name != ""
}

// HasInSymbolNames reports whether a text is part of any symbol's name, as that of a variable is of its mangled one.
func (f *File) HasInSymbolNames(part string) bool {
	text := []byte(part)
	return bytes.Contains(f.staticSymbols().names, text) || bytes.Contains(f.dynamicSymbols().names, text)
}

// WithPrefix ranges over the symbols, exported or not, whose names start with a prefix.
func (f *File) WithPrefix(prefix string) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		if f.staticSymbols().yieldWithPrefix(prefix, yield) {
			f.dynamicSymbols().yieldWithPrefix(prefix, yield)
		}
	}
}

// yieldWithPrefix reports whether yield wants more.
func (t symbolTable) yieldWithPrefix(prefix string, yield func(Symbol) bool) bool {
	for i := range t.count() {
		if !bytes.HasPrefix(t.name(i), []byte(prefix)) {
			continue
		}
		if symbol, ok := t.defined(i); ok && !yield(symbol) {
			return false
		}
	}
	return true
}

// SymbolAt finds the symbol that covers an address. The nearest one will not
// do: in a stripped file it is usually another function.
func (f *File) SymbolAt(address uint64) (Symbol, bool) {
	nearest := f.nearestSymbol(address)
	if !within(address, nearest.Address, nearest.Size) {
		return Symbol{}, false
	}
	return nearest, true
}

// maxScans is how many scans cost as much as sorting the symbols once. A hung job is at fewer places than that.
const maxScans = 100

// nearestSymbol finds the last symbol that does not start after an address.
func (f *File) nearestSymbol(address uint64) Symbol {
	if nearest, known := f.scannedByAddress.load(address); known {
		return nearest
	}
	if f.scannedByAddress.misses.Load() <= maxScans {
		nearest := f.staticSymbols().scanNearest(address, Symbol{})
		nearest = f.dynamicSymbols().scanNearest(address, nearest)
		f.scannedByAddress.store(address, nearest)
		return nearest
	}
	symbols := f.sortedSymbols()
	after := sort.Search(len(symbols), func(i int) bool { return symbols[i].Address > address })
	if after == 0 {
		return Symbol{}
	}
	return symbols[after-1]
}

// scanNearest improves on the nearest symbol that is known so far.
func (t symbolTable) scanNearest(address uint64, nearest Symbol) Symbol {
	// Going backwards decodes few names, because addresses in a table tend to rise.
	for i := t.count() - 1; i >= 0; i-- {
		start := t.address(i)
		if start > address || start < nearest.Address || start == 0 {
			continue
		}
		symbol, ok := t.defined(i)
		if !ok || symbol.Size == 0 {
			continue
		}
		if start > nearest.Address || compareAliases(symbol, nearest) < 0 {
			nearest = symbol
		}
	}
	return nearest
}

// sortSymbols orders the symbols by address, and keeps the best name for each.
func (f *File) sortSymbols() []Symbol {
	symbols := make([]Symbol, 0, f.dynamicSymbols().count()+f.staticSymbols().count())
	for _, table := range []symbolTable{f.dynamicSymbols(), f.staticSymbols()} {
		for i := range table.count() {
			if symbol, ok := table.defined(i); ok && symbol.Size > 0 {
				symbols = append(symbols, symbol)
			}
		}
	}
	slices.SortFunc(symbols, func(a, b Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return compareAliases(a, b)
	})
	return slices.CompactFunc(symbols, func(a, b Symbol) bool { return a.Address == b.Address })
}

// compareAliases puts the public name of an address first.
func compareAliases(a, b Symbol) int {
	return cmp.Or(
		cmp.Compare(a.privacy(), b.privacy()),
		cmp.Compare(len(a.Name), len(b.Name)),
		cmp.Compare(a.Name, b.Name),
	)
}

// privacy is higher for a local name than for any global one, and rises with leading underscores.
func (s Symbol) privacy() int {
	const local = 100
	underscores := len(s.Name) - len(strings.TrimLeft(s.Name, "_"))
	if s.binding == elf.STB_LOCAL {
		return local + underscores
	}
	return underscores
}
