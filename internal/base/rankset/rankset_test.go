package rankset

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWhatIsPrintedReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := Sorted(rapid.SliceOfN(rapid.IntRange(0, 40), 1, 30).Draw(t, "ranks"))
		set, err := Parse(Format(ranks))
		for rank := range 42 {
			if err != nil || set.Contains(rank) != slices.Contains(ranks, rank) {
				t.Fatalf("%s read as %v (%v)", Format(ranks), set, err)
			}
		}
	})
}

func TestSetsAreReadAsTyped(t *testing.T) {
	if set, err := Parse(" 0, 3 - 5 "); err != nil || !slices.Equal(set, Set{{0, 0}, {3, 5}}) || Format([]int{0, 3, 4, 5}) != "[0,3-5]" {
		t.Errorf("got %v (%v)", set, err)
	}
	for _, text := range []string{"", "a", "-1", "5-3", "1,,2", "1-2-3", "99999999999"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzRanks(f *testing.F) {
	f.Add("[0, 3-5]", 4)
	f.Fuzz(func(t *testing.T, text string, rank int) {
		if set, err := Parse(text); err == nil && (set.Contains(-1) || len(set) == 0) {
			t.Errorf("%q gave %v", text, set)
		} else {
			set.Contains(rank)
		}
	})
}
