package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type whyDocument struct {
	jobKeys
	Verdict        diagnose.Verdict `json:"verdict"`
	Confirmed      bool             `json:"confirmed"`
	Evidence       string           `json:"evidence"`
	Culprits       []int            `json:"culprits"`
	CulpritPlaces  []rankKeys       `json:"culprit_places,omitzero"`
	CulpritThreads []culpritThread  `json:"culprit_threads"`
	Findings       []finding        `json:"findings"`
	Children       []whyChild       `json:"children"`
	Processes      []whyProcess     `json:"processes"`
	Watch          *watchKeys       `json:"watch,omitempty"`
}

type culpritThread struct {
	rankKeys
	OSThread  int       `json:"os_tid"`
	ThreadNum mpi.Value `json:"thread_num"`
}

type finding struct {
	Kind    diagnose.Kind `json:"kind"`
	Summary string        `json:"summary"`
	Advice  string        `json:"advice"`
}

type callKeys struct {
	Call *string   `json:"call"`
	Site *siteKeys `json:"site"`
	libraryKeys
	TorchCall string `json:"torch_call,omitempty"`
}

type whyProcess struct {
	processKeys
	callKeys
	Threads []whyThread `json:"threads"`
}

type whyThread struct {
	OSThread  int       `json:"os_tid"`
	ThreadNum mpi.Value `json:"thread_num"`
	callKeys
	In              *string        `json:"in"`
	State           diagnose.State `json:"state"`
	Doing           *string        `json:"doing"`
	WaitsFor        []mpi.Value    `json:"waits_for"`
	WaitsForPlaces  []rankKeys     `json:"waits_for_places,omitzero"`
	WaitsForThreads []int          `json:"waits_for_threads"`
	Inferred        bool           `json:"inferred,omitempty"`
	SystemCall      *systemCall    `json:"system_call"`
}

// Why prints a verdict. The options limit its list of processes, but not its culprits.
func Why(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o view.Options) error {
	s = s.United()
	report = report.United()
	document := whyDocument{
		jobKeys:        newJobKeys(s),
		Verdict:        report.Verdict,
		Confirmed:      report.Confirmed,
		Evidence:       report.Evidence,
		Culprits:       orEmpty(rankset.OfWorld(0, report.Culprits)),
		CulpritThreads: culpritThreads(report),
		Findings:       convertAll(report.Findings, newFinding),
		Processes:      make([]whyProcess, 0, len(report.Processes)),
		Children:       whyChildren(report, o),
		Watch:          newWatchKeys(s.Watch, o),
	}
	if document.Worlds != nil {
		document.CulpritPlaces = placesOf(report.Culprits)
	}
	for i := range report.Processes {
		process := &report.Processes[i]
		if o.Lists(process.Process) {
			document.Processes = append(document.Processes, newWhyProcess(process))
		}
	}
	return Write(w, document)
}

func culpritThreads(report *diagnose.Report) []culpritThread {
	culprits := []culpritThread{}
	for _, process := range report.Processes {
		for i := range process.Threads {
			if thread := &process.Threads[i]; thread.Culprit {
				rank := newRankKeys(process.Rank)
				culprit := culpritThread{rankKeys: rank, OSThread: thread.ID, ThreadNum: thread.Number}
				culprits = append(culprits, culprit)
			}
		}
	}
	return culprits
}

func newFinding(f *diagnose.Finding) finding {
	return finding{Kind: f.Kind, Summary: f.Summary, Advice: f.Advice}
}

func newWhyProcess(process *diagnose.Process) whyProcess {
	object := whyProcess{
		processKeys: newProcessKeys(process.Process),
		Threads:     convertAll(process.Threads, viewpoint(process.Rank).whyThread),
	}
	if focus := process.Focus(); focus != nil {
		object.callKeys = newCallKeys(focus)
	}
	return object
}

func (v viewpoint) whyThread(thread *diagnose.Thread) whyThread {
	return whyThread{
		OSThread:        thread.ID,
		ThreadNum:       thread.Number,
		callKeys:        newCallKeys(thread),
		In:              orNull(thread.In),
		State:           thread.State,
		Doing:           orNull(thread.Doing),
		WaitsFor:        v.ranks(thread.WaitsFor),
		WaitsForPlaces:  v.places(thread.WaitsFor),
		WaitsForThreads: orEmpty(thread.WaitsForThreads),
		Inferred:        thread.Inferred,
		SystemCall:      newSystemCall(thread),
	}
}

func newCallKeys(thread *diagnose.Thread) callKeys {
	keys := callKeys{Site: orNull(newSiteKeys(thread.Site))}
	if thread.LibraryCall != nil {
		keys.libraryKeys = newLibraryKeys(*thread.LibraryCall)
	}
	if thread.Call != nil {
		keys.Call = orNull(thread.Call.Name)
	}
	if thread.Distributed != nil {
		keys.TorchCall = thread.Distributed.Name
	}
	return keys
}
