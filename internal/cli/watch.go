package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/json"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/trace"
)

type watchFlags struct {
	*selection
	interval, duration time.Duration
	timeline           traceOutput
	all                bool
}

func (a *app) watchCommand() *cobra.Command {
	f := &watchFlags{selection: newSelection(passesForVerdict)}
	command := &cobra.Command{
		Use:   "watch",
		Short: "Sample a running job, and record a timeline",
		Long: `Sample a running job until it ends, until --duration, or until you interrupt. A terminal
shows the ranks by state, their queues, the network and the time since progress. Each
sample stops each rank for about a millisecond; whatever is shorter than the interval can be missed.`,
		Example: `  rankscope watch
  rankscope watch --duration 1m -o job.paje
  rankscope watch --slurm 4182 -o job.json`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.watch(ctx, f, args) }),
	}
	a.addTargets(command, f.selection)
	flags := command.Flags()
	flags.Var(durationFlag{&f.interval}, "interval", "mean time between samples (default 100ms, or 10s across nodes)")
	flags.Var(durationFlag{&f.duration}, "duration", "how long to watch (default until the job ends)")
	addOutputFlag(flags, &f.timeline.path, "`file` for the timeline: Paje, or Chrome's JSON if it ends in .json")
	flags.StringVar(&f.timeline.formatName, "to", "", "`format` of the timeline, whatever its name: paje or chrome")
	flags.BoolVarP(&f.all, "all", "a", false, "list every state in the summary")
	return command
}

func (a *app) watch(ctx context.Context, f *watchFlags, args []string) error {
	targets, err := a.parseTargets(f.selection, args)
	if err != nil {
		return err
	}
	if targets.HasFiles() {
		return usageErrorf("only a running job can be watched. For files, use `rankscope why`")
	}
	query, err := a.newQuery(f.selection, targets)
	if err != nil {
		return err
	}
	query.Options.Load = true
	return query.WithSampler(ctx, func(sampler job.Sampler) error { return a.watchJob(ctx, f, sampler) })
}

func (a *app) watchJob(ctx context.Context, f *watchFlags, sampler job.Sampler) error {
	stats := view.NewTraceStats(ignoreProblem)
	sinks := []trace.Writer{stats}
	flush := func() error { return nil }
	if f.timeline.path != "" {
		file, err := a.createTimeline(f.timeline)
		if err != nil {
			return err
		}
		defer file.Discard()
		sinks = append(sinks, file)
		flush = file.Flush
	}

	display := a.newWatchDisplay(f)
	w := &watch.Watch{
		Job:      sampler.Source,
		Interval: cmp.Or(f.interval, sampler.Interval),
		Duration: f.duration,
		Sinks:    sinks,
		OnSample: func(status *watch.Status) error {
			if status.Samples == 1 {
				a.warnOfProblems(status.Latest)
			}
			return errors.Join(flush(), display.update(status))
		},
	}
	status, err := w.Run(ctx)
	display.clear()
	if err != nil {
		return err
	}
	return a.printWatchSummary(status, stats, f.timeline.path, display.options)
}

func (a *app) createTimeline(output traceOutput) (*tracefile.Output, error) {
	format, err := output.format()
	if err != nil {
		return nil, err
	}
	if format == tracefile.TI {
		return nil, usageErrorf("samples cannot be replayed. " +
			"For that, convert a snapshot: rankscope trace convert FILE -o FILE.ti")
	}
	return a.createTrace(output.path, format, ignoreProblem)
}

func (a *app) printWatchSummary(
	status *watch.Status, stats *view.TraceStats, timelinePath string, options view.Options,
) error {
	out := a.stdout
	if timelinePath == stdoutPath {
		// The timeline has taken standard output, and there is no file to name.
		out = a.stderr
		timelinePath = ""
	}
	if a.wantsJSON() {
		return json.WatchSummary(out, status, stats, timelinePath)
	}
	return text.WatchSummary(out, status, stats, timelinePath, options)
}
