package loops

import (
	"maps"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/pkg/target"
)

// nested has the loop 1 to 4, and inside it 2 and 3. Then 5 repeats itself.
var nested = Graph{0: {1}, 1: {2}, 2: {3}, 3: {2, 4}, 4: {1, 5}, 5: {5, 6}, 6: nil}

func expectMembers(t *testing.T, got Set, want ...target.Address) {
	t.Helper()
	if members := slices.Sorted(maps.Keys(got)); !slices.Equal(members, want) {
		t.Errorf("got %v, want %v", members, want)
	}
}

func TestEachInstructionHasItsInnermostLoop(t *testing.T) {
	nest := nested.Nest(0)
	expectMembers(t, nest[3].Members, 2, 3)
	expectMembers(t, nest[3].Outer.Members, 1, 2, 3, 4)
	expectMembers(t, nest[4].Members, 1, 2, 3, 4)
	expectMembers(t, nest[5].Members, 5)
	if nest[0] != nil || nest[6] != nil || nest[4].Outer != nil {
		t.Error("there is a loop too many")
	}
}

func TestALoopThatNothingEntersIsStillFound(t *testing.T) {
	expectMembers(t, Graph{0: nil, 1: {2}, 2: {1}}.Nest(0)[1].Members, 1, 2)
}

func TestPathsStayWithinTheirSet(t *testing.T) {
	withoutFour := Set{0: true, 1: true, 2: true, 3: true, 5: true}
	expectMembers(t, nested.CycleThrough(2, withoutFour), 2, 3)
	expectMembers(t, nested.CycleThrough(1, withoutFour))
	expectMembers(t, nested.Reachable(1, withoutFour), 1, 2, 3)
}
