// Package linkmap finds a process's modules in its memory, for debuggers that do not
// hand over its mappings. It can also make a file of a module whose own file is gone.
package linkmap

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// ListSymbol names the dynamic linker's list of modules.
const ListSymbol = "_r_debug"

// MaxPath bounds a file's name.
const MaxPath = 4096

const maxModules = 1 << 14

// link is the public part of a struct link_map, from link.h. Each member takes one word.
type link struct {
	// address is that of the structure itself.
	address target.Address

	bias    target.Address // l_addr
	name    target.Address // l_name
	dynamic target.Address // l_ld
	next    target.Address // l_next
}

func readLink(entry layout.Cursor) link {
	return link{
		address: entry.Address(),
		bias:    entry.Element(0).Address(),
		name:    entry.Element(1).Address(),
		dynamic: entry.Element(2).Address(),
		next:    entry.Element(3).Address(),
	}
}

// Modules follows the dynamic linker's list, which lies at the address of
// [ListSymbol]. The list does not name the executable, so the caller must.
func Modules(memory target.Memory, list target.Address, executable string) ([]target.Module, error) {
	links, err := readLinks(memory, list)
	if err != nil {
		return nil, err
	}
	var modules []target.Module
	for i, l := range links {
		if i == 0 {
			// The executable must come first, even if its place is not known.
			module, _ := l.module(memory, executable)
			modules = append(modules, module)
		} else if module, ok := l.module(memory, l.path(memory)); ok {
			modules = append(modules, module)
		}
	}
	return modules, nil
}

// Biases ranges over the libraries in the dynamic linker's list, and what it has added to their addresses.
// It reads nothing of the libraries themselves, and gives none if the list is damaged.
func Biases(memory target.Memory, list target.Address) iter.Seq2[string, target.Address] {
	return func(yield func(string, target.Address) bool) {
		links, _ := readLinks(memory, list)
		for i, l := range links {
			if i > 0 && !yield(l.path(memory), l.bias) {
				return
			}
		}
	}
}

// RecordOf gives the address of the struct link_map of the library that has a bias, or 0.
func RecordOf(memory target.Memory, list, bias target.Address) target.Address {
	links, _ := readLinks(memory, list)
	for _, l := range links {
		if l.bias == bias {
			return l.address
		}
	}
	return 0
}

func readLinks(memory target.Memory, list target.Address) ([]link, error) {
	const firstLinkWord = 1 // r_map, in a struct r_debug
	var links []link
	walk := layout.At(memory, list)
	next := walk.Element(firstLinkWord).Address()
	for next != 0 && walk.Err() == nil {
		if len(links) == maxModules {
			return nil, errors.New("the dynamic linker's list of libraries has no end")
		}
		l := readLink(walk.Moved(next))
		links = append(links, l)
		next = l.next
	}
	if err := walk.Err(); err != nil {
		return nil, fmt.Errorf("the dynamic linker's list of libraries: %w", err)
	}
	return links, nil
}

// path is empty if it cannot be read. The dynamic linker's own lies in the
// executable's constants, which a core may lack.
func (l link) path(memory target.Memory) string {
	path := layout.At(memory, l.name).Text(MaxPath)
	if strings.HasPrefix(path, "linux-vdso") {
		return linuxabi.VDSO
	}
	return path
}

func (l link) module(memory target.Memory, path string) (target.Module, bool) {
	// A file starts at address 0, unless it is an executable with one of the linkers' fixed addresses.
	const gnuFixedStart, lldFixedStart = 0x400000, 0x200000
	for _, start := range []target.Address{0, gnuFixedStart, lldFixedStart} {
		loaded, ok := readHeaders(memory, l.bias+start)
		if !ok || loaded.dynamicSection() != l.dynamic {
			continue
		}
		if module, ok := loaded.module(memory, path); ok {
			return module, true
		}
	}
	return target.Module{Path: path}, false
}

// Open opens a module's file on this machine.
func Open(memory target.Memory, module target.Module) (target.File, error) {
	if module.Path == linuxabi.VDSO {
		return linuxabi.OpenVDSO(memory, module)
	}
	if module.Start == 0 {
		return nil, errors.New("its place in memory is not known")
	}
	return linuxabi.OpenRegular(module.Path)
}
