package frugal

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

const pageSize = 4096

// libraryFiles has the pages that a process cannot write, of the libraries whose files are on this machine.
// It holds no file open, because a debugger may have thousands of processes.
type libraryFiles struct {
	segments []constantSegment
	pages    map[target.Address][]byte
}

// constantSegment is made of whole pages.
type constantSegment struct {
	start, end target.Address
	offset     int64
	path       string
	// checked is the file that was held against the process.
	checked os.FileInfo
}

// library is an entry of the dynamic linker's list.
type library struct {
	path string
	bias target.Address
}

// checkedFiles has the segments of each library that was found to be its file. If the process loads it anew from that
// same file, they still hold.
type checkedFiles map[library][]constantSegment

// findLibraryFiles leaves out each library whose file is not the loaded one.
func (c checkedFiles) findLibraryFiles(process Debugger) *libraryFiles {
	files := &libraryFiles{pages: map[target.Address][]byte{}}
	list, found := process.LookupSymbol(linkmap.ListSymbol)
	if !found {
		return files
	}
	for path, bias := range linkmap.Biases(process, list) {
		loaded := library{path: path, bias: bias}
		if known := c[loaded]; len(known) == 0 || !known[0].isUnchanged() {
			c[loaded] = constantsOf(process, path, bias)
		}
		files.segments = append(files.segments, c[loaded]...)
	}
	return files
}

func constantsOf(memory target.Memory, path string, bias target.Address) []constantSegment {
	checked, err := os.Stat(path)
	if err != nil || !filepath.IsAbs(path) {
		return nil
	}
	file, err := linuxabi.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	parsed, err := elf.NewFile(file)
	if err != nil || hasRelocatedCode(parsed) || !isLoaded(memory, bias, file, parsed) {
		return nil
	}
	var segments []constantSegment
	for _, program := range parsed.Progs {
		if program.Type != elf.PT_LOAD || program.Flags&elf.PF_W != 0 {
			continue
		}
		start := bias + target.Address(program.Vaddr)
		segments = append(segments, constantSegment{
			start:   start &^ (pageSize - 1),
			end:     (start + target.Address(program.Filesz) + pageSize - 1) &^ (pageSize - 1),
			offset:  int64(program.Off &^ (pageSize - 1)),
			path:    path,
			checked: checked,
		})
	}
	return segments
}

func hasRelocatedCode(file *elf.File) bool {
	marks, _ := file.DynValue(elf.DT_TEXTREL)
	flags, _ := file.DynValue(elf.DT_FLAGS)
	return len(marks) > 0 || len(flags) > 0 && elf.DynFlag(flags[0])&elf.DF_TEXTREL != 0
}

// isLoaded compares the build id. A file without one goes by its headers, which have the size of every segment.
func isLoaded(memory target.Memory, bias target.Address, file io.ReaderAt, parsed *elf.File) bool {
	isSame := func(offset, address, size uint64) bool {
		if size > pageSize {
			return false
		}
		stored := make([]byte, size)
		loaded := make([]byte, size)
		_, err := file.ReadAt(stored, int64(offset))
		err = errors.Join(err, memory.ReadMemory(loaded, bias+target.Address(address)))
		return err == nil && bytes.Equal(stored, loaded)
	}
	if id := parsed.Section(".note.gnu.build-id"); id != nil && id.Flags&elf.SHF_ALLOC != 0 {
		return isSame(id.Offset, id.Addr, id.Size)
	}
	var header elf.Header64
	headerSize := binary.Size(header)
	if binary.Read(io.NewSectionReader(file, 0, int64(headerSize)), binary.LittleEndian, &header) != nil {
		return false
	}
	tableSize := uint64(header.Phnum) * uint64(header.Phentsize)
	return isSame(0, 0, uint64(headerSize)) && isSame(header.Phoff, header.Phoff, tableSize)
}

// read fills p as far as the address's page goes, and gives the count. That is 0 if no file has the page.
func (f *libraryFiles) read(p []byte, addr target.Address) int {
	i := slices.IndexFunc(f.segments, func(s constantSegment) bool { return s.start <= addr && addr < s.end })
	if i < 0 {
		return 0
	}
	start := addr &^ (pageSize - 1)
	page, wasRead := f.pages[start]
	if !wasRead {
		page = f.segments[i].page(start)
		f.pages[start] = page
	}
	if page == nil {
		return 0
	}
	return copy(p, page[addr-start:])
}

func (s constantSegment) isUnchanged() bool {
	now, err := os.Stat(s.path)
	return err == nil && os.SameFile(now, s.checked) && now.ModTime().Equal(s.checked.ModTime())
}

// page gives nil if the file cannot be read, or has been replaced.
func (s constantSegment) page(start target.Address) []byte {
	file, err := linuxabi.OpenRegular(s.path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if !s.isUnchanged() {
		return nil
	}
	page := make([]byte, pageSize)
	// The kernel fills a file's last page with zeros.
	count, err := file.ReadAt(page, s.offset+int64(start-s.start))
	if count == 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil
	}
	return page
}
