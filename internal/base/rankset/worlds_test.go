package rankset

import "testing"

func TestUnitedRanksAreNamedWithTheirWorlds(t *testing.T) {
	got := Named("rank", []int{Unite(0, 0), Unite(0, 1), Unite(1, 3), Unite(2, 0)})
	if want := "ranks [0-1] of world 0, rank 3 of world 1 and rank 0 of world 2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnIndexHasOnlyTheRanksOfItsWorlds(t *testing.T) {
	index := NewIndex(2, 0, 3)
	for want, rank := range []int{Unite(0, 0), Unite(0, 1), Unite(2, 0), Unite(2, 1), Unite(2, 2)} {
		if position, found := index.Position(rank); !found || position != want || index.Rank(want) != rank {
			t.Errorf("%s is at %d, want %d", Number(rank), position, want)
		}
	}
	for _, rank := range []int{-1, 1, Unite(0, 2), Unite(1, 0), Unite(3, 0)} {
		if _, found := index.Position(rank); found {
			t.Errorf("it has %s", Number(rank))
		}
	}
}
