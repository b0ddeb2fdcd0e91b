package view

import (
	"fmt"
	"path"

	"github.com/rankscope/rankscope/pkg/diagnose"
)

// addChildren gives rows to the children of the listed processes. Their members are those processes, so that the
// children of like ranks fold as the ranks do.
func (g *threadGrouper) addChildren() {
	for i := range g.report.Children {
		child := &g.report.Children[i]
		if !g.options.Lists(child.Owner) {
			continue
		}
		for j := range child.Threads {
			thread := &child.Threads[j]
			situation := g.situationOf(thread, child.Owner.Rank)
			situation.child = programOf(child)
			group := g.addMember(&diagnose.Process{Process: child.Owner}, situation)
			group.threads = append(group.threads, thread)
			group.children = append(group.children, child)
		}
	}
}

func programOf(child *diagnose.Child) string {
	if child.Command == "" {
		return "process"
	}
	return path.Base(child.Command)
}

// ChildName gives "child sleep of [1]".
func ChildName(child *diagnose.Child) string {
	return childName(programOf(child), Members{child.Owner})
}

func childName(program string, owners Members) string {
	return "child " + program + " of " + owners.String()
}

// whoOfChildren is Who for a group of children's threads.
func (g *ThreadGroup) whoOfChildren() string {
	name := childName(g.child, g.Members)
	switch {
	case len(g.threads) > len(g.Members):
		return fmt.Sprintf("%s (%d threads)", name, len(g.threads))
	case len(g.threads) == 1 && len(g.children[0].Threads) > 1:
		return fmt.Sprintf("%s tid %d", name, g.threads[0].ID)
	default:
		return name
	}
}

// locationOfChild is empty unless a group is of one child.
func (g *ThreadGroup) locationOfChild() string {
	first := g.children[0]
	if first != g.children[len(g.children)-1] {
		return ""
	}
	return fmt.Sprintf("pid %d", first.PID)
}

// connectChildren draws the edges to each child, and from it.
func (b *edgeBuilder) connectChildren(children []diagnose.Child) {
	for i := range children {
		child := &children[i]
		b.connect(&child.Process)
		to, shown := b.nodeOfThread[child.Focus()]
		if !shown {
			continue
		}
		for _, waiter := range child.AwaitedBy {
			if from, shown := b.nodeOfThread[waiter]; shown {
				b.edges.add(WaitEdge{From: from, To: to})
			}
		}
	}
}
