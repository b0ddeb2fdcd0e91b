// Package cli is the rankscope command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rankscope/rankscope/internal/host/protocol"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// The exit statuses.
const (
	statusDone      = 0
	statusFailed    = 1
	statusUsage     = 2
	statusDeadlock  = 3
	statusNoVerdict = 4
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
	// started tells a failure from wrong usage, which cobra reports the same way.
	started bool
}

// usageError is wrong usage that only a command itself can notice.
type usageError struct{ error }

// Run executes a command line and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	return a.execute(ctx, a.rootCommand(), args)
}

func (a *app) execute(ctx context.Context, root *cobra.Command, args []string) int {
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
	a.say(err.Error())
	if _, wrong := errors.AsType[usageError](err); wrong || !a.started {
		_, _ = fmt.Fprintf(a.stderr, "Try `%s --help`.\n", command.CommandPath())
		return statusUsage
	}
	return statusFailed
}

// say writes a message for the person at the terminal.
func (a *app) say(message string) {
	prefix := "rankscope: "
	for line := range strings.SplitSeq(strings.TrimSpace(message), "\n") {
		_, _ = fmt.Fprintln(a.stderr, prefix+render.Printable(strings.ReplaceAll(line, "\t", "  ")))
		prefix = ""
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rankscope",
		Short: "Look inside a hung parallel job and say why it hangs",
		Long: `rankscope reads the message queues, threads and stacks of a parallel job from
outside, live or from core files, and says who waits for whom. The job needs no
relink, debug build or rerun, and goes on as it was. Start with: rankscope why

` + targetHelp + `

Exit status: 0 done, 1 failed, 2 wrong usage, 3 deadlock, 4 no verdict possible.`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	a.addReadingCommands(root)
	root.AddCommand(a.reportCommand(), a.watchCommand(), a.traceCommand(), a.fabricCommand(), a.runCommand(), a.jobsCommand(), a.layoutCommand(), a.gdbInitCommand(), a.serveCommand(), a.versionCommand(), a.agentCommand())
	return root
}

// addReadingCommands adds those that also work inside a debugger.
func (a *app) addReadingCommands(root *cobra.Command) {
	root.PersistentFlags().StringVar(&a.format, "format", "text", "output `format`: text or json; for why also dot")
	root.AddCommand(a.whyCommand(), a.queuesCommand(), a.threadsCommand(), a.stacksCommand(), a.captureCommand())
}

// action adapts a command's work to cobra. Every command offers text and JSON.
func (a *app) action(work func(ctx context.Context, args []string) error, moreFormats ...string) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		formats := append([]string{"text", "json"}, moreFormats...)
		for _, format := range formats {
			if a.started = format == a.format; a.started {
				return work(command.Context(), args)
			}
		}
		return fmt.Errorf("there is no format %q for this command. Use one of: %s", a.format, strings.Join(formats, ", "))
	}
}

func (a *app) json() bool { return a.format == "json" }

func (a *app) colour() bool { return takesColour(a.stdout) }

func takesColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// showProgress keeps one line up to date on a terminal. Empty text clears it.
func (a *app) showProgress(text string) {
	const width = 48
	if isTerminal(a.stderr) {
		_, _ = fmt.Fprintf(a.stderr, "\r%-*s\r", width, text)
	}
}

const release = "0.1.0"

// version adds the commit to the release, where the build has recorded it.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.Contains(info.Main.Version, "-") {
		parts := strings.Split(info.Main.Version, "-")
		return release + "+" + strings.ReplaceAll(parts[len(parts)-1], "+", ".")
	}
	return release
}

// Commands returns the tree of commands, for making the manual.
func Commands() *cobra.Command { return (&app{}).rootCommand() }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version and the snapshot format", Args: cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			if a.json() {
				return render.JSON(a.stdout, struct {
					Schema         int    `json:"schema"`
					Version        string `json:"version"`
					SnapshotFormat int    `json:"snapshot_format"`
				}{render.Schema, version(), snapshot.Format})
			}
			_, err := fmt.Fprintf(a.stdout, "rankscope %s, snapshot format %d\n", version(), snapshot.Format)
			return err
		}),
	}
}
