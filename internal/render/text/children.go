package text

import (
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// childFrames shows where a child is, if the chains end at just one thread of one.
func (p *page) childFrames(s *snapshot.Snapshot, report *diagnose.Report) {
	var name string
	var ends []*diagnose.Thread
	for i := range report.Children {
		child := &report.Children[i]
		for j := range child.Threads {
			if thread := &child.Threads[j]; thread.Culprit && thread.State == diagnose.Free {
				name = view.ChildName(child)
				ends = append(ends, thread)
			}
		}
	}
	if len(ends) == 1 {
		p.frames(name, s.Stacks[ends[0].Stack].Frames)
	}
}
