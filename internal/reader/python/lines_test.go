package python

import (
	"encoding/hex"
	"testing"
)

// The tables are each interpreter's own, for a loop with a call on two lines and a return 200 lines further down.
// The lines are those that its dis.findlinestarts gives, by offset.
func TestLinesAreThoseOfTheInterpreter(t *testing.T) {
	const firstLine = 1
	for _, c := range []struct {
		generation generation
		table      string
		lines      map[int]int
	}{
		{
			generation: python39,
			table:      "00010801040102ff067f004b",
			lines:      map[int]int{0: 2, 8: 3, 12: 4, 14: 3, 20: 205},
		},
		{
			generation: python310,
			table:      "08010401020106ff007f044b",
			lines:      map[int]int{0: 2, 8: 3, 12: 4, 14: 3, 20: 205},
		},
		{
			generation: python311,
			table: "8000d80d0ef00002050df00002050d8801dd08098821d80a0b" +
				"f10301090df40001090df00001090df00001090df05406000c0d8048",
			lines: map[int]int{0: 1, 2: 2, 10: 3, 24: 4, 26: 3, 44: 205},
		},
	} {
		table, err := hex.DecodeString(c.table)
		if err != nil {
			t.Fatal(err)
		}
		for offset, want := range c.lines {
			if got := firstLine + c.generation.lineOf(table, offset); got != want {
				t.Errorf("3.%d has offset %d in line %d, want %d", c.generation, offset, got, want)
			}
		}
	}
}
