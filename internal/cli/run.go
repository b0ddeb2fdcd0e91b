package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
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

const onReportFlag, onReportTimeoutFlag = "on-report", "on-report-timeout"

type runFlags struct {
	readFlags
	nodes     job.Nodes
	hangAfter time.Duration
	kill      bool
	output    string
	// killAfter is 0 unless it is given.
	killAfter       time.Duration
	onReport        string
	onReportTimeout time.Duration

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

		onReportTimeout: 30 * time.Second,
	}
	// A report has to be out before a scheduler's SIGKILL.
	f.nodes.Timeout = 20 * time.Second
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Launch a job, and report if it hangs",
		Long: `Launch a job, passing input, output, signals and exit status through. When it stops
making progress, or some ranks stand still while others talk, print the verdict on
standard error and save a snapshot. SIGUSR1 asks for a report now, and SIGTERM gets
one before it is passed on.

With --kill, a deadlocked job is ended and the status is 3. With --kill-after, so is
one in which no rank has computed, talked, read or written for that long, and the
status is 6. A job that is slow, stopped or frozen is never ended.

The --on-report command runs in /bin/sh after each report and before any kill. It gets
the report on standard input, and the variables RANKSCOPE_EVENT, RANKSCOPE_REASON,
RANKSCOPE_VERDICT, RANKSCOPE_CULPRITS, RANKSCOPE_STILL_RANKS, RANKSCOPE_SNAPSHOT and
RANKSCOPE_PID.`,
		Example: `  rankscope run --hang-after 2m --kill -- mpirun -n 64 ./solver
  rankscope run --kill-after 30m --on-report 'mail -s "$RANKSCOPE_REASON" $USER' -- srun ./solver`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.run(ctx, f, args) }),
	}
	flags := command.Flags()
	// Flags after the command's name are the command's own.
	flags.SetInterspersed(false)
	addHostFlags(flags, &f.nodes)
	f.addLayoutFlag(flags)
	flags.Var(durationFlag{&f.hangAfter}, "hang-after", "how long the job must stand still before it is reported")
	flags.BoolVar(&f.kill, "kill", false, "end a deadlocked job")
	flags.Var(durationFlag{&f.killAfter}, "kill-after", "end a job that has stood still this long, whatever the cause")
	flags.StringVar(&f.onReport, onReportFlag, "", "shell `command` to run after each report")
	flags.Var(durationFlag{&f.onReportTimeout}, onReportTimeoutFlag, "how long that command may take")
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
	if f.onReport != "" {
		s.TimeToReport += watchdog.HookGrace
	}
	result, err := s.Run()
	if err != nil {
		return err
	}
	switch {
	case result.StoodStill:
		a.status = statusStandstill
	case result.Killed:
		a.status = statusDeadlock
	default:
		a.status = result.Status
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
	options.Usage = true
	tracker := job.NewTracker(f.nodes, options, reporter)
	defer func() { _ = tracker.Close() }()
	tracker.UseMark(f.mark)
	var last savedReport
	w := &watchdog.Watchdog{
		HangAfter:        f.hangAfter,
		Kill:             f.kill,
		KillAfter:        f.killAfter,
		CommandPID:       watcher.CommandPID,
		SupervisorPID:    watcher.SupervisorPID,
		Requests:         watcher.Requests,
		Reported:         watcher.Reported,
		Ending:           watcher.Ending,
		EndingStandstill: watcher.EndingStandstill,
		Jobs:             tracker.Jobs,
		Say:              reporter.say,
		Report: func(reason string, s *snapshot.Snapshot, report *diagnose.Report) {
			reporter.say(reason)
			path := reporter.reportHang(s, report, style, f.output)
			if f.onReport != "" {
				last = savedReport{text: a.plainReport(s, report), path: path}
				// The hook writes to the same stream.
				outlet.Flush()
			}
		},
	}
	if f.onReport != "" {
		w.Hook = &watchdog.Hook{
			Command:    f.onReport,
			Timeout:    f.onReportTimeout,
			Output:     watcher.Stderr,
			LastReport: func() ([]byte, string) { return last.text, last.path },
		}
	}
	w.Watch(ctx)
	return nil
}

// savedReport is what the --on-report command gets.
type savedReport struct {
	text []byte
	path string
}

func (a *app) plainReport(s *snapshot.Snapshot, report *diagnose.Report) []byte {
	var text bytes.Buffer
	_ = a.printVerdict(&text, s, report, view.Options{})
	return text.Bytes()
}

// checkHook has the shell parse the command, without running it.
func (f *runFlags) checkHook() error {
	switch {
	case !f.set.Changed(onReportFlag) && f.set.Changed(onReportTimeoutFlag):
		return usageErrorf("--on-report-timeout needs --on-report")
	case !f.set.Changed(onReportFlag):
		return nil
	case strings.TrimSpace(f.onReport) == "", strings.HasPrefix(f.onReport, "-"):
		return usageErrorf("--on-report needs a command, such as 'mail -s hang $USER'")
	}
	complaint, err := exec.Command("/bin/sh", "-n", "-c", f.onReport).CombinedOutput()
	if err != nil {
		return usageErrorf("/bin/sh cannot run the --on-report command: %s", cmp.Or(string(complaint), err.Error()))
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
	if err := f.checkHook(); err != nil {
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

// reportHang writes to standard error, because standard output is the job's. It gives the path, if it has saved.
func (a *app) reportHang(s *snapshot.Snapshot, report *diagnose.Report, style view.Options, path string) string {
	a.warnOfProblems(s)
	_ = a.printVerdict(a.stderr, s, report, style)
	if err := s.Save(path); err != nil {
		a.Warn(err.Error())
		return ""
	}
	a.say("saved " + path)
	return path
}
