package image

import (
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Module is a loaded file, which is opened on first use.
type Module struct {
	target.Module
	image *Image

	// The fields after opened are set by the first call of File.
	opened  bool
	file    *elffile.File
	err     error
	rebuilt bool
	bias    target.Address
}

// File returns the module's parsed file.
func (m *Module) File() (*elffile.File, error) {
	if !m.opened {
		m.open()
	}
	return m.file, m.err
}

func (m *Module) open() {
	shared, err := m.image.files.open(m.image, m.Module)
	m.opened = true
	m.file = shared.parsed
	m.err = err
	m.rebuilt = shared.rebuilt
	if m.err == nil {
		m.bias = target.Address(m.file.Bias(uint64(m.Start)))
	}
}

// OpenError is the error of [Module.File], if that was ever called.
func (m *Module) OpenError() error { return m.err }

// Rebuilt reports whether the file had to be made from memory, if [Module.File] was ever called.
func (m *Module) Rebuilt() bool { return m.rebuilt }

// IsExecutable reports whether the module is the program itself.
func (m *Module) IsExecutable() bool { return m == m.image.modules[0] }

// IsStaticProgram reports whether the module is a program that holds the C library itself.
// It is false until [Module.File] has succeeded.
func (m *Module) IsStaticProgram() bool { return m.file != nil && m.IsExecutable() && m.file.Static() }

// IsStrippedStaticProgram reports whether the module is a static program without any names.
func (m *Module) IsStrippedStaticProgram() bool { return m.IsStaticProgram() && m.file.Stripped() }

// Arch is the processor of the module's process.
func (m *Module) Arch() target.Arch { return m.image.abi.Name() }

// Name is the file's name without its folder.
func (m *Module) Name() string { return path.Base(m.Path) }

// NameHasPrefix reports whether the file's name starts with any of the prefixes.
func (m *Module) NameHasPrefix(prefixes ...string) bool { return hasAnyPrefix(m.Name(), prefixes) }

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// FileAddress removes the load bias. It is valid once [Module.File] has succeeded.
func (m *Module) FileAddress(addr target.Address) uint64 { return uint64(addr - m.bias) }

// LoadedAddress adds the load bias. It is valid once [Module.File] has succeeded.
func (m *Module) LoadedAddress(address uint64) target.Address {
	return target.Address(address) + m.bias
}

// hasDataAt reports whether an address after the module's End is still its own. Targets do not count the end of bss,
// which is anonymous memory, or data that other mappings have parted from its code.
func (m *Module) hasDataAt(addr target.Address) bool {
	file, err := m.File()
	if err != nil {
		return false
	}
	for _, segment := range file.WritableSegments(uint64(m.Start)) {
		if uint64(addr) >= segment.Vaddr && uint64(addr) < segment.Vaddr+segment.Memsz {
			return true
		}
	}
	return false
}
