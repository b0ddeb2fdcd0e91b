// Package fakeproc makes up x86-64 libraries and processes in memory, so that
// unit tests need neither a compiler nor a binary.
package fakeproc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"

	"github.com/rankscope/rankscope/pkg/target"
)

// Memory has blocks of bytes by their first address. A read must lie inside one block.
type Memory map[target.Address][]byte

// ReadMemory implements [target.Memory].
func (m Memory) ReadMemory(p []byte, addr target.Address) error {
	for start, block := range m {
		if addr >= start && addr-start < target.Address(len(block)) && copy(p, block[addr-start:]) == len(p) {
			return nil
		}
	}
	return fmt.Errorf("%w at %v", target.ErrUnreadable, addr)
}

// Words encodes 64-bit numbers.
func Words(words ...uint64) []byte { return encode(words) }

func encode[T any](value T) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return data
}

// Process is a target with modules.
type Process struct {
	Memory
	// Files has what [Process.OpenModule] finds at each path, and Opened counts how often it has.
	Files  map[string][]byte
	Opened map[string]int

	modules []target.Module
}

// New returns a process that has loaded nothing.
func New() *Process {
	return &Process{Memory: Memory{}, Files: map[string][]byte{}, Opened: map[string]int{}}
}

// Load maps a library at an address. The first that is loaded is the executable.
func (p *Process) Load(path string, start target.Address, library Library) {
	file := library.Bytes()
	p.Files[path] = file
	p.Memory[start] = bytes.Clone(file[:LoadedSize])
	p.modules = append(p.modules, target.Module{Path: path, Start: start, End: start + LoadedSize, FileKey: path})
}

// Arch implements [target.Target].
func (*Process) Arch() target.Arch { return target.AMD64 }

// Modules implements [target.Modules].
func (p *Process) Modules() ([]target.Module, error) { return p.modules, nil }

// OpenModule implements [target.Modules].
func (p *Process) OpenModule(module target.Module) (target.File, error) {
	content, exists := p.Files[module.Path]
	if !exists {
		return nil, fs.ErrNotExist
	}
	p.Opened[module.Path]++
	return memoryFile{Reader: bytes.NewReader(content)}, nil
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }
