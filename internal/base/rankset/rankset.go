// Package rankset reads and prints sets of ranks.
package rankset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Set is a set of ranks, held as ranges.
type Set []Range

// Range includes both of its ends.
type Range struct {
	First, Last int
}

func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(r.First)
	}
	return strconv.Itoa(r.First) + "-" + strconv.Itoa(r.Last)
}

// Parse reads "0,3-5". It also accepts what [Format] prints, and spaces.
func Parse(text string) (Set, error) {
	list := strings.TrimSpace(text)
	list = strings.TrimPrefix(list, "[")
	list = strings.TrimSuffix(list, "]")
	var set Set
	for part := range strings.SplitSeq(list, ",") {
		ranks, err := parseRange(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		set = append(set, ranks)
	}
	return set, nil
}

func parseRange(text string) (Range, error) {
	// A rank is a C int that is not negative.
	const bits = 31
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, bits)
	last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, bits)
	if firstErr != nil || lastErr != nil || first > last {
		return Range{}, fmt.Errorf("%q is not a rank or a rising range of ranks. Write them like 0,3-5", text)
	}
	return Range{First: int(first), Last: int(last)}, nil
}

// Contains reports whether a rank is in the set.
func (s Set) Contains(rank int) bool {
	return slices.ContainsFunc(s, func(r Range) bool { return r.First <= rank && rank <= r.Last })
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
	rest := ranks
	for len(rest) > 0 {
		if len(parts) == maxRanges {
			return fmt.Sprintf("[%s,... %d in all]", strings.Join(parts, ","), len(ranks))
		}
		length := countConsecutive(rest)
		run := Range{First: rest[0], Last: rest[length-1]}
		parts = append(parts, run.String())
		rest = rest[length:]
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// countConsecutive gives the length of the run that some ranks start with.
func countConsecutive(ranks []int) int {
	length := 1
	for length < len(ranks) && ranks[length] == ranks[length-1]+1 {
		length++
	}
	return length
}

// Named gives "rank 1" or "ranks [0,2-3]"; noun is what is counted. United ranks are named with their worlds.
func Named(noun string, ranks []int) string {
	if noun != "rank" {
		return named(noun, ranks)
	}
	return byWorld(ranks, " and ", func(own []int) string { return named(noun, own) })
}

func named(noun string, ranks []int) string {
	if len(ranks) == 1 {
		return noun + " " + strconv.Itoa(ranks[0])
	}
	return noun + "s " + Brief(ranks)
}
