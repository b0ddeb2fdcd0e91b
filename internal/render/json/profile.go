package json

import (
	"io"
	"math"

	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type profileDocument struct {
	jobKeys
	Sampled bool `json:"sampled"`
	profileKeys
	Tree []timeNode `json:"tree"`
}

type profileKeys struct {
	Samples   int               `json:"samples"`
	Seconds   float64           `json:"seconds"`
	End       *string           `json:"end"`
	Findings  []slownessFinding `json:"findings"`
	Processes []profiledProcess `json:"processes"`
}

type slownessFinding struct {
	Kind      string        `json:"kind"`
	Summary   string        `json:"summary"`
	Processes []processKeys `json:"processes"`
	siteKeys
}

type profiledProcess struct {
	processKeys
	Samples      int      `json:"samples"`
	Waiting      float64  `json:"waiting"`
	Lateness     float64  `json:"lateness"`
	Processors   *float64 `json:"processors"`
	MostlyIn     *string  `json:"mostly_in"`
	MajorFaults  uint64   `json:"major_faults"`
	SwappedBytes uint64   `json:"swapped_bytes"`
}

type timeNode struct {
	Function string     `json:"function"`
	Place    *string    `json:"place"`
	Share    float64    `json:"share"`
	OwnShare float64    `json:"own_share"`
	Ranks    string     `json:"ranks"`
	Children []timeNode `json:"children"`
}

// Profile prints the whole tree of a job's samples, and what makes the job slow. The snapshot is united.
func Profile(w io.Writer, s *snapshot.Snapshot, report *profile.Report, o view.Options) error {
	root := view.MergeSamples(report, o)
	root.Prune(math.MaxInt, 0)
	return Write(w, profileDocument{
		jobKeys:     newJobKeys(s),
		Sampled:     true,
		profileKeys: newProfileKeys(report, o),
		Tree:        newTimeNodes(root.Children),
	})
}

func newTimeNodes(nodes []*view.TimeNode) []timeNode {
	objects := []timeNode{}
	for _, node := range nodes {
		objects = append(objects, timeNode{
			Function: node.Function,
			Place:    orNull(node.Place()),
			Share:    roundedShare(node.Share),
			OwnShare: roundedShare(node.OwnShare),
			Ranks:    node.Members.String(),
			Children: newTimeNodes(node.Children),
		})
	}
	return objects
}

// roundedShare drops the error of a long sum.
func roundedShare(share float64) float64 { return math.Round(share*1e9) / 1e9 }

func newProfileKeys(report *profile.Report, o view.Options) profileKeys {
	keys := profileKeys{
		Samples:   report.Looks,
		Seconds:   report.Duration.Seconds(),
		End:       orNull(string(report.End)),
		Findings:  convertAll(view.Findings(report), newSlownessFinding),
		Processes: []profiledProcess{},
	}
	places := report.MostlyIn()
	for i, rank := range report.Ranks {
		if !o.Lists(rank.Process) {
			continue
		}
		process := profiledProcess{
			processKeys:  newProcessKeys(rank.Process),
			Samples:      rank.Looks,
			Waiting:      roundedShare(rank.WaitingShare()),
			Lateness:     roundedShare(rank.Lateness),
			MostlyIn:     orNull(places[i]),
			MajorFaults:  rank.MajorFaults,
			SwappedBytes: rank.SwappedBytes,
		}
		if processors, isKnown := rank.Processors(); isKnown {
			process.Processors = new(roundedShare(processors))
		}
		keys.Processes = append(keys.Processes, process)
	}
	return keys
}

func newSlownessFinding(finding *view.Finding) slownessFinding {
	object := slownessFinding{Kind: finding.Kind, Summary: finding.Summary, siteKeys: newSiteKeys(finding.Site)}
	for _, rank := range finding.Ranks {
		object.Processes = append(object.Processes, newProcessKeys(rank.Process))
	}
	return object
}
