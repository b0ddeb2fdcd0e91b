package image

import "testing"

func TestAProcessThatHasEndedLeavesNothingForTheOthers(t *testing.T) {
	type learned struct{ Offset int }
	var files Files
	ending := rank(0x700000)
	first := open(t, ending, &files)
	clear(ending.Memory)
	clear(ending.Files)
	expect(t, "in the one that has ended", addressOf(first, "MPI_Recv"), 0)
	Share(first, &learned{})

	second := open(t, rank(0x800000), &files)
	expect(t, "in the other", addressOf(second, "MPI_Recv"), 0x801000)
	expect(t, "shared", Shared[learned](second), nil)
}
