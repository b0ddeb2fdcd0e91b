// Package cli is the rankscope command: its subcommands, flags and output. Package job
// finds and reads what a command is about, and the packages under render print it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/buildversion"
	"github.com/rankscope/rankscope/internal/host/protocol"
	"github.com/rankscope/rankscope/internal/job"
)

// The exit statuses.
const (
	statusDone      = 0
	statusFailed    = 1
	statusUsage     = 2
	statusDeadlock  = 3
	statusNoVerdict = 4
	// Only --fail-on and --kill-after give these.
	statusStalled    = 5
	statusStandstill = 6
)

// The values of --format.
const (
	formatText   = "text"
	formatJSON   = "json"
	formatDot    = "dot"
	formatFolded = "folded"
	formatPprof  = "pprof"
)

// app is one run of the command.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// debugger holds the processes to read. It is nil outside `serve`.
	debugger *protocol.Debugger
	format   string
	// status is the exit status if no error occurs.
	status int
	// workStarted tells a failure from wrong usage, which cobra reports the same way.
	workStarted bool
}

// Run executes a command line and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	return a.execute(ctx, a.rootCommand(), args)
}

// Commands returns the tree of commands, for making the manual.
func Commands() *cobra.Command { return (&app{}).rootCommand() }

func (a *app) execute(ctx context.Context, root *cobra.Command, args []string) int {
	// For nil, cobra would take the process's own arguments.
	root.SetArgs(append([]string{}, args...))
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return a.status
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	a.say(messageWithChoices(err))
	if _, wrongUsage := errors.AsType[job.UsageError](err); wrongUsage || !a.workStarted {
		_, _ = fmt.Fprintf(a.stderr, "Try `%s --help`.\n", command.CommandPath())
		return statusUsage
	}
	return statusFailed
}

// usageErrorf is for wrong usage that only a command itself can notice.
func usageErrorf(format string, args ...any) error {
	return job.UsageError{Err: fmt.Errorf(format, args...)}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rankscope",
		Short: "Look inside a hung parallel job and say why it hangs",
		Long: `rankscope reads the message queues, threads and stacks of a parallel job from
outside, live or from core files, and says who waits for whom. The job needs no
relink, debug build or rerun, and goes on as it was. Start with: rankscope why

` + TargetHelp + `

Exit status: 0 done, 1 failed, 2 wrong usage, 3 deadlock, 4 no verdict possible,
5 stalled (only with why --fail-on stalled), 6 ended by run --kill-after.`,
		Version:       buildversion.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.addReadingCommands(root)
	root.AddCommand(
		a.printCommand(),
		a.reportCommand(),
		a.watchCommand(),
		a.traceCommand(),
		a.fabricCommand(),
		a.runCommand(),
		a.jobsCommand(),
		a.layoutCommand(),
		a.gdbInitCommand(),
		a.lldbInitCommand(),
		a.serveCommand(),
		a.versionCommand(),
		a.agentCommand(),
	)
	return root
}

// addReadingCommands adds those that also work inside a debugger.
func (a *app) addReadingCommands(root *cobra.Command) {
	root.PersistentFlags().StringVar(&a.format, "format", formatText,
		"output `format`: text or json; for why also dot; for stacks also folded or pprof")
	root.AddCommand(
		a.whyCommand(),
		a.queuesCommand(),
		a.threadsCommand(),
		a.stacksCommand(),
		a.captureCommand(),
	)
}

// action adapts a command's work to cobra. The work starts only if the command offers the format.
func (a *app) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		formats := formatsOf(command)
		if !slices.Contains(formats, a.format) {
			choices := strings.Join(formats, ", ")
			return fmt.Errorf("there is no format %q for this command. Use one of: %s", a.format, choices)
		}
		a.workStarted = true
		return work(command.Context(), args)
	}
}

func formatsOf(command *cobra.Command) []string {
	switch command.Name() {
	case "why":
		return []string{formatText, formatJSON, formatDot}
	case "stacks":
		return []string{formatText, formatJSON, formatFolded, formatPprof}
	default:
		return []string{formatText, formatJSON}
	}
}

func (a *app) wantsJSON() bool { return a.format == formatJSON }
