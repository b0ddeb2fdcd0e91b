// Package elffile reads executables and libraries: symbols, unwind tables,
// source lines and structure layouts. Each part is parsed on first use, and a
// File is safe for concurrent use.
//
// Addresses are the file's own, before the load bias is added.
package elffile

import (
	"debug/elf"
	"fmt"
	"io"
	"sync"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
)

// File is a parsed ELF file.
type File struct {
	// Path is where the process found the file.
	Path string

	reader io.ReaderAt
	elf    *elf.File
	abi    arch.ABI

	// Each of these loads its part on the first call.
	dynamicSymbols func() symbolTable
	staticSymbols  func() symbolTable
	gnuHash        func() gnuHash
	sortedSymbols  func() []Symbol
	importsBySlot  func() map[uint64]string
	importNames    func() []string
	identity       func() string
	debugFile      func() *File
	debugInfo      func() *debugInfo
	unwindSections func() UnwindSections
	readOnlyData   func() []byte

	// scannedByName and scannedByAddress keep the results of scans through whole symbol tables.
	scannedByName    scanCache[string]
	scannedByAddress scanCache[uint64]
	// needed has the answers of [File.Needs], by name.
	needed sync.Map

	// debugFileHandle is nil unless a separate debug file was opened.
	debugFileHandle io.Closer
}

// New parses the headers of a file, which must stay open while it is in use.
func New(reader io.ReaderAt, path string) (*File, error) {
	parsed, err := elf.NewFile(reader)
	if err != nil {
		return nil, fmt.Errorf("not a valid ELF file: %w", err)
	}
	processor, err := processors.ByMachine(parsed.Machine, parsed.Class)
	if err != nil {
		return nil, fmt.Errorf("it is built for %w", err)
	}
	f := &File{Path: path, reader: reader, elf: parsed, abi: processor}
	f.dynamicSymbols = sync.OnceValue(func() symbolTable { return f.loadSymbolTable(elf.SHT_DYNSYM) })
	f.staticSymbols = sync.OnceValue(f.loadStaticSymbols)
	f.gnuHash = sync.OnceValue(f.loadGNUHash)
	f.sortedSymbols = sync.OnceValue(f.sortSymbols)
	f.importsBySlot = sync.OnceValue(f.loadImports)
	f.importNames = sync.OnceValue(f.sortImportNames)
	f.identity = sync.OnceValue(f.findIdentity)
	f.debugFile = sync.OnceValue(f.findDebugFile)
	f.debugInfo = sync.OnceValue(f.loadDebugInfo)
	f.unwindSections = sync.OnceValue(f.loadUnwindSections)
	f.readOnlyData = sync.OnceValue(func() []byte { return sectionData(parsed.Section(".rodata")) })
	return f, nil
}

// Close releases the separate debug file, if one was opened.
func (f *File) Close() error {
	if f.debugFileHandle == nil {
		return nil
	}
	return f.debugFileHandle.Close()
}

// ABI is that of the processor for which the file is built.
func (f *File) ABI() arch.ABI { return f.abi }
