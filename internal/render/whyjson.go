package render

import (
	"io"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type whyJSON struct {
	jobJSON
	Verdict        diagnose.Verdict    `json:"verdict"`
	Confirmed      bool                `json:"confirmed"`
	Evidence       string              `json:"evidence"`
	Culprits       []int               `json:"culprits"`
	CulpritThreads []culpritThreadJSON `json:"culprit_threads"`
	Findings       []findingJSON       `json:"findings"`
	Processes      []whyProcessJSON    `json:"processes"`
}

type culpritThreadJSON struct {
	Rank      mpi.Value `json:"rank"`
	OSThread  int       `json:"os_tid"`
	ThreadNum mpi.Value `json:"thread_num"`
}

type findingJSON struct {
	Kind    diagnose.Kind `json:"kind"`
	Summary string        `json:"summary"`
	Advice  string        `json:"advice"`
}

type callJSON struct {
	Call *string   `json:"call"`
	Site *siteJSON `json:"site"`
}

type whyProcessJSON struct {
	processJSON
	callJSON
	Threads []whyThreadJSON `json:"threads"`
}

type whyThreadJSON struct {
	OSThread  int       `json:"os_tid"`
	ThreadNum mpi.Value `json:"thread_num"`
	callJSON
	In              *string        `json:"in"`
	State           diagnose.State `json:"state"`
	Doing           *string        `json:"doing"`
	WaitsFor        []mpi.Value    `json:"waits_for"`
	WaitsForThreads []int          `json:"waits_for_threads"`
}

func newCallJSON(t *diagnose.Thread) callJSON {
	var call callJSON
	if t != nil && t.Call != nil {
		call.Call = orNull(t.Call.Name)
	}
	if t != nil {
		call.Site = orNull(newSiteJSON(t.Site))
	}
	return call
}

// WhyJSON prints a verdict for a program.
func WhyJSON(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o Options) error {
	document := whyJSON{
		jobJSON: newJobJSON(s), Verdict: report.Verdict, Confirmed: report.Confirmed, Evidence: report.Evidence,
		Culprits: list(report.Culprits), CulpritThreads: []culpritThreadJSON{}, Findings: []findingJSON{}, Processes: []whyProcessJSON{},
	}
	for _, finding := range report.Findings {
		document.Findings = append(document.Findings, findingJSON(finding))
	}
	for i := range report.Processes {
		p := &report.Processes[i]
		entry := whyProcessJSON{newProcessJSON(p.Process), newCallJSON(p.Focus()), []whyThreadJSON{}}
		for j := range p.Threads {
			t := &p.Threads[j]
			entry.Threads = append(entry.Threads, whyThreadJSON{t.ID, t.Number, newCallJSON(t), orNull(t.In), t.State, orNull(t.Doing), list(t.WaitsFor), list(t.WaitsForThreads)})
			if t.Culprit {
				document.CulpritThreads = append(document.CulpritThreads, culpritThreadJSON{p.Rank, t.ID, t.Number})
			}
		}
		if o.lists(p.Process) {
			document.Processes = append(document.Processes, entry)
		}
	}
	return JSON(w, document)
}
