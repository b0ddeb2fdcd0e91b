package bytecode

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
)

// tables are written by scripts/python-opcodes.
//
//go:embed opcodes/*.txt
var tables embed.FS

// opcode is an instruction as the compiler wrote it. The interpreter replaces it by special forms while it runs.
type opcode struct {
	name string
	// caches is the number of code units after it that hold data.
	caches int
}

// Dialect is the instruction set of one version of Python.
type Dialect struct {
	minor   int
	opcodes [256]opcode
}

// DialectOf takes the minor version of Python 3. It gives nil for one that is not known.
func DialectOf(minor int) *Dialect {
	table, err := tables.ReadFile(fmt.Sprintf("opcodes/3.%d.txt", minor))
	if err != nil {
		return nil
	}
	d := &Dialect{minor: minor}
	for line := range strings.Lines(string(table)) {
		columns := strings.Fields(line)
		caches, _ := strconv.Atoi(columns[1])
		for _, column := range columns[2:] {
			number, _ := strconv.ParseUint(column, 10, 8)
			d.opcodes[number] = opcode{name: columns[0], caches: caches}
		}
	}
	return d
}
