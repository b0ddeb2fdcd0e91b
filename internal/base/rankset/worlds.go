package rankset

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// In a job of several worlds, a united rank holds its world's number above its own bits. So it is unique, it sorts by
// world, and it can be named by itself. A plain rank has nothing there.
const rankBits = 24

// Unite gives the united rank for a rank in a world.
func Unite(world, rank int) int { return (world+1)<<rankBits | rank }

// IsUnited tells a united rank from a plain one.
func IsUnited(rank int) bool { return rank >= 1<<rankBits }

// Split undoes [Unite]. A plain rank is of world 0.
func Split(united int) (world, rank int) {
	if !IsUnited(united) {
		return 0, united
	}
	return united>>rankBits - 1, united & (1<<rankBits - 1)
}

// OfWorld picks from sorted ranks those of one world, and makes them plain.
func OfWorld(world int, ranks []int) []int {
	var own []int
	for _, united := range ranks {
		if its, rank := Split(united); its == world {
			own = append(own, rank)
		}
	}
	return own
}

// Number gives "3" or "3 of world 1".
func Number(rank int) string {
	return byWorld([]int{rank}, "", func(own []int) string { return strconv.Itoa(own[0]) })
}

// Listed is [Brief] for ranks that may be united: "[0-1] of world 0, [0] of world 1".
func Listed(ranks []int) string { return byWorld(ranks, ", ", Brief) }

// byWorld takes sorted ranks, and a function that words those of one world.
func byWorld(ranks []int, beforeLast string, word func([]int) string) string {
	if len(ranks) == 0 || !IsUnited(ranks[0]) {
		return word(ranks)
	}
	const maxWorlds = 4
	var parts []string
	for rest := ranks; len(rest) > 0; {
		if len(parts) == maxWorlds {
			parts = append(parts, strconv.Itoa(len(rest))+" more")
			break
		}
		world, _ := Split(rest[0])
		count, _ := slices.BinarySearch(rest, Unite(world+1, 0))
		parts = append(parts, word(OfWorld(world, rest[:count]))+" of world "+strconv.Itoa(world))
		rest = rest[count:]
	}
	last := len(parts) - 1
	if last == 0 {
		return parts[0]
	}
	return strings.Join(parts[:last], ", ") + beforeLast + parts[last]
}

// Index numbers all ranks of a job from 0 without gaps, one world after another.
type Index struct {
	// starts has the position of each world's rank 0, and then the number of ranks.
	starts []int
}

// NewIndex takes the size of each world. With several, it is an index of united ranks.
func NewIndex(sizes ...int) Index {
	starts := []int{0}
	for i, size := range sizes {
		starts = append(starts, starts[i]+size)
	}
	return Index{starts: starts}
}

// Len counts the ranks.
func (x Index) Len() int { return x.starts[len(x.starts)-1] }

func (x Index) worlds() int { return len(x.starts) - 1 }

// Position gives false for a number that is no rank of the job.
func (x Index) Position(united int) (int, bool) {
	world, rank := Split(united)
	if rank < 0 || world >= x.worlds() || IsUnited(united) != (x.worlds() > 1) {
		return 0, false
	}
	position := x.starts[world] + rank
	return position, position < x.starts[world+1]
}

// Rank undoes [Index.Position].
func (x Index) Rank(position int) int {
	if x.worlds() == 1 {
		return position
	}
	world := sort.SearchInts(x.starts, position+1) - 1
	return Unite(world, position-x.starts[world])
}

// CompareNames orders the names of worlds, with each run of digits taken as a number.
func CompareNames(a, b string) int {
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	digits := func(rest string) int { return len(rest) - len(strings.TrimLeft(rest, "0123456789")) }
	return cmp.Or(cmp.Compare(digits(a[common:]), digits(b[common:])), cmp.Compare(a, b))
}
