package headers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/layout"
)

// parse reads what the probe has printed: "library PATH", and for each entry "entry NAME OFFSET SIZE VALUE".
// It passes over any other line, which the runtime may have printed as it was loaded.
func (p Probe) parse(output string) (layout.Table, error) {
	table := layout.Table{Runtime: p.Runtime, Entries: map[string]layout.Entry{}}
	library := ""
	for line := range strings.SplitSeq(output, "\n") {
		if path, ok := strings.CutPrefix(line, "library "); ok {
			library = path
		}
		if name, entry, ok := parseEntry(line); ok {
			table.Entries[name] = entry
		}
	}
	if library == "" {
		return table, errors.New("the layout probe could not find the library that it was linked with")
	}
	err := identify(&table, library)
	return table, err
}

func parseEntry(line string) (name string, entry layout.Entry, ok bool) {
	entry = layout.Entry{Source: layout.FromHeaders, Basis: layout.Measured}
	_, err := fmt.Sscanf(line, "entry %s %d %d %d", &name, &entry.Offset, &entry.Size, &entry.Value)
	return name, entry, err == nil
}

// identify makes a table that of the file which a path leads to.
func identify(table *layout.Table, link string) error {
	path, err := filepath.EvalSymlinks(link)
	if err != nil {
		return err
	}
	handle, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	file, err := elffile.New(handle, path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	table.Library = filepath.Base(path)
	table.Identity = file.Identity()
	table.Arch = file.ABI().Name()
	return nil
}
