package text

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/layout"
)

// Layouts prints each value of each layout, and how it is known.
func Layouts(w io.Writer, tables []layout.Table, o view.Options) error {
	p := newPage(w, o)
	for i, table := range tables {
		if i > 0 {
			p.blankLine()
		}
		processor := resolve.ArchOf(table)
		p.line(view.Strong, fmt.Sprintf("%s  %s  %s  %s", table.Runtime, table.Library, processor, table.Identity))
		p.blankLine()
		var rows []view.Row
		for _, name := range slices.Sorted(maps.Keys(table.Entries)) {
			rows = append(rows, layoutRow(name, table.Entries[name]))
		}
		p.table([]string{"NAME", "OFFSET", "SIZE", "VALUE", "SOURCE", "BASIS"}, rows)
	}
	return p.flush()
}

func layoutRow(name string, entry layout.Entry) view.Row {
	var offset, size, value string
	isConstant := entry.Size == 0
	isMember := strings.Contains(name, ".")
	switch {
	case isConstant:
		value = strconv.FormatInt(entry.Value, 10)
	case isMember:
		offset = strconv.FormatInt(entry.Offset, 10)
		size = strconv.FormatInt(entry.Size, 10)
	default:
		size = strconv.FormatInt(entry.Size, 10)
	}
	if entry.Mask != 0 {
		value = fmt.Sprintf("mask %#x", entry.Mask)
	}
	return view.PlainRow(
		name,
		view.OrDash(offset),
		view.OrDash(size),
		view.OrDash(value),
		string(entry.Source),
		view.OrDash(string(entry.Basis)),
	)
}
