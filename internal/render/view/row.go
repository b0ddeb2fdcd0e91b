package view

// ScreenRows is how many rows a table gets before it is folded or cut.
const ScreenRows = 30

// Style says how a text stands out. Each format chooses how that looks.
type Style int

// The styles.
const (
	Plain Style = iota
	Strong
	Faint
	Good
	Warning
	Alarm
)

// Row is one row of a table.
type Row struct {
	Style Style
	Cells []string
}

// PlainRow makes a row that does not stand out.
func PlainRow(cells ...string) Row {
	return Row{Style: Plain, Cells: cells}
}
