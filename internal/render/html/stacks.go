package html

import "github.com/rankscope/rankscope/internal/render/view"

// stackBranch is a part of the merged tree that can be folded away.
type stackBranch struct {
	stackLine
	// Chain are the frames that follow without parting, and Children what parts after them.
	Chain    []stackLine
	Children []stackBranch
}

type stackLine struct {
	view.Frame
	// Who is empty within a chain, unless some threads have dropped out.
	Who    string
	Locals []string
}

func stackBranches(tree view.StackTree) []stackBranch {
	cutter := stackCutter{linesLeft: 10 * maxRows}
	return cutter.branches(tree.Roots)
}

// stackCutter converts the tree until it has used up its lines.
type stackCutter struct {
	linesLeft int
}

func (c *stackCutter) branches(nodes []*view.StackNode) []stackBranch {
	var branches []stackBranch
	for _, node := range nodes {
		if c.linesLeft <= 0 {
			more := view.Frame{Function: "…", Place: "more stacks: see each rank's details"}
			return append(branches, stackBranch{stackLine: stackLine{Frame: more}})
		}
		branches = append(branches, c.branch(node))
	}
	return branches
}

func (c *stackCutter) branch(node *view.StackNode) stackBranch {
	branch := stackBranch{stackLine: stackLine{Frame: node.Frame, Who: node.Who(), Locals: node.Locals()}}
	c.linesLeft -= 1 + len(branch.Locals)
	for len(node.Children()) == 1 && c.linesLeft > 0 {
		callee := node.Children()[0]
		line := stackLine{Frame: callee.Frame, Locals: callee.Locals()}
		if callee.Threads != node.Threads {
			line.Who = callee.Who()
		}
		branch.Chain = append(branch.Chain, line)
		c.linesLeft -= 1 + len(line.Locals)
		node = callee
	}
	branch.Children = c.branches(node.Children())
	return branch
}
