// Package rankset reads and prints sets of ranks.
package rankset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Set is a set of ranks, held as inclusive ranges.
type Set [][2]int

// Parse reads "0,3-5". It also accepts what [Format] prints, and spaces.
func Parse(text string) (Set, error) {
	var set Set
	list := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "["), "]")
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
		if firstErr != nil || lastErr != nil || first > last {
			return nil, fmt.Errorf("%q is not a rank or a rising range of ranks. Write them like 0,3-5", strings.TrimSpace(part))
		}
		set = append(set, [2]int{int(first), int(last)})
	}
	return set, nil
}

// Contains reports whether a rank is in the set.
func (s Set) Contains(rank int) bool {
	return slices.ContainsFunc(s, func(r [2]int) bool { return r[0] <= rank && rank <= r[1] })
}

// Sorted returns the distinct ranks in order.
func Sorted(ranks []int) []int {
	sorted := slices.Clone(ranks)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// Format prints sorted ranks as "[0,3-5]".
func Format(ranks []int) string { return format(ranks, len(ranks)) }

// Brief is [Format] for a person: it stays short however scattered the ranks are.
func Brief(ranks []int) string {
	const maxRanges = 6
	return format(ranks, maxRanges)
}

func format(ranks []int, maxRanges int) string {
	var parts []string
	for i := 0; i < len(ranks); i++ {
		if len(parts) == maxRanges {
			return fmt.Sprintf("[%s,... %d in all]", strings.Join(parts, ","), len(ranks))
		}
		first := i
		for i+1 < len(ranks) && ranks[i+1] == ranks[i]+1 {
			i++
		}
		part := strconv.Itoa(ranks[first])
		if i > first {
			part += "-" + strconv.Itoa(ranks[i])
		}
		parts = append(parts, part)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// Named gives "rank 1" or "ranks [0,2-3]"; noun is what is counted.
func Named(noun string, ranks []int) string {
	if len(ranks) == 1 {
		return noun + " " + strconv.Itoa(ranks[0])
	}
	return noun + "s " + Brief(ranks)
}
