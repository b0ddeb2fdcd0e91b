package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/render/dot"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func (a *app) whyCommand() *cobra.Command {
	var failOn failOnFlag
	command := &cobra.Command{
		Use:   "why",
		Short: "Say why a job hangs, and where to look",
		Long: `Say whether a job is deadlocked, stalled or running, and which ranks are to blame.
The exit status is 3 for a deadlock, and 4 if no verdict is possible. A stall gives 0,
or 5 with --fail-on stalled.`,
		Example: `  rankscope why
  rankscope why 41877
  rankscope why --for 30s --fail-on stalled
  rankscope why cores/
  rankscope why --format dot | dot -Tsvg >hang.svg`,
	}
	sel := newSelection(passesForVerdict)
	a.setUpView(command, &jobView{
		selection: sel,
		allHelp:   "give every distinct wait its own row",
		show:      func(s *snapshot.Snapshot, options view.Options) error { return a.showWhy(s, options, failOn) },
	})
	a.addWatchFlag(command.Flags(), sel)
	command.Flags().Var(&failOn, "fail-on", "exit with status 5 if the `verdict` is this one: stalled")
	return command
}

func (a *app) showWhy(s *snapshot.Snapshot, options view.Options, failOn failOnFlag) error {
	report := diagnose.Explain(s)
	// With nothing to say about a process that has no runtime, the user has probably named the wrong one.
	hasEnded := s.Watch != nil && s.Watch.End == snapshot.JobEnded
	if err := requireMPI(s); err != nil && s.Latest()[0].OpenMP == nil && len(report.Findings) == 0 && !hasEnded {
		a.Warn(err.Error())
	}
	if a.debugger != nil && len(s.MissingRanks()) > 0 {
		adviseOnDebugger(report)
	}
	a.status = statusOf(report.Verdict)
	if failOn.stalled && report.Verdict == diagnose.Stalled {
		a.status = statusStalled
	}
	return a.printVerdict(a.stdout, s, report, options)
}

// adviseOnDebugger replaces the advice on missing ranks, which a debugger lacks for a reason of its own.
func adviseOnDebugger(report *diagnose.Report) {
	for i, finding := range report.Findings {
		if finding.Kind == diagnose.Incomplete {
			report.Findings[i].Advice = "Only the debugger's own processes are read. " +
				"Attach it to the other ranks too, or detach it and run `rankscope why` in a shell."
		}
	}
}

func statusOf(verdict diagnose.Verdict) int {
	switch verdict {
	case diagnose.Deadlock:
		return statusDeadlock
	case diagnose.Unknown:
		return statusNoVerdict
	default:
		return statusDone
	}
}

func (a *app) printVerdict(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, options view.Options) error {
	switch a.format {
	case formatJSON:
		return json.Why(w, s, report, options)
	case formatDot:
		return dot.Why(w, s, report, options)
	default:
		return text.Why(w, s, report, options)
	}
}
