package test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/rankscope/rankscope/internal/dev/legalgen"
)

// The row and the columns of stallCounts that are no runtime and no verdict.
const (
	allRuntimes = "all"
	allStalls   = "stalls"
	heldBlamed  = "held is culprit"
)

// stallCounts has the answers to generated stalls, by runtime and column.
type stallCounts struct {
	mutex sync.Mutex
	rows  map[string]map[string]int
	spent map[string]time.Duration
}

func newStallCounts() *stallCounts {
	return &stallCounts{rows: map[string]map[string]int{}, spent: map[string]time.Duration{}}
}

func (c *stallCounts) add(platform legalgen.Platform, verdict string, blamed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, name := range []string{cmp.Or(platform.MPI.Name, platform.OpenMP.Name), allRuntimes} {
		if c.rows[name] == nil {
			c.rows[name] = map[string]int{}
		}
		c.rows[name][allStalls]++
		c.rows[name][verdict]++
		if blamed {
			c.rows[name][heldBlamed]++
		}
	}
}

func (c *stallCounts) addTime(phase string, spent time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.spent[phase] += spent
}

func (c *stallCounts) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	columns := []string{allStalls, "stalled", "running", "unknown", "deadlock", heldBlamed}
	_, _ = fmt.Fprintln(table, "runtime\t"+strings.Join(columns, "\t"))
	for _, name := range slices.Sorted(maps.Keys(c.rows)) {
		var counts []int
		for _, column := range columns {
			counts = append(counts, c.rows[name][column])
		}
		_, _ = fmt.Fprintln(table, name+"\t"+strings.Join(words(counts), "\t"))
	}
	_ = table.Flush()
	for _, phase := range slices.Sorted(maps.Keys(c.spent)) {
		fmt.Fprintf(&text, "%7.1f s  %s\n", c.spent[phase].Seconds(), phase)
	}
	return text.String()
}

// check holds the shares to their bounds. Each deadlock has failed its own job already.
func (c *stallCounts) check(t *testing.T) {
	all := c.rows[allRuntimes]
	// In a short run, timing alone can give a few of anything.
	const fewEnoughForChance = 3
	limit := func(what string, count, percent int) {
		if count > fewEnoughForChance && 100*count >= percent*all[allStalls] {
			t.Errorf("%d of %d stalls %s, which is not under %d%%", count, all[allStalls], what, percent)
		}
	}
	limit("are unknown", all["unknown"], 3)
	// Beyond these, either the programs do not really stall or the answers are no use.
	limit("are running", all["running"], 10)
	limit("do not blame what was held", all[allStalls]-all[heldBlamed], 20)
}
