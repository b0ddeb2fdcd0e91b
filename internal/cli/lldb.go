package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/host/lldb"
)

func (a *app) lldbInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lldb-init",
		Short: "Print the plugin that adds rankscope's commands to LLDB",
		Long: `Print the plugin that adds rankscope why, queues, threads, stacks and capture to LLDB.
It is a Python module, so its file's name must end in .py. It calls this binary by its present path.`,
		Example: `  rankscope lldb-init >~/rankscope_lldb.py
  lldb -o 'command script import ~/rankscope_lldb.py' -p 41880
  echo 'command script import ~/rankscope_lldb.py' >>~/.lldbinit`,
		Args: cobra.NoArgs,
		RunE: a.printLLDBPlugin,
	}
}

// printLLDBPlugin is no action, because --format does not apply to it.
func (a *app) printLLDBPlugin(*cobra.Command, []string) error {
	a.workStarted = true
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// Unlike gdb, LLDB passes on only the commands that it has been told of.
	commands := append(commandsOfPlugins(), describeForPlugin(a.checkCommand()))
	return lldb.Write(a.stdout, program, commands)
}
