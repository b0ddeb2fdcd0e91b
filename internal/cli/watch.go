package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// watching is one run of `watch`.
type watching struct {
	*app
	view
	watch.Watch
	output, to string
	// screen is where the live view goes. shown is when that was last written, and lines how long it is.
	screen io.Writer
	shown  time.Time
	lines  int
}

func (a *app) watchCommand() *cobra.Command {
	w := &watching{app: a, view: view{selection: selection{overTime: true}}}
	command := &cobra.Command{
		Use: "watch", Short: "Sample a running job, and record a timeline",
		Long: `Sample a running job until it ends, until --duration, or until you interrupt. A terminal
shows the ranks by state, their queues, the network and the time since progress. Each
sample stops each rank for about a millisecond; whatever is shorter than the interval can be missed.`,
		Example: "  rankscope watch\n  rankscope watch --duration 1m -o job.paje\n  rankscope watch --slurm 4182 -o job.json",
	}
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		if err := w.check(args); err != nil {
			return err
		}
		named, err := a.parseTargets(args)
		if err != nil {
			return err
		} else if len(named.cores)+len(named.snapshots) > 0 {
			return usageError{errors.New("only a running job can be watched. For files, use `rankscope why`")}
		}
		return w.runOnceStarted(ctx, named)
	})
	a.takeTargets(command, &w.selection)
	flags := command.Flags()
	flags.Var(durationFlag{&w.Interval}, "interval", "mean time between samples (default 100ms, or 10s across nodes)")
	flags.Var(durationFlag{&w.Duration}, "duration", "how long to watch (default until the job ends)")
	flags.StringVarP(&w.output, "output", "o", "", "`file` for the timeline: Paje, or Chrome's JSON if it ends in .json")
	flags.StringVar(&w.to, "to", "", "`format` of the timeline, whatever its name: paje or chrome")
	flags.BoolVarP(&w.options.All, "all", "a", false, "list every state in the summary")
	return command
}

// runOnceStarted gives a launcher that has just been started a moment to start its ranks.
func (w *watching) runOnceStarted(ctx context.Context, named targets) error {
	const patience, pause = 3 * time.Second, 100 * time.Millisecond
	for start, starting := time.Now(), true; ; time.Sleep(pause) {
		err := w.withJob(ctx, &w.selection, named, func(job watchdog.Reader) error {
			if _, local := job.(localJob); local && !w.only && time.Since(start) < patience {
				if look, err := job.Look(ctx); err == nil && !hasStarted(look) {
					return nil
				}
			}
			starting = false
			return w.run(ctx, job)
		})
		if err != nil || !starting {
			return err
		}
	}
}

func hasStarted(look *snapshot.Snapshot) bool {
	return len(look.MissingRanks()) == 0 && !slices.ContainsFunc(look.Latest(), func(p snapshot.Process) bool {
		return p.MPI == nil && p.OpenMP == nil && p.State != snapshot.Exited
	})
}

// sampledJob is a job on this node that is looked at often.
type sampledJob struct {
	localJob
	sampler *inspect.Sampler
}

func (j sampledJob) Look(ctx context.Context) (*snapshot.Snapshot, error) { return j.sampler.Look(ctx) }

func (w *watching) prepare(job watchdog.Reader) {
	interval := 100 * time.Millisecond
	switch job := job.(type) {
	case localJob:
		w.Job = sampledJob{job, job.inspector.NewSampler(job.members)}
	case *cluster.Cluster:
		// Each sample logs in to each node, or starts a step.
		interval = 10 * time.Second
		quiet := &watched{app: w.app, warned: map[string]bool{}}
		job.Progress, job.Warn = func(int, int) {}, quiet.sayOnce
		w.Job = &remoteJob{*job, quiet}
	}
	if w.Interval == 0 {
		w.Interval = interval
	}
	if w.screen = w.stdout; w.output == "-" || w.json() {
		w.screen = w.stderr
	}
	w.options.Ranks, w.options.Colour = w.ranks.Set, takesColour(w.screen)
}

func (w *watching) run(ctx context.Context, job watchdog.Reader) error {
	w.prepare(job)
	ignore := func(trace.Problem) {}
	stats, flush := render.NewTraceStats(ignore), func() error { return nil }
	if w.Sinks = []trace.Writer{stats}; w.output != "" {
		out, err := w.createTrace(w.output, w.to, false, ignore)
		if err != nil {
			return err
		}
		defer out.Discard()
		w.Sinks, flush = append(w.Sinks, out), out.Flush
	}
	w.Sampled = func(status *watch.Status) error {
		if status.Samples == 1 {
			w.warn(status.Look)
		}
		return errors.Join(flush(), w.show(status))
	}
	status, err := w.Run(ctx)
	if w.clear(); err != nil {
		return err
	}
	result := w.stdout
	if w.output == "-" {
		result, w.output = w.stderr, ""
	}
	if w.json() {
		return render.WatchJSON(result, status, stats, w.output)
	}
	return render.WatchText(result, status, stats, w.output, w.options)
}

func (w *watching) show(status *watch.Status) error {
	live := isTerminal(w.screen) && os.Getenv("TERM") != "dumb"
	// A log gets lines ever less often, so that it stays short.
	pause := min(max(time.Second, status.Elapsed/10), time.Minute)
	if live {
		pause = time.Second / 4
	}
	if time.Since(w.shown) < pause || !live && w.screen == w.stderr {
		return nil
	}
	if w.shown = time.Now(); !live {
		_, err := fmt.Fprintln(w.screen, render.WatchLine(status, w.options))
		return err
	}
	var screen bytes.Buffer
	if err := render.WatchScreen(&screen, status, w.options); err != nil {
		return err
	}
	// Lines must not wrap, or they could not be counted.
	const noWrap, wrap = "\x1b[?7l", "\x1b[?7h"
	_, err := fmt.Fprint(w.screen, w.eraser(), noWrap, &screen, wrap)
	w.lines = bytes.Count(screen.Bytes(), []byte("\n"))
	return err
}

func (w *watching) eraser() string {
	if w.lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", w.lines)
}

func (w *watching) clear() { _, _ = io.WriteString(w.screen, w.eraser()) }
