package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func (a *app) runCommand() *cobra.Command {
	w, sel, output := &watchdog.Watchdog{HangAfter: time.Minute, Say: a.say}, &selection{sysfs: defaultSysfs}, ""
	found := &watched{app: a, mark: rand.Text(), warned: map[string]bool{}}
	command := &cobra.Command{
		Use: "run [flags] -- COMMAND...", Short: "Launch a job, and report if it hangs",
		Long: `Launch a job, passing input, output, signals and exit status through. When it stops
making progress, print the verdict on standard error and save a snapshot.

SIGUSR1 asks for a report now, and SIGTERM gets one before it is passed on. With
--kill, a deadlocked job is ended and the status is 3. A slow job is never ended.`,
		Example: "  rankscope run --hang-after 2m --kill -- mpirun -n 64 ./solver",
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			if len(args) == 0 {
				return usageError{errors.New("name the command to run, after --")}
			}
			if output == "" {
				output = fmt.Sprintf("rankscope-%d.snapshot", os.Getpid())
			}
			if err := checkOutput(output); err != nil {
				return err
			}
			if err := found.prepare(sel); err != nil {
				return err
			}
			defer func() { _ = found.inspector.Close() }()
			w.Jobs, w.Env = found.jobs, launchenv.Marked(os.Environ(), found.mark)
			w.Report = func(reason string, s *snapshot.Snapshot, report *diagnose.Report) {
				a.reportHang(reason, s, report, output)
			}
			// Signals are for the job, and must not cut a report short.
			result, err := w.Run(context.WithoutCancel(ctx), args)
			if a.status = result.Status; result.Killed {
				a.status = statusDeadlock
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	// A report has to be out before a scheduler's SIGKILL.
	found.addNodeFlags(command, 20*time.Second)
	flags.Var(durationFlag{&w.HangAfter}, "hang-after", "how long the job must stand still before it is reported")
	flags.BoolVar(&w.Kill, "kill", false, "end a deadlocked job")
	flags.StringVarP(&output, "output", "o", "", "`file` for the snapshot (default rankscope-PID.snapshot)")
	flags.StringArrayVar(&sel.layouts, "layout", nil, layoutFlagHelp)
	return command
}

func (a *app) reportHang(reason string, s *snapshot.Snapshot, report *diagnose.Report, path string) {
	a.say(reason)
	a.warn(s)
	_ = a.printVerdict(a.stderr, s, report, render.Options{Colour: takesColour(a.stderr)})
	if err := s.Save(path); err != nil {
		a.say("warning: " + err.Error())
	} else {
		a.say("saved " + path)
	}
}
