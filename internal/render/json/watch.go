package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
)

type watchDocument struct {
	jobKeys
	Sampled       bool              `json:"sampled"`
	Samples       int               `json:"samples"`
	Interval      float64           `json:"interval"`
	SinceProgress float64           `json:"seconds_since_progress"`
	Ended         bool              `json:"ended"`
	Verdict       *diagnose.Verdict `json:"verdict"`
	File          *string           `json:"file"`
	traceStatsKeys
	Profile profileKeys `json:"profile"`
}

// WatchSummary prints what a whole watch has seen. file is where the timeline was saved, if it was.
func WatchSummary(w io.Writer, status *watch.Status, stats *view.TraceStats, file string) error {
	document := watchDocument{
		jobKeys:        newJobKeys(status.Latest),
		Sampled:        true,
		Samples:        status.Samples,
		Interval:       status.Interval.Seconds(),
		SinceProgress:  status.SinceProgress.Seconds(),
		Ended:          status.Ended,
		File:           orNull(file),
		traceStatsKeys: newTraceStatsKeys(stats.Summary()),
		Profile:        newProfileKeys(status.Profile(), view.Options{}),
	}
	if status.Verdict != nil && !status.Ended {
		document.Verdict = &status.Verdict.Verdict
	}
	return Write(w, document)
}
