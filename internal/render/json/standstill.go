package json

import (
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type watchKeys struct {
	Seconds              float64          `json:"seconds"`
	Looks                int              `json:"looks"`
	Interrupted          bool             `json:"interrupted"`
	Ended                bool             `json:"ended"`
	StillSeconds         float64          `json:"still_seconds"`
	SecondsSinceProgress float64          `json:"seconds_since_progress"`
	StillRanks           []int            `json:"still_ranks"`
	Processes            []watchedProcess `json:"processes"`
}

type watchedProcess struct {
	rankKeys
	PID     int              `json:"pid"`
	Host    *string          `json:"host"`
	Conduct snapshot.Conduct `json:"conduct"`
	// StillSeconds is nil for a process that is not judged.
	StillSeconds        *float64 `json:"still_seconds"`
	SecondsSinceMessage float64  `json:"seconds_since_message"`
	ComputingShare      float64  `json:"computing_share"`
	InMPIShare          float64  `json:"in_mpi_share"`
}

// newWatchKeys gives nil for a job that was not watched.
func newWatchKeys(watch *snapshot.Watch, o view.Options) *watchKeys {
	if watch == nil {
		return nil
	}
	return &watchKeys{
		Seconds:              roundedSeconds(watch.Duration),
		Looks:                watch.Looks,
		Interrupted:          watch.End == snapshot.WatchInterrupted,
		Ended:                watch.End == snapshot.JobEnded,
		StillSeconds:         roundedSeconds(watch.Work.Current),
		SecondsSinceProgress: roundedSeconds(watch.Progress.Current),
		StillRanks:           orEmpty(rankset.OfWorld(0, diagnose.StillRanks(watch))),
		Processes:            convertAll(o.ListedWatched(watch), newWatchedProcess),
	}
}

func newWatchedProcess(p *snapshot.Watched) watchedProcess {
	share := func(count int) float64 { return float64(1000*count/max(p.Looks, 1)) / 1000 }
	object := watchedProcess{
		rankKeys:            newRankKeys(p.Rank),
		PID:                 p.PID,
		Host:                orNull(p.Host),
		Conduct:             p.Conduct,
		SecondsSinceMessage: roundedSeconds(p.Quiet),
		ComputingShare:      share(p.Computing),
		InMPIShare:          share(p.Waiting),
	}
	if p.Conduct != snapshot.NotJudged {
		object.StillSeconds = new(roundedSeconds(p.Still))
	}
	return object
}

func roundedSeconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
