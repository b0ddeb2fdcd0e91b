package text

import (
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Why prints a verdict: the first finding, who waits for whom, and what to do.
func Why(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o view.Options) error {
	s = s.United()
	report = report.United()
	p := newPage(w, o)
	if hasEndedWhileWatched(s) {
		p.endedJob(report)
		return p.flush()
	}
	p.verdictLine(report.Verdict, view.Headline(s)+" "+report.Evidence)
	p.worlds(s)
	if len(report.Findings) > 0 {
		p.paragraph(view.Strong, report.Findings[0].Summary)
	}
	header := []string{"  RANKS", "IN", "AT", "WAITS FOR", ""}
	p.cutTable(header, view.ThreadRows(view.FoldThreads(s, report, o)), useAllOrRanks)
	p.standstills(s)
	p.culpritFrames(s, report)
	p.childFrames(s, report)
	p.adviceAndOtherFindings(report.Findings)
	// An unknown verdict has already said what is missing.
	if report.Verdict != diagnose.Unknown {
		p.missingRanks(s)
	}
	return p.flush()
}

func (p *page) verdictLine(verdict diagnose.Verdict, text string) {
	word := p.styled(verdictStyle(verdict), strings.ToUpper(string(verdict)))
	p.styledLine(word + "  " + p.styled(view.Plain, text))
}

func verdictStyle(verdict diagnose.Verdict) view.Style {
	switch verdict {
	case diagnose.Deadlock:
		return view.Alarm
	case diagnose.Stalled:
		return view.Warning
	case diagnose.Running:
		return view.Good
	default:
		return view.Strong
	}
}

func (p *page) adviceAndOtherFindings(findings []diagnose.Finding) {
	if len(findings) == 0 {
		return
	}
	first := findings[0]
	p.paragraph(view.Plain, first.Advice)
	for _, finding := range findings[1:] {
		repeatsFirst := finding.Kind == diagnose.Cycle && describesCycle(first.Kind)
		if !repeatsFirst {
			p.paragraph(view.Plain, "Also: "+finding.Summary)
		}
	}
}

// describesCycle reports whether a finding's summary already tells the whole cycle.
func describesCycle(kind diagnose.Kind) bool {
	switch kind {
	case diagnose.LockCycle, diagnose.SelfLock, diagnose.WorkersLost, diagnose.FreedRequest, diagnose.BarrierAbsent,
		diagnose.IterationUnposted:
		return true
	default:
		return false
	}
}

// culpritFrames shows where the first culprit is that has crashed or is outside every known wait.
func (p *page) culpritFrames(s *snapshot.Snapshot, report *diagnose.Report) {
	for i := range report.Processes {
		process := &report.Processes[i]
		for j := range process.Threads {
			thread := &process.Threads[j]
			if thread.Culprit && (thread.In == "" || hasCrashed(process, thread)) {
				p.topFrames(s, process, thread)
				return
			}
		}
	}
}

func hasCrashed(process *diagnose.Process, thread *diagnose.Thread) bool {
	crash := process.AnyCrash()
	return crash != nil && crash.Thread == thread.ID
}

func (p *page) topFrames(s *snapshot.Snapshot, process *diagnose.Process, thread *diagnose.Thread) {
	frames := s.Stacks[thread.Stack].Frames
	if hasCrashed(process, thread) {
		frames = s.CrashFrames(process.Process)
	}
	p.frames(view.ThreadName(process, thread), frames)
}

func (p *page) frames(whose string, frames []snapshot.Frame) {
	p.paragraph(view.Faint, "Top frames of "+whose+":")
	for _, frame := range chooseTopFrames(frames) {
		shown := view.NewFrame(frame)
		p.line(view.Plain, "  "+view.JoinCells(shown.Function, shown.Place))
	}
}

func chooseTopFrames(frames []snapshot.Frame) []snapshot.Frame {
	const maxFrames = 6
	frames = slices.DeleteFunc(slices.Clone(frames), func(frame snapshot.Frame) bool {
		return frame.InOpenMP && frame.Function == ""
	})
	// The user's own frames matter most, however deep a library has gone.
	application := slices.IndexFunc(frames, snapshot.Frame.IsUsers)
	if application > maxFrames/2 {
		gap := snapshot.Frame{Site: snapshot.Site{Function: "..."}}
		frames = slices.Replace(frames, 1, application-1, gap)
	}
	return frames[:min(len(frames), maxFrames)]
}
