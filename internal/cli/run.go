package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type runFlags struct {
	readFlags
	nodes     job.Nodes
	hangAfter time.Duration
	kill      bool
	output    string
}

func (a *app) runCommand() *cobra.Command {
	f := &runFlags{
		readFlags: readFlags{sysfs: defaultSysfs},
		nodes:     defaultNodes(),
		hangAfter: time.Minute,
	}
	// A report has to be out before a scheduler's SIGKILL.
	f.nodes.Timeout = 20 * time.Second
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Launch a job, and report if it hangs",
		Long: `Launch a job, passing input, output, signals and exit status through. When it stops
making progress, print the verdict on standard error and save a snapshot.

SIGUSR1 asks for a report now, and SIGTERM gets one before it is passed on. With
--kill, a deadlocked job is ended and the status is 3. A slow job is never ended.`,
		Example: "  rankscope run --hang-after 2m --kill -- mpirun -n 64 ./solver",
		RunE:    a.action(func(ctx context.Context, args []string) error { return a.run(ctx, f, args) }),
	}
	flags := command.Flags()
	// Flags after the command's name are the command's own.
	flags.SetInterspersed(false)
	addHostFlags(flags, &f.nodes)
	f.addLayoutFlag(flags)
	flags.Var(durationFlag{&f.hangAfter}, "hang-after", "how long the job must stand still before it is reported")
	flags.BoolVar(&f.kill, "kill", false, "end a deadlocked job")
	addOutputFlag(flags, &f.output, "`file` for the snapshot (default rankscope-PID.snapshot)")
	return command
}

func (a *app) run(ctx context.Context, f *runFlags, command []string) error {
	if f.output == "" {
		f.output = fmt.Sprintf("rankscope-%d.snapshot", os.Getpid())
	}
	if err := f.check(command); err != nil {
		return err
	}
	options, err := f.inspectOptions()
	if err != nil {
		return err
	}
	tracker := job.NewTracker(f.nodes, options, a)
	defer func() { _ = tracker.Close() }()
	w := &watchdog.Watchdog{
		HangAfter: f.hangAfter,
		Kill:      f.kill,
		Env:       tracker.Environment(),
		Jobs:      tracker.Jobs,
		Say:       a.say,
		Report: func(reason string, s *snapshot.Snapshot, report *diagnose.Report) {
			a.say(reason)
			a.reportHang(s, report, f.output)
		},
	}
	// Signals are for the job, and must not cut a report short.
	result, err := w.Run(context.WithoutCancel(ctx), command)
	if err != nil {
		return err
	}
	a.status = result.Status
	if result.Killed {
		a.status = statusDeadlock
	}
	return nil
}

// check finds wrong flags before the command starts, and not hours later when it hangs.
func (f *runFlags) check(command []string) error {
	if len(command) == 0 {
		return usageErrorf("name the command to run, after --")
	}
	if err := checkOutput(f.output); err != nil {
		return err
	}
	if err := checkNodeFlags(f.nodes, nil); err != nil {
		return err
	}
	if f.nodes.BySSH() {
		_, err := f.nodes.HostNames()
		return err
	}
	return nil
}

// reportHang writes to standard error, because standard output is the job's.
func (a *app) reportHang(s *snapshot.Snapshot, report *diagnose.Report, path string) {
	a.warnOfProblems(s)
	_ = a.printVerdict(a.stderr, s, report, view.Options{Colour: takesColour(a.stderr)})
	if err := s.Save(path); err != nil {
		a.Warn(err.Error())
		return
	}
	a.say("saved " + path)
}
