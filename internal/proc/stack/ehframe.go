package stack

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
)

var (
	errNoEntry = errors.New("the code has no unwind information")
	errDamaged = errors.New("the unwind information is damaged")
)

// frameTable finds the entry for an address in a file's .eh_frame, parsing only that entry.
type frameTable struct {
	elffile.FrameSections
	count int
	// entry gives the first address and the .eh_frame offset of the i-th function.
	entry func(i int) (start, offset uint64)
}

func newFrameTable(sections elffile.FrameSections) *frameTable {
	t := &frameTable{FrameSections: sections}
	header := buffer{data: t.Index, address: t.IndexAddress}
	version, framesEncoding, countEncoding, tableEncoding := header.byte(), header.byte(), header.byte(), header.byte()
	header.pointer(framesEncoding)
	count := header.pointer(countEncoding)
	if header.failed || version != 1 || tableEncoding != relativeToData|formatInt32 || count > uint64(len(header.data)/8) {
		t.scan()
		return t
	}
	field := func(at int) uint64 {
		return t.IndexAddress + uint64(int32(binary.LittleEndian.Uint32(header.data[at:])))
	}
	t.count = int(count)
	t.entry = func(i int) (uint64, uint64) { return field(8 * i), field(8*i+4) - t.FramesAddress }
	return t
}

// scan builds the index that static executables often lack.
func (t *frameTable) scan() {
	var entries [][2]uint64
	for offset := uint64(0); ; {
		record := t.record(offset)
		if len(record.data) == 0 {
			break
		}
		if function, err := t.parseFunction(offset); err == nil {
			entries = append(entries, [2]uint64{function.start, offset})
		}
		offset = record.address + uint64(len(record.data)) - t.FramesAddress
	}
	slices.SortFunc(entries, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	t.count = len(entries)
	t.entry = func(i int) (uint64, uint64) { return entries[i][0], entries[i][1] }
}

// record returns the body of the length-prefixed record at offset.
func (t *frameTable) record(offset uint64) buffer {
	all := buffer{data: t.Frames, address: t.FramesAddress}
	all.take(offset)
	length := all.fixed(4)
	if length == 0xffffffff {
		length = all.fixed(8)
	}
	return all.take(length)
}

// commonEntry is a CIE: what the entries of many functions share.
type commonEntry struct {
	codeAlignment   uint64
	dataAlignment   int64
	pointerEncoding byte
	augmented       bool
	signalFrame     bool
	instructions    buffer
}

// functionEntry is an FDE.
type functionEntry struct {
	common       commonEntry
	start, end   uint64
	instructions buffer
}

func (t *frameTable) find(address uint64) (functionEntry, error) {
	i := sort.Search(t.count, func(i int) bool {
		start, _ := t.entry(i)
		return start > address
	})
	if i == 0 {
		return functionEntry{}, errNoEntry
	}
	_, offset := t.entry(i - 1)
	function, err := t.parseFunction(offset)
	if err == nil && (address < function.start || address >= function.end) {
		err = errNoEntry
	}
	return function, err
}

func (t *frameTable) parseFunction(offset uint64) (functionEntry, error) {
	body := t.record(offset)
	here := body.address - t.FramesAddress
	distance := body.fixed(4)
	common, ok := parseCommon(t.record(here - distance))
	if !ok || distance == 0 {
		return functionEntry{}, errDamaged
	}
	function := functionEntry{common: common, start: body.pointer(common.pointerEncoding)}
	function.end = function.start + body.pointer(common.pointerEncoding&formatMask)
	if common.augmented {
		body.block()
	}
	if function.instructions = body; body.failed {
		return functionEntry{}, errDamaged
	}
	return function, nil
}

func parseCommon(body buffer) (commonEntry, bool) {
	id, version, augmentation := body.fixed(4), body.byte(), body.text()
	if version == 4 {
		body.take(2) // the sizes of an address and a segment selector
	}
	common := commonEntry{codeAlignment: body.unsigned(), dataAlignment: body.signed()}
	returnColumn := body.unsigned()
	augmentation, common.augmented = strings.CutPrefix(augmentation, "z")
	if common.augmented {
		data := body.block()
		for _, letter := range augmentation {
			switch letter {
			case 'R':
				common.pointerEncoding = data.byte()
			case 'P':
				data.pointer(data.byte())
			case 'L':
				data.byte()
			case 'S':
				common.signalFrame = true
			}
		}
	}
	common.instructions = body
	return common, !body.failed && id == 0 && returnColumn == returnAddressColumn && (common.augmented || augmentation == "")
}
