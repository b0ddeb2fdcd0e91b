package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

const traceHelp = `

A TRACE is a Paje file, SimGrid's time-independent (TI) index or actions, a DLOG file,
or a snapshot; - is standard input. Whatever stays unpaired is reported. A line that
cannot be used is reported and passed over, and the exit status is then 1.`

// traceProblems warns of the first few problems of each severity, and counts the rest.
type traceProblems struct {
	*app
	path   string
	all    bool
	counts map[trace.Severity]int
	// ofReader is also told of those that the reader finds.
	ofReader trace.Report
}

const problemsShown = 10

func (p *traceProblems) report(problem trace.Problem) {
	if p.counts[problem.Severity]++; p.all || p.counts[problem.Severity] <= problemsShown {
		p.showProgress("")
		p.say(fmt.Sprintf("%s: %s: %v", map[trace.Severity]string{trace.Invalid: "error", trace.Unpaired: "unpaired", trace.Notice: "note"}[problem.Severity], p.path, problem))
	}
}

func (p *traceProblems) finish() {
	for _, severity := range []trace.Severity{trace.Notice, trace.Unpaired, trace.Invalid} {
		if count := p.counts[severity]; count > problemsShown && !p.all {
			p.say(fmt.Sprintf("%s: %d in all. --all lists each", severity, count))
		}
	}
	if p.counts[trace.Invalid] > 0 {
		p.status = statusFailed
	}
}

// progressing shows progress once the work has turned out to be long.
type progressing struct {
	*tracefile.Input
	show   func(string)
	events int
	next   time.Time
}

func (p *progressing) Read(e *trace.Event) error {
	const checkEvery = 1 << 12
	if p.events++; p.events%checkEvery == 0 && time.Now().After(p.next) {
		text := fmt.Sprintf("%d events", p.events)
		if part, known := p.Part(); known {
			text += fmt.Sprintf(" (%.0f%%)", 100*part)
		}
		p.show(text)
		p.next = time.Now().Add(time.Second / 10)
	}
	return p.Reader.Read(e)
}

// copyTrace sends a file's events to a writer. With asActions, a snapshot gives the program that reproduces it.
func (p *traceProblems) copyTrace(ctx context.Context, w trace.Writer, asActions bool) error {
	in, err := tracefile.Open(p.path, p.stdin, func(problem trace.Problem) {
		if p.report(problem); p.ofReader != nil {
			p.ofReader(problem)
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	if in.Snapshot != nil && asActions {
		in.Reader, err = ti.FromSnapshot(in.Snapshot, p.report)
	} else if in.Snapshot != nil {
		in.Reader = timeline.Of(in.Snapshot)
	}
	if err == nil {
		err = trace.Copy(ctx, w, &progressing{Input: in, show: p.showProgress, next: time.Now().Add(time.Second / 4)})
	}
	if p.showProgress(""); err != nil {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	p.finish()
	return nil
}

func (a *app) traceCommand() *cobra.Command {
	command := &cobra.Command{Use: "trace", Short: "Convert, list and sum up traces", Long: "Convert, list and sum up traces." + traceHelp, Args: cobra.NoArgs}
	command.RunE = func(*cobra.Command, []string) error { return errors.New("name one of: convert, dump, stats") }
	p := &traceProblems{app: a, counts: map[trace.Severity]int{}}
	add := func(use, short string, work func(context.Context) error) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Long: short + "." + traceHelp, Args: cobra.ExactArgs(1)}
		sub.RunE = a.action(func(ctx context.Context, args []string) error {
			p.path = args[0]
			return work(ctx)
		})
		sub.Flags().BoolVarP(&p.all, "all", "a", false, "leave out no warning and no row")
		command.AddCommand(sub)
		return sub
	}
	var output, to string
	convert := add("convert TRACE -o FILE", "Write a trace in another format", func(ctx context.Context) error { return p.convert(ctx, output, to) })
	convert.Example = "  rankscope trace convert job.paje -o job.json\n  rankscope trace convert hang.snapshot -o hang.ti"
	convert.Flags().StringVarP(&output, "output", "o", "", "`file` to write: Paje, TI if it ends in .ti, or Chrome's JSON if it ends in .json")
	convert.Flags().StringVar(&to, "to", "", "`format` to write, whatever the name: paje, ti or chrome")
	var extra bool
	add("dump TRACE", "List a trace's intervals, arrows and values, as pj_dump does", func(ctx context.Context) error {
		if a.json() {
			return p.copyTrace(ctx, render.DumpJSON(a.stdout, p.report), false)
		}
		return p.copyTrace(ctx, render.DumpText(a.stdout, extra, p.report), false)
	}).Flags().BoolVarP(&extra, "user-defined", "u", false, "add the values of extra fields to each row")
	add("stats TRACE", "Sum up where a trace's time goes", func(ctx context.Context) error {
		stats := render.NewTraceStats(p.report)
		p.ofReader = stats.Count
		if err := p.copyTrace(ctx, stats, false); err != nil {
			return err
		} else if a.json() {
			return stats.JSON(a.stdout)
		}
		return stats.Text(a.stdout, render.Options{All: p.all, Colour: a.colour()})
	})
	return command
}

func (p *traceProblems) convert(ctx context.Context, output, to string) error {
	if sameFile(p.path, output) {
		return usageError{fmt.Errorf("%s is the input, which would be lost. Name another file with -o", output)}
	}
	out, err := p.createTrace(output, to, true, p.report)
	if err != nil {
		return err
	}
	defer out.Discard()
	format, _ := tracefile.FormatOf(to, output)
	counted := &rankCounter{Writer: out}
	if err := p.copyTrace(ctx, counted, format == tracefile.TI); err != nil || output == "-" {
		return err
	}
	if p.json() {
		return render.JSON(p.stdout, struct {
			Schema int              `json:"schema"`
			File   string           `json:"file"`
			Format tracefile.Format `json:"format"`
			Events int              `json:"events"`
		}{render.Schema, output, format, counted.events})
	}
	text := fmt.Sprintf("Saved %d events as %s.", counted.events, output)
	if format == tracefile.TI {
		text = fmt.Sprintf("Saved %s and %[1]s.actions. Replay with: smpirun -np %d -platform PLATFORM.xml --cfg=smpi/send-is-detached-thresh:0 -replay %[1]s", output, counted.containers)
	}
	_, err = fmt.Fprintln(p.stdout, render.Printable(text))
	return err
}

// rankCounter counts what passes. In a trace of actions, each container is a rank.
type rankCounter struct {
	trace.Writer
	events, containers int
}

func (c *rankCounter) Write(e *trace.Event) error {
	if c.events++; e.Kind == trace.CreateContainer {
		c.containers++
	}
	return c.Writer.Write(e)
}
