package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/base/textfile"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/trace"
)

func (a *app) reportCommand() *cobra.Command {
	sel := &selection{overTime: true}
	var output, tracePath string
	var noSource bool
	command := &cobra.Command{
		Use: "report -o FILE.html", Short: "Write everything as one page that works offline",
		Long: `Write the verdict, the wait-for graph, a map of the ranks, stacks, queues, OpenMP and the
fabric as one page for a ticket. It quotes a few lines of each source file that is there.
A trace, among the targets or with --trace, adds its timeline.`,
		Example: "  rankscope report -o job.html\n  rankscope report hang.snapshot job.paje -o job.html",
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			if err := checkOutput(output); err != nil {
				return err
			} else if kind, _ := classify(output); kind == snapshotFile || sameFile(output, tracePath) || slices.ContainsFunc(args, func(arg string) bool { return sameFile(output, arg) }) {
				return usageError{fmt.Errorf("%s would be lost. Name another file with -o", output)}
			}
			report, named := render.Report{Version: version(), Options: render.Options{Ranks: sel.ranks.Set}}, len(args)
			if i := slices.IndexFunc(args, isTrace); i >= 0 && tracePath == "" {
				tracePath = args[i]
				args = slices.Delete(args, i, i+1)
			}
			if len(args) > 0 || named == 0 || sel.wanted() {
				if report.Snapshot, err = a.read(ctx, sel, args); err != nil {
					return err
				}
			}
			if tracePath != "" {
				problems := &traceProblems{app: a, path: tracePath, counts: map[trace.Severity]int{}}
				report.Timeline = render.NewTimeline(problems.report)
				if err := problems.copyTrace(ctx, report.Timeline, false); err != nil {
					return err
				}
			}
			if !noSource {
				report.Source = sourceReader()
			}
			return a.saveReport(report, output)
		}),
	}
	a.takeTargets(command, sel)
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "", "`file` to write, or - for standard output")
	flags.StringVar(&tracePath, "trace", "", "draw the timeline in this `file` too")
	flags.BoolVar(&noSource, "no-source", false, "quote no source lines")
	return command
}

func isTrace(path string) bool {
	if _, err := classify(path); !errors.Is(err, errOtherFile) {
		return false
	}
	in, err := tracefile.Open(path, nil, func(trace.Problem) {})
	return err == nil && in.Close() == nil
}

func (a *app) saveReport(report render.Report, path string) error {
	if path == "-" {
		return report.HTML(a.stdout)
	}
	if err := atomicfile.Write(path, report.HTML); err != nil {
		return err
	}
	if a.json() {
		return render.JSON(a.stdout, struct {
			Schema int    `json:"schema"`
			File   string `json:"file"`
		}{render.Schema, path})
	}
	_, err := fmt.Fprintln(a.stdout, render.Printable("Saved "+path+". Open it in a browser."))
	return err
}

// sourceReader reads only files that are named like source code, since a snapshot can name any file.
func sourceReader() func(string) []string {
	endings := strings.Fields(".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .inl .tpp .cu .hip .f .for .ftn .f77 .f90 .f95 .f03 .f08 .inc .py .pyx .rs .go .jl")
	files := map[string][]string{}
	return func(path string) []string {
		if lines, known := files[path]; known || !slices.Contains(endings, strings.ToLower(filepath.Ext(path))) {
			return lines
		}
		files[path] = nil
		if file, err := linuxabi.OpenRegular(path); err == nil {
			files[path], _ = textfile.ReadLines(io.NewSectionReader(file, 0, math.MaxInt64), 16<<20)
			_ = file.Close()
		}
		return files[path]
	}
}
