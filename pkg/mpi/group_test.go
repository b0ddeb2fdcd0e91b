package mpi

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func drawGroup(t *rapid.T) (Group, []Value) {
	members := rapid.SliceOf(rapid.SampledFrom([]Value{0, 1, 2, 3, 4, 6, Unknown})).Draw(t, "members")
	var group Group
	for _, member := range members {
		group.Append(member)
	}
	return group, members
}

func TestAGroupContainsOnlyItsMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group, members := drawGroup(t)
		for world := range Value(8) {
			if group.Contains(world) != slices.Contains(members, world) {
				t.Fatalf("Contains(%d) is wrong for %+v", world, group)
			}
		}
	})
}

func TestAGroupGivesBackItsMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group, members := drawGroup(t)
		for local, world := range group.Members() {
			if world != members[local] || group.WorldRank(Value(local)) != world {
				t.Fatalf("member %d is wrong in %+v", local, group)
			}
		}
		if group.Size() != len(members) {
			t.Fatalf("the size of %+v is %d", group, group.Size())
		}
		if group.WorldRank(Value(len(members))) != Unknown || group.WorldRank(Any) != Any {
			t.Fatalf("%+v translates a rank that it lacks", group)
		}
	})
}

func TestARegularGroupIsOneRun(t *testing.T) {
	var group Group
	for world := Value(30000); world >= 0; world -= 3 {
		group.Append(world)
	}
	if len(group.Runs) != 1 {
		t.Errorf("it has %d runs", len(group.Runs))
	}
}
