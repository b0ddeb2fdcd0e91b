package text

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Stacks prints the stacks of all threads as one tree.
func Stacks(w io.Writer, s *snapshot.Snapshot, o view.Options) error {
	s = s.United()
	p := newPage(w, o)
	p.jobHeading(s)
	tree := view.MergeStacks(s, o)
	for _, root := range tree.Roots {
		p.blankLine()
		p.stackBranch(root, "", "")
	}
	if !o.All {
		note := "--all adds the frames inside the runtimes"
		if tree.HiddenHelpers > 0 {
			note += ", and their " + view.Count(tree.HiddenHelpers, "helper thread", "helper threads")
		}
		p.paragraph(view.Faint, note+".")
	}
	p.missingRanks(s)
	return p.flush()
}

// stackBranch prints a chain of frames one below the other, and indents only where stacks part.
// Within the chain it names the ranks again only where some threads have dropped out.
func (p *page) stackBranch(node *view.StackNode, firstPrefix, prefix string) {
	p.styledLine(firstPrefix + p.styledFrame(node.Frame) + p.styledWho(node))
	p.locals(node, prefix)
	for len(node.Children()) == 1 {
		callee := node.Children()[0]
		line := prefix + p.styledFrame(callee.Frame)
		if callee.Threads != node.Threads {
			line += p.styledWho(callee)
		}
		p.styledLine(line)
		p.locals(callee, prefix)
		node = callee
	}
	children := node.Children()
	for i, child := range children {
		first, further := view.TreePrefixes(i == len(children)-1)
		p.stackBranch(child, prefix+first, prefix+further)
	}
}

func (p *page) locals(node *view.StackNode, prefix string) {
	for _, line := range node.Locals() {
		p.line(view.Plain, prefix+"    "+line)
	}
}

func (p *page) styledFrame(frame view.Frame) string {
	style := view.Plain
	if frame.Application {
		style = view.Strong
	}
	text := p.styled(style, frame.Function)
	if frame.Place != "" {
		text += "  " + p.styled(view.Faint, frame.Place)
	}
	return text
}

func (p *page) styledWho(node *view.StackNode) string {
	return "  " + p.styled(view.Good, node.Who())
}
