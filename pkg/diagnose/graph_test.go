package diagnose

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSpreadingAgreesWithPlainIteration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var g graph
		size := rapid.IntRange(1, 12).Draw(t, "size")
		for range size {
			g.add(node{any: rapid.Bool().Draw(t, "any"), free: rapid.IntRange(0, 7).Draw(t, "free") == 7})
		}
		nodes := slices.Collect(g.nodes)
		for _, n := range nodes {
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, size-1), 0, 3).Draw(t, "needs") {
				n.needs = append(n.needs, nodes[i])
			}
		}
		want := map[*node]bool{}
		holds, fails := func(n *node) bool { return want[n] }, func(n *node) bool { return !want[n] }
		for range size {
			for _, n := range nodes {
				want[n] = n.free || n.any && slices.ContainsFunc(n.needs, holds) || !n.any && !slices.ContainsFunc(n.needs, fails)
			}
		}
		g.spread()
		if slices.ContainsFunc(nodes, func(n *node) bool { return n.holds != want[n] }) {
			t.Fatal("a node differs")
		}
		stuck := slices.DeleteFunc(slices.Clone(nodes), holds)
		found := knots(stuck)
		if (len(found) == 0) != (len(stuck) == 0) {
			t.Fatalf("%d stuck nodes gave %d knots", len(stuck), len(found))
		}
		for _, knot := range found {
			for _, n := range knot.nodes {
				if want[n] || slices.ContainsFunc(n.needs, func(need *node) bool { return fails(need) && !slices.Contains(knot.nodes, need) }) {
					t.Fatal("a knot waits outside itself")
				}
			}
		}
	})
}

func TestARingOfAMillionIsOneKnot(t *testing.T) {
	var g graph
	const size = 1_000_000
	for range size {
		g.add(node{})
	}
	nodes := slices.Collect(g.nodes)
	for i, n := range nodes {
		n.needs = nodes[(i+1)%size:][:1]
	}
	g.spread()
	if found := knots(nodes); len(found) != 1 || len(found[0].nodes) != size {
		t.Errorf("it gave %d knots", len(found))
	}
}
