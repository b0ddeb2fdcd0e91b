package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/host/gdb"
	"github.com/rankscope/rankscope/internal/host/protocol"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/target/targettest"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "serve COMMAND [FLAG...]", Short: "Run a command for a debugger, which gives the memory", DisableFlagParsing: true,
		Long: `Run why, queues, threads, stacks or capture on the processes that a debugger holds.
The two exchange lines of JSON on standard input and output, as docs/embedding.md says.`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the command to run")
			}
			if args[0] == "--help" || args[0] == "-h" {
				return command.Help()
			}
			debugger := protocol.New(a.stdin, a.stdout)
			inner := &app{debugger: debugger, stdout: debugger.Printer("stdout"), stderr: debugger.Printer("stderr")}
			root := inner.debuggerRoot()
			root.AddCommand(inner.checkCommand())
			a.status = inner.execute(command.Context(), root, args)
			return nil
		},
	}
}

func (a *app) debuggerRoot() *cobra.Command {
	root := &cobra.Command{Use: "rankscope", SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	a.addReadingCommands(root)
	return root
}

func (a *app) heldMembers() ([]inspect.Member, error) {
	targets, err := a.debugger.Processes()
	members := make([]inspect.Member, len(targets))
	for i, t := range targets {
		members[i].Target = t
	}
	return members, err
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Test the debugger's answers about the program of package targettest", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			targets, err := a.debugger.Processes()
			if err != nil {
				return err
			}
			if err := targettest.Check(ctx, targets[0]); err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.stdout, "The debugger's answers are right.")
			return err
		}),
	}
}

func (a *app) gdbInitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "gdb-init", Short: "Print the plugin that adds rankscope's commands to gdb", Args: cobra.NoArgs,
		Long: `Print the plugin that adds rankscope why, queues, threads, stacks and capture to gdb.
It calls this binary by its present path.`,
		Example: "  gdb -x <(rankscope gdb-init) -p 41880\n  rankscope gdb-init >~/.rankscope.gdb; echo 'source ~/.rankscope.gdb' >>~/.gdbinit",
		RunE: func(*cobra.Command, []string) error {
			a.started = true
			program, err := os.Executable()
			if err != nil {
				return err
			}
			var commands []gdb.Command
			for _, command := range (&app{debugger: &protocol.Debugger{}}).debuggerRoot().Commands() {
				commands = append(commands, describeForGDB(command))
			}
			return gdb.Write(a.stdout, program, commands)
		},
	}
}

func describeForGDB(command *cobra.Command) gdb.Command {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(command.LocalFlags())
	flags.AddFlagSet(command.InheritedFlags())
	described := gdb.Command{
		Name:    command.Name(),
		Help:    fmt.Sprintf("%s.\nUsage: %s\n\n%s\n\n%s", command.Short, command.UseLine(), command.Long, flags.FlagUsages()),
		Formats: []string{"text", "json"},
	}
	if command.Name() == "why" {
		described.Formats = append(described.Formats, "dot")
	}
	flags.VisitAll(func(flag *pflag.Flag) { described.Flags = append(described.Flags, "--"+flag.Name) })
	return described
}
