package diagnose

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func drawGraph(t *rapid.T) (*graph, []*node) {
	g := &graph{}
	size := rapid.IntRange(1, 12).Draw(t, "size")
	for range size {
		g.add(node{
			anyOf:    rapid.Bool().Draw(t, "any of"),
			runnable: rapid.IntRange(0, 7).Draw(t, "runnable") == 7,
		})
	}
	nodes := slices.Collect(g.nodes)
	for _, n := range nodes {
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, size-1), 0, 3).Draw(t, "needs") {
			n.needs = append(n.needs, nodes[i])
		}
	}
	return g, nodes
}

// releasableByIteration applies the definition until nothing can change any more.
func releasableByIteration(nodes []*node) map[*node]bool {
	releasable := map[*node]bool{}
	isReleasable := func(n *node) bool { return releasable[n] }
	isStuck := func(n *node) bool { return !releasable[n] }
	for range nodes {
		for _, n := range nodes {
			if n.anyOf {
				releasable[n] = n.runnable || slices.ContainsFunc(n.needs, isReleasable)
			} else {
				releasable[n] = n.runnable || !slices.ContainsFunc(n.needs, isStuck)
			}
		}
	}
	return releasable
}

func TestReductionAgreesWithPlainIteration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, nodes := drawGraph(t)
		want := releasableByIteration(nodes)
		g.reduce()
		for i, n := range nodes {
			if n.releasable != want[n] {
				t.Fatalf("node %d is releasable: %v, want %v", i, n.releasable, want[n])
			}
		}
	})
}

func TestStuckNodesLeadToKnotsThatWaitForNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, nodes := drawGraph(t)
		g.reduce()
		stuck := slices.DeleteFunc(nodes, func(n *node) bool { return n.releasable })
		knots := findKnots(stuck)
		if (len(knots) == 0) != (len(stuck) == 0) {
			t.Fatalf("%d stuck nodes gave %d knots", len(stuck), len(knots))
		}
		for _, k := range knots {
			checkKnot(t, k)
		}
	})
}

func checkKnot(t *rapid.T, k knot) {
	for _, n := range k.nodes {
		if n.releasable {
			t.Fatal("a knot has a releasable node")
		}
		for _, need := range n.needs {
			if !need.releasable && !slices.Contains(k.nodes, need) {
				t.Fatal("a knot waits outside itself")
			}
		}
	}
}

func TestAVeryLongRingIsOneKnot(t *testing.T) {
	size := 100_000
	if testjob.Exhaustive() {
		size = 1_000_000
	}
	var g graph
	for range size {
		g.add(node{})
	}
	nodes := slices.Collect(g.nodes)
	for i, n := range nodes {
		n.needs = []*node{nodes[(i+1)%size]}
	}
	g.reduce()
	if knots := findKnots(nodes); len(knots) != 1 || len(knots[0].nodes) != size {
		t.Errorf("it gave %d knots", len(knots))
	}
}
