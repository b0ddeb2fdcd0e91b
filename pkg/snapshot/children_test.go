package snapshot

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/mpi"
)

func jobWithChild() *Snapshot {
	s := validJob()
	child := Child{Process: Process{Rank: mpi.Unknown, PID: 2000, Threads: []Thread{{ID: 2000}}}, Parent: 1000}
	s.Passes[0].Children = []Child{child}
	return s
}

func TestMergingKeepsEachChildWithItsStack(t *testing.T) {
	second := jobWithChild()
	second.Latest()[0].Rank = 1
	second.Stacks[0].Incomplete = "second"
	merged := must(readBytes(encoded(must(Merge(jobWithChild(), second)))))

	children := merged.Passes[0].Children
	if len(children) != 2 || len(merged.Latest()) != 2 {
		t.Fatalf("there are %d children and %d processes", len(children), len(merged.Latest()))
	}
	if got := merged.Stacks[children[1].Threads[0].Stack].Incomplete; got != "second" {
		t.Errorf("the child of rank 1 has the stack %q", got)
	}
	if err := second.validate(); err != nil {
		t.Errorf("merging has changed a part: %v", err)
	}
}

func TestAnImpossibleChildIsRefusedWithItsCause(t *testing.T) {
	for want, spoil := range map[string]func(*Child){
		"child with pid 2000, the stack of thread": func(c *Child) { c.Threads[0].Stack = 9 },
		"only a rank has":                          func(c *Child) { c.Rank = 0 },
		"there is MPI":                             func(c *Child) { c.Threads[0].Call = &mpi.Call{} },
	} {
		s := jobWithChild()
		spoil(&s.Passes[0].Children[0])
		_, err := readBytes(encoded(s))
		wantError(t, err, want)
	}
}
