// Package ehframe reads a file's unwind tables, .eh_frame and .eh_frame_hdr. For
// an address it gives the rules by which the caller's registers are recovered.
// It parses only the entries that are asked for.
//
// Addresses are the file's own, before the load bias is added.
package ehframe

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/proc/elffile"
)

var (
	errNoEntry = errors.New("the code has no unwind information")
	errDamaged = errors.New("the unwind information is damaged")
)

// Table is the unwind information of one file.
type Table struct {
	frames       elffile.Section
	index        index
	returnColumn uint64
}

// Rules is all that is needed to leave a frame at one address.
type Rules struct {
	Row
	// Start and End bound the function's code.
	Start, End uint64
	// SignalFrame marks the code to which a signal handler returns.
	SignalFrame bool
	// IsEmpty says that the function has no rules of its own. That is right only if it never moves the stack pointer.
	IsEmpty bool
}

// New finds the functions of a file. returnColumn is the processor's column for the return address.
func New(sections elffile.UnwindSections, returnColumn uint64) *Table {
	t := &Table{frames: sections.Frames, returnColumn: returnColumn}
	if stored, ok := readIndex(sections); ok {
		t.index = stored
	} else {
		t.index = t.buildIndex()
	}
	return t
}

// RulesAt gives the rules that hold before the instruction at an address.
func (t *Table) RulesAt(address uint64) (Rules, error) {
	function, err := t.functionAt(address)
	if err != nil {
		return Rules{}, err
	}
	row, err := function.rowAt(address)
	if err != nil {
		return Rules{}, err
	}
	return Rules{
		Row:         row,
		Start:       function.start,
		End:         function.end,
		SignalFrame: function.common.signalFrame,
		IsEmpty:     !slices.ContainsFunc(function.instructions.data, func(op byte) bool { return op != opNop }),
	}, nil
}

func (t *Table) functionAt(address uint64) (functionEntry, error) {
	after := sort.Search(t.index.count(), func(i int) bool { return t.index.at(i).start > address })
	if after == 0 {
		return functionEntry{}, errNoEntry
	}
	function, err := t.parseFunction(t.index.at(after - 1).offset)
	if err != nil {
		return functionEntry{}, err
	}
	if address < function.start || address >= function.end {
		return functionEntry{}, errNoEntry
	}
	return function, nil
}

// index lists a file's functions by rising address.
type index interface {
	count() int
	at(i int) indexEntry
}

type indexEntry struct {
	// start is the function's first address, and offset the place of its entry in .eh_frame.
	start, offset uint64
}

// storedIndex is the table of .eh_frame_hdr: pairs of 32-bit distances from that section's start.
type storedIndex struct {
	pairs         []byte
	base          uint64
	framesAddress uint64
}

const storedPairSize = 8

// readIndex accepts only the encoding that all linkers use.
func readIndex(sections elffile.UnwindSections) (storedIndex, bool) {
	header := buffer{data: sections.Index.Data, address: sections.Index.Address}
	version := header.byte()
	framesEncoding := header.byte()
	countEncoding := header.byte()
	tableEncoding := header.byte()
	header.pointer(framesEncoding)
	count := header.pointer(countEncoding)

	understood := !header.failed && version == 1 && tableEncoding == relativeToData|formatInt32
	if !understood || count > uint64(len(header.data)/storedPairSize) {
		return storedIndex{}, false
	}
	return storedIndex{
		pairs:         header.data[:count*storedPairSize],
		base:          sections.Index.Address,
		framesAddress: sections.Frames.Address,
	}, true
}

func (s storedIndex) count() int { return len(s.pairs) / storedPairSize }

func (s storedIndex) at(i int) indexEntry {
	pair := s.pairs[i*storedPairSize:]
	toStart := int32(binary.LittleEndian.Uint32(pair))
	toEntry := int32(binary.LittleEndian.Uint32(pair[4:]))
	return indexEntry{start: s.base + uint64(toStart), offset: s.base + uint64(toEntry) - s.framesAddress}
}

// builtIndex stands in for the index that static executables often lack.
type builtIndex []indexEntry

func (b builtIndex) count() int          { return len(b) }
func (b builtIndex) at(i int) indexEntry { return b[i] }

func (t *Table) buildIndex() builtIndex {
	var entries builtIndex
	var offset uint64
	for {
		body := t.recordAt(offset)
		if len(body.data) == 0 {
			break
		}
		if function, err := t.parseFunction(offset); err == nil {
			entries = append(entries, indexEntry{start: function.start, offset: offset})
		}
		offset = body.address + uint64(len(body.data)) - t.frames.Address
	}
	slices.SortFunc(entries, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
	return entries
}
