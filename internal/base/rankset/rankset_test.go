package rankset

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestWhatIsPrintedReadsBack(t *testing.T) {
	const lastRank = 40
	rapid.Check(t, func(t *rapid.T) {
		ranks := Sorted(rapid.SliceOfN(rapid.IntRange(0, lastRank), 1, 30).Draw(t, "ranks"))
		text := Format(ranks)
		set, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		for rank := range lastRank + 2 {
			if set.Contains(rank) != slices.Contains(ranks, rank) {
				t.Fatalf("%s was read as %v", text, set)
			}
		}
	})
}

func TestSetsAreReadAsTyped(t *testing.T) {
	got, err := Parse(" 0, 3 - 5 ")
	if err != nil {
		t.Fatal(err)
	}
	want := Set{{First: 0, Last: 0}, {First: 3, Last: 5}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOtherTextIsRefused(t *testing.T) {
	for _, text := range []string{"", "a", "-1", "5-3", "1,,2", "1-2-3", "99999999999"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestRanksArePrintedAsRanges(t *testing.T) {
	scattered := []int{0, 2, 4, 6, 8, 10, 12, 13}
	tests := []struct{ got, want string }{
		{got: Format([]int{0, 3, 4, 5}), want: "[0,3-5]"},
		{got: Format(scattered), want: "[0,2,4,6,8,10,12-13]"},
		{got: Brief(scattered), want: "[0,2,4,6,8,10,... 8 in all]"},
		{got: Named("rank", []int{1}), want: "rank 1"},
		{got: Named("thread", []int{1, 2}), want: "threads [1-2]"},
	}
	for _, test := range tests {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func FuzzRanks(f *testing.F) {
	f.Add("[0, 3-5]")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Parse(text)
		if err != nil {
			return
		}
		if len(set) == 0 || set.Contains(-1) {
			t.Errorf("%q gave %v", text, set)
		}
	})
}
