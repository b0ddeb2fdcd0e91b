package cli

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/base/buildversion"
	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/internal/render/html"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/view"
)

type reportFlags struct {
	*selection
	output    string
	tracePath string
	noSource  bool
}

func (a *app) reportCommand() *cobra.Command {
	f := &reportFlags{selection: newSelection(passesForVerdict)}
	command := &cobra.Command{
		Use:   "report -o FILE.html",
		Short: "Write everything as one page that works offline",
		Long: `Write the verdict, the wait-for graph, a map of the ranks, stacks, queues, OpenMP and the
fabric as one page for a ticket. It quotes a few lines of each source file that is there.
A trace, among the targets or with --trace, adds its timeline.`,
		Example: `  rankscope report -o job.html
  rankscope report hang.snapshot job.paje -o job.html`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.report(ctx, f, args) }),
	}
	a.addTargets(command, f.selection)
	flags := command.Flags()
	a.addWatchFlag(flags, f.selection)
	f.addLocalsFlag(flags, "show")
	addOutputFlag(flags, &f.output, outputHelp)
	flags.StringVar(&f.tracePath, "trace", "", "draw the timeline in this `file` too")
	flags.BoolVar(&f.noSource, "no-source", false, "quote no source lines")
	return command
}

func (a *app) report(ctx context.Context, f *reportFlags, args []string) error {
	if err := checkReportOutput(f.output, append([]string{f.tracePath}, args...)); err != nil {
		return err
	}
	tracePath, targets := splitOffTrace(f.tracePath, args)
	report := html.Report{Version: buildversion.String(), Options: view.Options{Ranks: f.ranks.set, Locals: f.locals}}
	if !f.noSource {
		report.Source = sourceFiles{}.lines
	}

	// No argument at all means the user's only job, but a trace by itself does not.
	onlyTrace := len(args) > 0 && len(targets) == 0 && !f.nodes.Named()
	if onlyTrace && f.watchFor > 0 {
		return usageErrorf("--for watches a running job, but only a trace is named")
	}
	if !onlyTrace {
		s, err := a.readJob(ctx, f.selection, targets)
		if err != nil {
			return err
		}
		a.warnOfProblems(s)
		report.Snapshot = s
	}
	if tracePath != "" {
		input := a.newTraceInput(tracePath)
		report.Timeline = html.NewTimeline(input.report)
		if err := input.copyTo(ctx, report.Timeline); err != nil {
			return err
		}
	}
	return a.saveReport(report, f.output)
}

func checkReportOutput(output string, inputs []string) error {
	if err := checkOutput(output); err != nil {
		return err
	}
	isInput := slices.ContainsFunc(inputs, func(input string) bool { return sameFile(output, input) })
	if isInput || job.KindOf(output) == job.SnapshotFile {
		return usageErrorf("%s would be lost. Name another file with -o", output)
	}
	return nil
}

// splitOffTrace takes the first trace out of the arguments, unless --trace has named one.
func splitOffTrace(named string, args []string) (tracePath string, targets []string) {
	if named != "" {
		return named, args
	}
	i := slices.IndexFunc(args, isTrace)
	if i < 0 {
		return "", args
	}
	return args[i], slices.Concat(args[:i], args[i+1:])
}

func isTrace(path string) bool {
	if _, err := job.Classify(path); !errors.Is(err, job.ErrOtherFile) {
		return false
	}
	in, err := tracefile.Open(path, nil, ignoreProblem)
	if err != nil {
		return false
	}
	return in.Close() == nil
}

type reportDocument struct {
	Schema int    `json:"schema"`
	File   string `json:"file"`
}

func (a *app) saveReport(report html.Report, path string) error {
	write := func(w io.Writer) error { return html.Write(w, report) }
	if path == stdoutPath {
		return write(a.stdout)
	}
	if err := atomicfile.Write(path, write); err != nil {
		return err
	}
	if a.wantsJSON() {
		return json.Write(a.stdout, reportDocument{Schema: json.Schema, File: path})
	}
	return a.printLine("Saved " + path + ". Open it in a browser.")
}
