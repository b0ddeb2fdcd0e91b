package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/pkg/layout"
)

// LayoutsText prints each value of each layout with its source.
func LayoutsText(w io.Writer, tables []layout.Table, o Options) error {
	p := newPage(w, o)
	for i, table := range tables {
		if i > 0 {
			p.raw("")
		}
		p.line(bold, fmt.Sprintf("%s  %s  %s", table.Runtime, table.Library, table.Identity))
		p.raw("")
		var rows []row
		for _, name := range slices.Sorted(maps.Keys(table.Entries)) {
			entry := table.Entries[name]
			offset, size, value := "-", strconv.FormatInt(entry.Size, 10), "-"
			switch {
			case entry.Size == 0:
				size, value = "-", strconv.FormatInt(entry.Value, 10)
			case strings.Contains(name, "."):
				offset = strconv.FormatInt(entry.Offset, 10)
			}
			if entry.Mask != 0 {
				value = fmt.Sprintf("mask %#x", entry.Mask)
			}
			rows = append(rows, row{cells: []string{name, offset, size, value, string(entry.Source), cmp.Or(string(entry.Basis), "-")}})
		}
		p.table([]string{"NAME", "OFFSET", "SIZE", "VALUE", "SOURCE", "BASIS"}, rows)
	}
	return p.done()
}
