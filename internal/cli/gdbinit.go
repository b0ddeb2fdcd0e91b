package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/host/gdb"
	"github.com/rankscope/rankscope/internal/proc/elffile"
)

func (a *app) gdbInitCommand() *cobra.Command {
	var ompdLibrary string
	command := &cobra.Command{
		Use:   "gdb-init",
		Short: "Print the plugin that adds rankscope's commands to gdb",
		Long: `Print the plugin that adds rankscope why, queues, threads, stacks and capture to gdb.
It calls this binary by its present path.

With --ompd it also points LLVM's OMPD plugin at a library, such as librankscope_ompd.so.
That adds ompd threads, ompd parallel and ompd icvs.`,
		Example: `  gdb -x <(rankscope gdb-init) -p 41880
  gdb -x <(rankscope gdb-init --ompd bin/librankscope_ompd.so) -p 41880 -ex 'ompd threads'
  rankscope gdb-init >~/.rankscope.gdb; echo 'source ~/.rankscope.gdb' >>~/.gdbinit`,
		Args: cobra.NoArgs,
		// This is no action, because --format does not apply to it.
		RunE: func(command *cobra.Command, _ []string) error {
			a.workStarted = true
			if !command.Flags().Changed("ompd") {
				return a.printGDBPlugin("")
			}
			library, err := findOMPDLibrary(ompdLibrary)
			if err != nil {
				return err
			}
			return a.printGDBPlugin(library)
		},
	}
	command.Flags().StringVar(&ompdLibrary, "ompd", "", "point LLVM's OMPD plugin at this `LIBRARY`")
	return command
}

func (a *app) printGDBPlugin(ompdLibrary string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return gdb.Write(a.stdout, program, commandsOfPlugins(), ompdLibrary)
}

// findOMPDLibrary gives an absolute path, since gdb may run in another folder.
func findOMPDLibrary(path string) (string, error) {
	err := elffile.With(path, func(file *elffile.File) error {
		if _, ok := file.Exported("ompd_initialize"); !ok {
			return errors.New("it lacks ompd_initialize")
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("%q is no OMPD library: %w. `make ompd` builds bin/librankscope_ompd.so", path, err)
	}
	return filepath.Abs(path)
}
