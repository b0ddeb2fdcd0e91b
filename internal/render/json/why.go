package json

import (
	"io"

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
	CulpritThreads []culpritThread  `json:"culprit_threads"`
	Findings       []finding        `json:"findings"`
	Children       []whyChild       `json:"children"`
	Processes      []whyProcess     `json:"processes"`
	Watch          *watchKeys       `json:"watch,omitempty"`
}

type culpritThread struct {
	Rank      mpi.Value `json:"rank"`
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
	WaitsForThreads []int          `json:"waits_for_threads"`
	Inferred        bool           `json:"inferred,omitempty"`
	SystemCall      *systemCall    `json:"system_call"`
}

// Why prints a verdict. The options limit its list of processes, but not its culprits.
func Why(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o view.Options) error {
	document := whyDocument{
		jobKeys:        newJobKeys(s),
		Verdict:        report.Verdict,
		Confirmed:      report.Confirmed,
		Evidence:       report.Evidence,
		Culprits:       orEmpty(report.Culprits),
		CulpritThreads: culpritThreads(report),
		Findings:       convertAll(report.Findings, newFinding),
		Processes:      make([]whyProcess, 0, len(report.Processes)),
		Children:       whyChildren(report, o),
		Watch:          newWatchKeys(s.Watch, o),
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
				culprit := culpritThread{Rank: process.Rank, OSThread: thread.ID, ThreadNum: thread.Number}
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
		Threads:     convertAll(process.Threads, newWhyThread),
	}
	if focus := process.Focus(); focus != nil {
		object.callKeys = newCallKeys(focus)
	}
	return object
}

func newWhyThread(thread *diagnose.Thread) whyThread {
	return whyThread{
		OSThread:        thread.ID,
		ThreadNum:       thread.Number,
		callKeys:        newCallKeys(thread),
		In:              orNull(thread.In),
		State:           thread.State,
		Doing:           orNull(thread.Doing),
		WaitsFor:        orEmpty(thread.WaitsFor),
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
