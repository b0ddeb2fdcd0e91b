package cases

import (
	"os"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Cell says what the tests do with one case on one runtime. The files in
// testdata/matrix explain the letters.
type Cell string

// The cells of a matrix.
const (
	Never          Cell = "-"
	OnlyExhaustive Cell = "."
	Live           Cell = "L"
	WithCores      Cell = "C"
	EachPolicy     Cell = "P"
)

// Matrix has a row for each case and a column for each runtime.
type Matrix struct {
	Runtimes []string
	// Rows has each case's cells, by runtime.
	Rows map[string]map[string]Cell
}

// ReadMatrix reads a file of testdata/matrix.
func ReadMatrix(t testing.TB, name string) Matrix {
	t.Helper()
	text, err := os.ReadFile(testjob.Source("matrix/" + name))
	if err != nil {
		t.Fatal(err)
	}
	m := Matrix{Rows: map[string]map[string]Cell{}}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0:
		case m.Runtimes == nil:
			m.Runtimes = fields[1:]
		case len(fields) != 1+len(m.Runtimes):
			t.Fatalf("%s: the row %s has %d cells, not %d", name, fields[0], len(fields)-1, len(m.Runtimes))
		default:
			m.Rows[fields[0]] = m.parseRow(t, fields[1:])
		}
	}
	return m
}

func (m Matrix) parseRow(t testing.TB, fields []string) map[string]Cell {
	row := map[string]Cell{}
	for i, field := range fields {
		switch cell := Cell(field); cell {
		case Never, OnlyExhaustive, Live, WithCores, EachPolicy:
			row[m.Runtimes[i]] = cell
		default:
			t.Fatalf("%q is no cell of a matrix", field)
		}
	}
	return row
}

// Plan is what this run of the tests does with one case on one runtime.
type Plan struct {
	Run bool
	// Cores judges the kernel's cores after the live job.
	Cores bool
	// EachPolicy runs the case once for each way in which OpenMP threads can wait.
	EachPolicy bool
}

// Plan looks a case up. A runtime without a column, such as one that the user has named, gets everything.
func (m Matrix) Plan(c Case, runtime string) Plan {
	cell, hasColumn := m.Rows[c.Name][runtime]
	switch {
	case cell == Never:
		return Plan{}
	case !hasColumn || testjob.Exhaustive():
		return Plan{Run: true, Cores: c.ShowsInCores(), EachPolicy: true}
	case cell == OnlyExhaustive:
		return Plan{}
	default:
		return Plan{Run: true, Cores: cell != Live && c.ShowsInCores(), EachPolicy: cell == EachPolicy}
	}
}
