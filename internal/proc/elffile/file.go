// Package elffile reads executables and libraries: symbols, unwind tables,
// source lines and structure layouts. Each part is parsed on first use, and a
// File is safe for concurrent use.
//
// Addresses are the file's own, before the load bias is added.
package elffile

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// File is a parsed ELF file.
type File struct {
	// scanned has the answers of the first few searches by address.
	scanned sync.Map
	scans   atomic.Int32
	// unexported has the answers of searches by name that the hash table could not give.
	unexported sync.Map

	// Path is where the process found the file.
	Path string

	reader io.ReaderAt
	elf    *elf.File

	dynamic     func() symbolTable
	static      func() symbolTable
	hash        func() gnuHash
	byAddress   func() []Symbol
	imports     func() map[uint64]string
	identity    func() string
	importNames func() []string
	separate    func() *File
	debug       func() *debugInfo
	// Frames returns the file's unwind tables.
	Frames       func() FrameSections
	readOnlyData func() []byte

	separateFile io.Closer
}

// New parses the headers of a file, which must stay open while it is in use.
func New(reader io.ReaderAt, path string) (*File, error) {
	parsed, err := elf.NewFile(reader)
	if err != nil {
		return nil, fmt.Errorf("not a valid ELF file: %w", err)
	}
	if parsed.Class != elf.ELFCLASS64 || parsed.Machine != elf.EM_X86_64 {
		return nil, fmt.Errorf("it is built for %s, and only 64-bit x86 can be read", Architecture(parsed.Machine, parsed.Class))
	}
	f := &File{Path: path, reader: reader, elf: parsed}
	f.dynamic = sync.OnceValue(func() symbolTable { return f.symbolTable(elf.SHT_DYNSYM) })
	f.static = sync.OnceValue(f.loadStaticSymbols)
	f.hash = sync.OnceValue(f.loadHash)
	f.byAddress = sync.OnceValue(f.sortSymbols)
	f.imports = sync.OnceValue(f.loadImports)
	f.importNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Values(f.imports())) })
	f.identity = sync.OnceValue(f.findIdentity)
	f.separate = sync.OnceValue(f.findDebugFile)
	f.debug = sync.OnceValue(f.loadDebugInfo)
	f.Frames = sync.OnceValue(f.loadFrames)
	f.readOnlyData = sync.OnceValue(func() []byte { return sectionData(parsed.Section(".rodata")) })
	return f, nil
}

// ReadOnlyData returns the file's .rodata, which holds its constant texts.
func (f *File) ReadOnlyData() []byte { return f.readOnlyData() }

// Close releases the separate debug file, if one was opened.
func (f *File) Close() error {
	if f.separateFile == nil {
		return nil
	}
	return f.separateFile.Close()
}

// Bias returns what to add to the file's addresses when its first byte is mapped at start.
func (f *File) Bias(start uint64) uint64 {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_LOAD {
			return start - (program.Vaddr - program.Off)
		}
	}
	return start
}

// ReadLoaded fills p with what the file puts at an address.
func (f *File) ReadLoaded(p []byte, address uint64) error {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_LOAD && address-program.Vaddr < program.Filesz {
			_, err := program.ReadAt(p, int64(address-program.Vaddr))
			return err
		}
	}
	return fmt.Errorf("%s has nothing at %#x", f.Path, address)
}

// Segments returns where the file lies when it is mapped at start.
func (f *File) Segments(start uint64) (segments []elf.ProgHeader) {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_LOAD {
			segment := program.ProgHeader
			segment.Vaddr += f.Bias(start)
			segments = append(segments, segment)
		}
	}
	return segments
}

// WritableSegments returns the data and bss among [File.Segments].
func (f *File) WritableSegments(start uint64) []elf.ProgHeader {
	return slices.DeleteFunc(f.Segments(start), func(s elf.ProgHeader) bool { return s.Flags&elf.PF_W == 0 })
}

// Stripped reports whether the names that the file does not export are lost.
func (f *File) Stripped() bool { return f.static().count() == 0 }

// Static reports whether a program needs no dynamic linker, and so holds the C library itself.
func (f *File) Static() bool {
	return !slices.ContainsFunc(f.elf.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// maxSection bounds what one section may expand to.
const maxSection = 4 << 30

func sectionData(section *elf.Section) []byte {
	if section == nil || section.Type == elf.SHT_NOBITS || section.Size > maxSection {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil
	}
	return data
}

// FrameSections holds .eh_frame and its search table, which may be absent.
type FrameSections struct {
	Frames, Index               []byte
	FramesAddress, IndexAddress uint64
}

func (f *File) loadFrames() FrameSections {
	var sections FrameSections
	if frames := f.elf.Section(".eh_frame"); frames != nil {
		sections.Frames, sections.FramesAddress = sectionData(frames), frames.Addr
	}
	if index := f.elf.Section(".eh_frame_hdr"); index != nil {
		sections.Index, sections.IndexAddress = sectionData(index), index.Addr
	}
	return sections
}

// Note is one entry of a note segment.
type Note struct {
	Owner string
	Type  elf.NType
	Body  []byte
}

// Notes ranges over a note segment, up to any damage.
func Notes(data []byte) iter.Seq[Note] {
	return func(yield func(Note) bool) {
		const headerSize = 12
		padded := func(size uint32) uint64 { return (uint64(size) + 3) &^ 3 }
		for len(data) >= headerSize {
			nameSize, bodySize := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])
			body := headerSize + padded(nameSize)
			if body+uint64(bodySize) > uint64(len(data)) {
				return
			}
			kind := elf.NType(binary.LittleEndian.Uint32(data[8:]))
			if !yield(Note{CString(data[headerSize:body]), kind, data[body:][:bodySize]}) {
				return
			}
			data = data[min(body+padded(bodySize), uint64(len(data))):]
		}
	}
}

// CString returns data up to its first NUL.
func CString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

func (f *File) buildID() string { return buildIDIn(sectionData(f.elf.Section(".note.gnu.build-id"))) }

// Identity names this exact build: by build id or, as many builds have none, by
// a hash of its code. Installers rewrite paths elsewhere in the file.
func (f *File) Identity() string { return f.identity() }

func (f *File) findIdentity() string {
	if id := f.buildID(); id != "" {
		return "build-id-" + id
	}
	var content io.Reader = io.NewSectionReader(f.reader, 0, math.MaxInt64)
	if text := f.elf.Section(".text"); text != nil {
		content = text.Open()
	}
	sum := sha256.New()
	_, _ = io.Copy(sum, content)
	return "sha256-" + hex.EncodeToString(sum.Sum(nil)[:20])
}
