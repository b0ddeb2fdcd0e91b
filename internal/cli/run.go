package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/internal/monitor/watchdog/supervisor"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const partFlag, markFlag = "part", "mark"

type runFlags struct {
	readFlags
	nodes     job.Nodes
	hangAfter time.Duration
	kill      bool
	output    string

	// part and mark are hidden. The processes of a run give them to each other.
	part supervisor.Part
	mark string
	// set has all the flags, to pass them on.
	set *pflag.FlagSet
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
--kill, a deadlocked job is ended and the status is 3. A job that is slow,
stopped or frozen is never ended.`,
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
	flags.Var(&f.part, partFlag, "")
	flags.StringVar(&f.mark, markFlag, "", "")
	_ = flags.MarkHidden(partFlag)
	_ = flags.MarkHidden(markFlag)
	f.set = flags
	return command
}

func (a *app) run(ctx context.Context, f *runFlags, command []string) error {
	switch {
	case f.part.IsSupervisor():
		return a.supervise(f, command)
	case f.part.IsWatcher():
		// Signals are for the job, and must not cut a report short.
		return a.watchCommandOfRun(context.WithoutCancel(ctx), f, command)
	default:
		return f.part.Launch(command, f.argumentsFor(command))
	}
}

func (a *app) supervise(f *runFlags, command []string) error {
	if f.output == "" {
		_ = f.set.Set("output", fmt.Sprintf("rankscope-%d.snapshot", os.Getpid()))
	}
	if err := f.check(command); err != nil {
		return err
	}
	_ = f.set.Set(markFlag, rand.Text())
	outlet := supervisor.NewOutlet(a.stderr)
	defer outlet.Flush()
	const timeToSave = 5 * time.Second
	s := &supervisor.Supervisor{
		Command:      command,
		Env:          launchenv.Marked(os.Environ(), f.mark),
		Arguments:    f.argumentsFor(command),
		TimeToReport: f.nodes.Timeout + timeToSave,
		Warn:         (&app{stderr: outlet}).Warn,
	}
	result, err := s.Run()
	if err != nil {
		return err
	}
	a.status = result.Status
	if result.Killed {
		a.status = statusDeadlock
	}
	return nil
}

// argumentsFor repeats this command line for the other processes of the run.
func (f *runFlags) argumentsFor(command []string) func(supervisor.Part) []string {
	var given []string
	f.set.Visit(func(flag *pflag.Flag) {
		if flag.Name == partFlag {
			return
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			given = append(given, "--"+flag.Name+"="+value)
		}
	})
	return func(part supervisor.Part) []string {
		return slices.Concat([]string{"run", "--" + partFlag + "=" + part.String()}, given, []string{"--"}, command)
	}
}

func (a *app) watchCommandOfRun(ctx context.Context, f *runFlags, command []string) error {
	watcher := f.part.Watcher()
	options, err := f.inspectOptions()
	if err != nil {
		return watcher.Refuse(err)
	}
	ctx, err = watcher.Start(ctx, f.argumentsFor(command))
	if err != nil {
		return err
	}
	outlet := supervisor.NewOutlet(watcher.Stderr)
	defer outlet.Flush()
	reporter := &app{stderr: outlet, format: a.format}
	style := view.Options{Colour: takesColour(watcher.Stderr)}
	tracker := job.NewTracker(f.nodes, options, reporter)
	defer func() { _ = tracker.Close() }()
	tracker.UseMark(f.mark)
	w := &watchdog.Watchdog{
		HangAfter:     f.hangAfter,
		Kill:          f.kill,
		CommandPID:    watcher.CommandPID,
		SupervisorPID: watcher.SupervisorPID,
		Requests:      watcher.Requests,
		Reported:      watcher.Reported,
		Ending:        watcher.Ending,
		Jobs:          tracker.Jobs,
		Say:           reporter.say,
		Report: func(reason string, s *snapshot.Snapshot, report *diagnose.Report) {
			reporter.say(reason)
			reporter.reportHang(s, report, style, f.output)
		},
	}
	w.Watch(ctx)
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
func (a *app) reportHang(s *snapshot.Snapshot, report *diagnose.Report, style view.Options, path string) {
	a.warnOfProblems(s)
	_ = a.printVerdict(a.stderr, s, report, style)
	if err := s.Save(path); err != nil {
		a.Warn(err.Error())
		return
	}
	a.say("saved " + path)
}
