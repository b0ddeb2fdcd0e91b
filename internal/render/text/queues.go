package text

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Queues prints the message queues, with like ranks folded.
func Queues(w io.Writer, s *snapshot.Snapshot, o view.Options) error {
	s = s.United()
	p := newPage(w, o)
	p.jobHeading(s)
	summary := view.SummarizeQueues(s, o, nil)
	header := view.QueueHeader()
	if o.All {
		header = append(header, "BUFFER")
	}
	if len(summary.Rows) > 0 {
		p.cutTable(header, summary.Rows, useAllOrRanks)
	}
	for _, note := range summary.Notes {
		p.paragraph(view.Plain, note)
	}
	for _, problem := range summary.Problems {
		p.paragraph(view.Warning, problem)
	}
	if o.All {
		p.blankLine()
		p.table([]string{"COMMUNICATOR", "ID", "MEMBERS"}, view.CommunicatorRows(s, o))
	}
	p.missingRanks(s)
	return p.flush()
}
