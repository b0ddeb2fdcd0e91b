package elffile

// This file tells which functions a file may find by dlsym, from the names among its constants.

import (
	"bufio"
	"bytes"
	"io"
	"slices"
)

// largestKeptConstants sets apart a vendor's library of kernels or tables, whose constants are not kept in memory.
const largestKeptConstants = 32 << 20

// searchWindow is how much of such a library is searched at a time.
const searchWindow = 1 << 20

// LooksUp reports whether the file imports dlsym, and has one of the names among its constant texts.
func (f *File) LooksUp(names ...string) bool {
	if !f.Needs("dlsym") {
		return false
	}
	if f.hasManyConstants() {
		return streamHasName(f.elf.Section(".rodata").Open(), names)
	}
	return hasName(f.ReadOnlyData(), names)
}

// MayLookUp is like [File.LooksUp], but does not read a file with many constants: that may hold any name.
func (f *File) MayLookUp(names ...string) bool {
	if f.hasManyConstants() {
		return f.Needs("dlsym")
	}
	return f.LooksUp(names...)
}

func (f *File) hasManyConstants() bool {
	section := f.elf.Section(".rodata")
	return section != nil && section.Size > largestKeptConstants
}

func hasName(constants []byte, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return bytes.Contains(constants, []byte(name+"\x00"))
	})
}

// streamHasName also holds if the constants cannot be read to their end, since the rest may have a name.
func streamHasName(constants io.Reader, names []string) bool {
	// The windows overlap, so that a name which crosses the end of one lies whole in the next.
	overlap := 0
	for _, name := range names {
		overlap = max(overlap, len(name))
	}
	reader := bufio.NewReaderSize(constants, searchWindow)
	for {
		window, err := reader.Peek(searchWindow)
		if hasName(window, names) {
			return true
		}
		if err != nil {
			return err != io.EOF
		}
		// These bytes are in the buffer, so this cannot fail.
		_, _ = reader.Discard(searchWindow - overlap)
	}
}
