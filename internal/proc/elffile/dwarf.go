package elffile

import (
	"debug/dwarf"
	"sync"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// maxIndirections bounds chains of references, which damage can make circular.
const maxIndirections = 32

// debugInfo is a file's DWARF. The lock covers the caches and data, which
// debug/dwarf does not promise to be safe for concurrent use.
type debugInfo struct {
	sync.Mutex
	data *dwarf.Data
	tree *debuginfo.Tree
	// unitRanges and structures are nil until they are first needed.
	unitRanges []unitRange
	structures map[string]dwarf.Offset
}

// loadDebugInfo gives nil if neither the file nor a separate one has DWARF.
func (f *File) loadDebugInfo() *debugInfo {
	source := f
	if f.elf.Section(".debug_info") == nil && f.elf.Section(".zdebug_info") == nil {
		source = f.debugFile()
	}
	if source == nil {
		return nil
	}
	data, err := source.elf.DWARF()
	if err != nil {
		return nil
	}
	d := &debugInfo{data: data}
	d.tree = debuginfo.New(data, d, func(name string) []byte { return sectionData(source.elf.Section(name)) })
	return d
}

// Tree gives the file's variables and types, or nil without debug information.
func (f *File) Tree() *debuginfo.Tree {
	d := f.debugInfo()
	if d == nil {
		return nil
	}
	return d.tree
}

// entryAt gives nil where the data is damaged.
func (d *debugInfo) entryAt(offset dwarf.Offset) *dwarf.Entry {
	reader := d.data.Reader()
	reader.Seek(offset)
	entry, _ := reader.Next()
	return entry
}

// referenced follows an attribute that points at another entry.
func (d *debugInfo) referenced(entry *dwarf.Entry, attribute dwarf.Attr) *dwarf.Entry {
	if offset, ok := entry.Val(attribute).(dwarf.Offset); ok {
		return d.entryAt(offset)
	}
	return nil
}

// children returns the entries directly below one.
func (d *debugInfo) children(parent *dwarf.Entry) []*dwarf.Entry {
	if !parent.Children {
		return nil
	}
	reader := d.data.Reader()
	reader.Seek(parent.Offset)
	_, _ = reader.Next()
	var children []*dwarf.Entry
	for {
		entry, _ := reader.Next()
		if entry == nil || entry.Tag == 0 {
			return children
		}
		children = append(children, entry)
		reader.SkipChildren()
	}
}

func textAttribute(entry *dwarf.Entry, attribute dwarf.Attr) string {
	value, _ := entry.Val(attribute).(string)
	return value
}

func numberAttribute(entry *dwarf.Entry, attribute dwarf.Attr) (int64, bool) {
	value, ok := entry.Val(attribute).(int64)
	return value, ok
}
