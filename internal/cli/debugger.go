package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/host/plugin"
	"github.com/rankscope/rankscope/internal/host/protocol"
	"github.com/rankscope/rankscope/pkg/target/targettest"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve COMMAND [FLAG...]",
		Short: "Run a command for a debugger, which gives the memory",
		Long: `Run why, queues, threads, stacks or capture on the processes that a debugger holds.
The two exchange lines of JSON on standard input and output, as docs/embedding.md says.`,
		// The flags are those of the inner command.
		DisableFlagParsing: true,
		RunE:               a.serve,
	}
}

// serve runs a second command line, whose output and errors go to the debugger.
func (a *app) serve(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the command to run")
	}
	if args[0] == "--help" || args[0] == "-h" {
		return command.Help()
	}
	debugger := protocol.New(a.stdin, a.stdout)
	inner := &app{
		debugger: debugger,
		stdout:   debugger.Printer("stdout"),
		stderr:   debugger.Printer("stderr"),
	}
	root := inner.debuggerRootCommand()
	root.AddCommand(inner.checkCommand())
	a.status = inner.execute(command.Context(), root, args)
	return nil
}

// debuggerRootCommand has the commands that a debugger offers its user.
func (a *app) debuggerRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "rankscope",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	a.addReadingCommands(root)
	return root
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Test the debugger's answers about the program of package targettest",
		Args:  cobra.NoArgs,
		RunE:  a.action(a.checkDebugger),
	}
}

func (a *app) checkDebugger(ctx context.Context, _ []string) error {
	processes, err := a.debugger.Processes()
	if err != nil {
		return err
	}
	if err := targettest.Check(ctx, processes[0]); err != nil {
		return err
	}
	return a.printLine("The debugger's answers are right.")
}

func commandsOfPlugins() []plugin.Command {
	// This debugger is never asked anything. It only gives the commands the flags that they have inside one.
	inDebugger := &app{debugger: &protocol.Debugger{}}
	var commands []plugin.Command
	for _, command := range inDebugger.debuggerRootCommand().Commands() {
		commands = append(commands, describeForPlugin(command))
	}
	return commands
}

func describeForPlugin(command *cobra.Command) plugin.Command {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(command.LocalFlags())
	flags.AddFlagSet(command.InheritedFlags())
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	heading := fmt.Sprintf("%s.\nUsage: %s", command.Short, command.UseLine())
	return plugin.Command{
		Name:    command.Name(),
		Help:    heading + "\n\n" + command.Long + "\n\n" + flags.FlagUsages(),
		Formats: formatsOf(command),
		Flags:   names,
	}
}
