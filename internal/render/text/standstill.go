package text

import (
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func hasEndedWhileWatched(s *snapshot.Snapshot) bool {
	return s.Watch != nil && s.Watch.End == snapshot.JobEnded
}

// endedJob stands in place of a verdict, because there is nothing left to judge.
func (p *page) endedJob(report *diagnose.Report) {
	p.styledLine(p.styled(view.Strong, "ENDED") + "  " + p.styled(view.Plain, report.Evidence))
}

// standstills shows what a watch has seen of each rank, if there was one.
func (p *page) standstills(s *snapshot.Snapshot) {
	if s.Watch == nil || s.Watch.Looks <= 1 {
		return
	}
	header := []string{"  RANKS", "STOOD STILL", "COMPUTING", "IN MPI", "LAST MESSAGE"}
	p.cutTable(header, view.StandstillRows(s, p.options), useAllOrRanks)
}
