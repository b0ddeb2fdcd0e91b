package elffile

import (
	"debug/dwarf"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// unit is a compilation unit, whose tables are read on first use.
type unit struct {
	entry     *dwarf.Entry
	loaded    bool
	files     []*dwarf.LineFile
	rows      []lineRow
	functions []functionRange
	// tailCalls has an address inside each jump that a call site marks as one.
	tailCalls []uint64
	// scopes has the namespaces and classes around each function without a linkage name, as in "std::thread::".
	scopes map[dwarf.Offset]string
}

// addressRange includes low, but not high.
type addressRange struct{ low, high uint64 }

func (r addressRange) contains(address uint64) bool { return r.low <= address && address < r.high }

type unitRange struct {
	addressRange
	unit *unit
}

type lineRow struct {
	addressRange
	file *dwarf.LineFile
	line int
}

type functionRange struct {
	addressRange
	entry *dwarf.Entry
}

// withUnitAt calls a function with the unit that covers an address, if there is one, while it holds the lock.
func (f *File) withUnitAt(address uint64, use func(*debugInfo, *unit)) {
	d := f.debugInfo()
	if d == nil {
		return
	}
	d.Lock()
	defer d.Unlock()
	if u := d.unitAt(address); u != nil {
		use(d, u)
	}
}

// unitAt gives nil for an address that no unit covers.
func (d *debugInfo) unitAt(address uint64) *unit {
	if d.unitRanges == nil {
		d.unitRanges = d.indexUnits()
	}
	for _, r := range d.unitRanges {
		if !r.contains(address) {
			continue
		}
		if !r.unit.loaded {
			r.unit.loaded = true
			d.loadRows(r.unit)
			d.loadFunctions(r.unit)
		}
		return r.unit
	}
	return nil
}

// indexUnits never returns nil. It does not use .debug_aranges, which clang leaves out.
func (d *debugInfo) indexUnits() []unitRange {
	index := []unitRange{}
	reader := d.data.Reader()
	for {
		entry := debuginfo.NextEntry(reader)
		if entry == nil {
			return index
		}
		u := &unit{entry: entry}
		for _, r := range d.rangesOf(entry) {
			index = append(index, unitRange{addressRange: r, unit: u})
		}
		reader.SkipChildren()
	}
}

// rangesOf lists the code of an entry that the linker has kept.
func (d *debugInfo) rangesOf(entry *dwarf.Entry) []addressRange {
	pairs, _ := d.data.Ranges(entry)
	var ranges []addressRange
	for _, pair := range pairs {
		if !isDiscarded(pair[0]) {
			ranges = append(ranges, addressRange{low: pair[0], high: pair[1]})
		}
	}
	return ranges
}

// isDiscarded recognises the address that linkers give to code that they dropped.
func isDiscarded(low uint64) bool { return low <= 1 }

// loadRows walks the whole table, because LineReader.SeekPC misses addresses
// when sequences are out of order.
func (d *debugInfo) loadRows(u *unit) {
	reader, err := d.data.LineReader(u.entry)
	if err != nil || reader == nil {
		return
	}
	var next dwarf.LineEntry
	previous := dwarf.LineEntry{EndSequence: true}
	sequenceDiscarded := false
	for reader.Next(&next) == nil {
		if previous.EndSequence {
			sequenceDiscarded = isDiscarded(next.Address)
		} else if !sequenceDiscarded && next.Address >= previous.Address {
			u.rows = append(u.rows, lineRow{
				addressRange: addressRange{low: previous.Address, high: next.Address},
				file:         previous.File,
				line:         previous.Line,
			})
		}
		previous = next
	}
	u.files = reader.Files()
}

// loadFunctions lists functions in the order of the tree, so an inlined one
// follows the one that holds it.
func (d *debugInfo) loadFunctions(u *unit) {
	reader := d.data.Reader()
	reader.Seek(u.entry.Offset)
	var parents []*dwarf.Entry
	for {
		entry, _ := reader.Next()
		if entry == nil {
			return
		}
		if entry.Tag == dwarf.TagSubprogram {
			u.noteScope(entry, parents)
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			u.addFunction(entry, d.rangesOf(entry))
		}
		u.noteTailCall(entry)
		switch {
		case entry.Children:
			parents = append(parents, entry)
		case entry.Tag == 0 && len(parents) > 0: // the end of a list of children
			parents = parents[:len(parents)-1]
		}
		if len(parents) == 0 {
			return
		}
	}
}

func (u *unit) addFunction(entry *dwarf.Entry, ranges []addressRange) {
	for _, r := range ranges {
		u.functions = append(u.functions, functionRange{addressRange: r, entry: entry})
	}
}

// noteScope is needed because GCC gives no linkage name to a template that was instantiated with a lambda.
func (u *unit) noteScope(function *dwarf.Entry, parents []*dwarf.Entry) {
	if textAttribute(function, dwarf.AttrLinkageName) != "" {
		return
	}
	scope := ""
	for _, parent := range slices.Backward(parents) {
		name := textAttribute(parent, dwarf.AttrName)
		isScope := slices.Contains([]dwarf.Tag{dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType}, parent.Tag)
		if !isScope || name == "" {
			break
		}
		scope = name + "::" + scope
	}
	if scope == "" {
		return
	}
	if u.scopes == nil {
		u.scopes = map[dwarf.Offset]string{}
	}
	u.scopes[function.Offset] = scope
}
