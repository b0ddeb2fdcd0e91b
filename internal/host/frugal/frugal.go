// Package frugal reads a process through a debugger for which each byte is costly. padb takes 3 ms for 256 of them.
//
// It asks for small blocks, each once in a stop, and takes the code and constants of libraries from their files.
package frugal

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/target"
)

// blockSize divides the size of a page, so a block is readable if any of its bytes is.
const blockSize = 64

// Debugger is a target with symbols, among which "_r_debug" leads to the files.
type Debugger interface {
	target.Target
	target.Symbols
}

// Target keeps what it has read until [Target.Forget].
type Target struct {
	debugger Debugger
	// blocks has nil for one that cannot be read.
	blocks map[target.Address]*[blockSize]byte
	// symbols has 0 for a name that the debugger does not know.
	symbols map[string]target.Address
	// files is nil until the first read of a stop.
	files *libraryFiles
	// checked outlasts the stops.
	checked checkedFiles
}

// New reads nothing yet.
func New(debugger Debugger) *Target {
	t := &Target{debugger: debugger, checked: checkedFiles{}}
	t.Forget()
	return t
}

// Forget must be called before the process may run.
func (t *Target) Forget() {
	t.blocks = map[target.Address]*[blockSize]byte{}
	t.symbols = map[string]target.Address{}
	t.files = nil
}

// ReadsAreCostly tells the readers not to fetch whole pages, and to avoid searches.
func (*Target) ReadsAreCostly() {}

// Arch implements [target.Target].
func (t *Target) Arch() target.Arch { return t.debugger.Arch() }

// LookupSymbol implements [target.Symbols].
func (t *Target) LookupSymbol(name string) (target.Address, bool) {
	address, wasAsked := t.symbols[name]
	if !wasAsked {
		if answer, found := t.debugger.LookupSymbol(name); found {
			address = answer
		}
		t.symbols[name] = address
	}
	return address, address != 0
}

// ReadMemory implements [target.Memory].
func (t *Target) ReadMemory(p []byte, addr target.Address) error {
	if addr+target.Address(len(p)) < addr {
		return unreadable(addr)
	}
	if t.files == nil {
		// Until they are known, all is read from the debugger.
		t.files = &libraryFiles{}
		t.files = t.checked.findLibraryFiles(t)
	}
	for len(p) > 0 {
		count := t.files.read(p, addr)
		if count == 0 {
			block := t.block(addr, addr.Add(int64(len(p))))
			if block == nil {
				return unreadable(addr)
			}
			count = copy(p, block[addr%blockSize:])
		}
		p = p[count:]
		addr = addr.Add(int64(count))
	}
	return nil
}

// block gives the one that holds an address, or nil. It is fetched together with the missing ones that follow it in its
// page, up to end.
func (t *Target) block(addr, end target.Address) *[blockSize]byte {
	start := addr &^ (blockSize - 1)
	size := 0
	for at := start; at < end && at/pageSize == start/pageSize; at += blockSize {
		if _, wasAsked := t.blocks[at]; wasAsked {
			break
		}
		size += blockSize
	}
	if size > 0 {
		t.fetch(start, size)
	}
	return t.blocks[start]
}

func (t *Target) fetch(start target.Address, size int) {
	data := make([]byte, size)
	// Nothing is mapped in the first page, and readers often try a null pointer.
	if start < pageSize || t.debugger.ReadMemory(data, start) != nil {
		t.blocks[start] = nil
		return
	}
	for offset := 0; offset < size; offset += blockSize {
		t.blocks[start.Add(int64(offset))] = (*[blockSize]byte)(data[offset:])
	}
}

func unreadable(addr target.Address) error { return fmt.Errorf("%w at %v", target.ErrUnreadable, addr) }
