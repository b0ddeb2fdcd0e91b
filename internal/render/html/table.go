package html

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/render/view"
)

// maxRows limits every list on the page: the rows of a table, and a rank's threads, queue entries and frames.
const maxRows = 200

type table struct {
	Header []string
	// Blocks are the rows of one set of ranks each. The filter shows or hides a block as a whole.
	Blocks [][]tableRow
}

type tableRow struct {
	Strong bool
	Cells  []string
}

// newTable starts a block at each row whose first cell is not empty.
func newTable(header []string, rows []view.Row) table {
	t := table{Header: header}
	for _, row := range rows[:min(len(rows), maxRows)] {
		if row.Cells[0] != "" || len(t.Blocks) == 0 {
			t.Blocks = append(t.Blocks, nil)
		}
		strong := row.Style != view.Plain && row.Style != view.Faint
		last := len(t.Blocks) - 1
		t.Blocks[last] = append(t.Blocks[last], tableRow{Strong: strong, Cells: row.Cells[:len(header)]})
	}
	if len(rows) > maxRows {
		more := tableRow{Cells: []string{fmt.Sprintf("… and %d more rows", len(rows)-maxRows)}}
		t.Blocks = append(t.Blocks, []tableRow{more})
	}
	return t
}
