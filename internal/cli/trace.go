package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/trace"
)

const traceHelp = `A TRACE is a Paje file, SimGrid's time-independent (TI) index or actions, a DLOG file,
or a snapshot; - is standard input. Whatever stays unpaired is reported. A line that
cannot be used is reported and passed over, and the exit status is then 1.`

func (a *app) traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trace",
		Short: "Convert, list and sum up traces",
		Long:  "Convert, list and sum up traces.\n\n" + traceHelp,
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("name one of: convert, dump, stats") },
	}
	command.AddCommand(a.traceConvertCommand(), a.traceDumpCommand(), a.traceStatsCommand())
	return command
}

// setUpTraceCommand makes a command one that reads the trace that its argument names.
func (a *app) setUpTraceCommand(command *cobra.Command, work func(context.Context, *traceInput) error) {
	showAll := command.Flags().BoolP("all", "a", false, "leave out no warning and no row")
	command.Long = command.Short + ".\n\n" + traceHelp
	command.Args = cobra.ExactArgs(1)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		input := a.newTraceInput(args[0])
		input.showAll = *showAll
		return work(ctx, input)
	})
}

func (a *app) traceDumpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dump TRACE",
		Short: "List a trace's intervals, arrows and values, as pj_dump does",
	}
	extraFields := command.Flags().BoolP("user-defined", "u", false, "add the values of extra fields to each row")
	a.setUpTraceCommand(command, func(ctx context.Context, input *traceInput) error {
		if a.wantsJSON() {
			return input.copyTo(ctx, json.NewTraceDump(a.stdout, input.report))
		}
		return input.copyTo(ctx, text.NewTraceDump(a.stdout, *extraFields, input.report))
	})
	return command
}

func (a *app) traceStatsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "stats TRACE",
		Short: "Sum up where a trace's time goes",
	}
	a.setUpTraceCommand(command, a.showTraceStats)
	return command
}

func (a *app) showTraceStats(ctx context.Context, input *traceInput) error {
	stats := view.NewTraceStats(input.report)
	input.onReadProblem = stats.Count
	if err := input.copyTo(ctx, stats); err != nil {
		return err
	}
	if a.wantsJSON() {
		return json.TraceStats(a.stdout, stats)
	}
	options := a.textOptions()
	options.All = input.showAll
	return text.TraceStats(a.stdout, stats, options)
}

func (a *app) traceConvertCommand() *cobra.Command {
	var output traceOutput
	command := &cobra.Command{
		Use:   "convert TRACE -o FILE",
		Short: "Write a trace in another format",
		Example: `  rankscope trace convert job.paje -o job.json
  rankscope trace convert hang.snapshot -o hang.ti`,
	}
	a.setUpTraceCommand(command, func(ctx context.Context, input *traceInput) error {
		return a.convertTrace(ctx, input, output)
	})
	flags := command.Flags()
	addOutputFlag(flags, &output.path,
		"`file` to write: Paje, TI if it ends in .ti, or Chrome's JSON if it ends in .json")
	flags.StringVar(&output.formatName, "to", "", "`format` to write, whatever the name: paje, ti or chrome")
	return command
}

func (a *app) convertTrace(ctx context.Context, input *traceInput, output traceOutput) error {
	if sameFile(input.path, output.path) {
		return usageErrorf("%s is the input, which would be lost. Name another file with -o", output.path)
	}
	format, err := output.format()
	if err != nil {
		return err
	}
	file, err := a.createTrace(output.path, format, input.report)
	if err != nil {
		return err
	}
	defer file.Discard()
	input.snapshotAsActions = format == tracefile.TI
	counter := &eventCounter{Writer: file}
	if err := input.copyTo(ctx, counter); err != nil {
		return err
	}
	if output.path == stdoutPath {
		return nil
	}
	return a.printConverted(output.path, format, counter)
}

type convertDocument struct {
	Schema int              `json:"schema"`
	File   string           `json:"file"`
	Format tracefile.Format `json:"format"`
	Events int              `json:"events"`
}

func (a *app) printConverted(path string, format tracefile.Format, written *eventCounter) error {
	switch {
	case a.wantsJSON():
		document := convertDocument{Schema: json.Schema, File: path, Format: format, Events: written.events}
		return json.Write(a.stdout, document)
	case format == tracefile.TI:
		// In a trace of actions, each container is a rank.
		replay := fmt.Sprintf("smpirun -np %d -platform PLATFORM.xml --cfg=smpi/send-is-detached-thresh:0 -replay %s",
			written.containers, path)
		return a.printLine(fmt.Sprintf("Saved %s and %s.actions. Replay with: %s", path, path, replay))
	default:
		return a.printLine(fmt.Sprintf("Saved %d events as %s.", written.events, path))
	}
}

// eventCounter counts what is written through it.
type eventCounter struct {
	trace.Writer
	events, containers int
}

func (c *eventCounter) Write(e *trace.Event) error {
	c.events++
	if e.Kind == trace.CreateContainer {
		c.containers++
	}
	return c.Writer.Write(e)
}
