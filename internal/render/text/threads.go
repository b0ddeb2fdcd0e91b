package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Threads prints each process's OpenMP regions, threads and tasks as a tree.
// Like threads are folded together, and so are like processes.
func Threads(w io.Writer, s *snapshot.Snapshot, o view.Options) error {
	s = s.United()
	const maxTrees = 8
	p := newPage(w, o)
	p.jobHeading(s)
	trees := view.FoldTeamTrees(s, o)
	for i, tree := range trees {
		if i == maxTrees && !o.All {
			p.paragraph(view.Faint, fmt.Sprintf("... and %d more that differ. %s", len(trees)-maxTrees, useAllOrRanks))
			break
		}
		p.paragraph(view.Good, tree.Members.String())
		for line := range strings.SplitSeq(tree.Text, "\n") {
			p.line(view.Plain, line)
		}
	}
	p.missingRanks(s)
	return p.flush()
}
