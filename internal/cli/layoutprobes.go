package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich/learn"
	"github.com/rankscope/rankscope/internal/reader/mpi/openmpi"
	"github.com/rankscope/rankscope/pkg/layout"
)

const (
	compilerHelp     = "`path` of the build's compiler wrapper"
	layoutOutputHelp = "`file` to write instead of storing the layout, or - for standard output"
)

func (a *app) layoutGenerateCommand() *cobra.Command {
	var compiler, compilerFlags, output string
	command := &cobra.Command{
		Use:   "generate",
		Short: "Make a layout from Open MPI's installed headers",
		Long: `Compile and run a small probe against Open MPI's internal headers. The layout is
stored for exactly that build, or written to a file for --layout.`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			table, err := openmpi.Probe().Run(ctx, compiler, strings.Fields(compilerFlags))
			if err != nil {
				return err
			}
			return a.saveLayout(table, output)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&compiler, "mpicc", "mpicc", compilerHelp)
	flags.StringVar(&compilerFlags, "cflags", "", "more compiler `flags`, such as -I for a configured source tree")
	addOutputFlag(flags, &output, layoutOutputHelp)
	return command
}

func (a *app) layoutLearnCommand() *cobra.Command {
	var tools learn.Tools
	var output string
	command := &cobra.Command{
		Use:   "learn",
		Short: "Learn the layout of an MPICH or MVAPICH build from a probe job",
		Long: `Compile and run a small job on this node, work out the offsets from its distinctive
values, and prove them on a second job. The layout is stored for exactly that build,
or written to a file for --layout, which also works on another machine.`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if tools.Launcher == "" {
				tools.Launcher = launcherBeside(tools.Compiler)
			}
			learned, err := learn.Learn(ctx, tools)
			if err != nil {
				return err
			}
			for _, warning := range learned.Warnings {
				a.Warn(warning)
			}
			return a.saveLayout(learned.Table, output)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&tools.Compiler, "mpicc", "mpicc", compilerHelp)
	flags.StringVar(&tools.Launcher, "mpiexec", "", "`path` of the build's launcher (default: beside mpicc)")
	addOutputFlag(flags, &output, layoutOutputHelp)
	return command
}

// launcherBeside gives the launcher of a build, which is in its compiler's folder and has the same suffix.
// The wrapper for the standard ABI shares the launcher of the plain one.
func launcherBeside(compiler string) string {
	folder, name := filepath.Split(compiler)
	return folder + strings.NewReplacer("mpicc_abi", "mpiexec", "mpicc", "mpiexec").Replace(name)
}

func (a *app) saveLayout(table layout.Table, output string) error {
	if output == stdoutPath {
		return layout.Write(a.stdout, []layout.Table{table})
	}
	path, err := writeLayoutFile(table, output)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return layout.Write(a.stdout, []layout.Table{table})
	}
	_, err = fmt.Fprintf(a.stdout, "Saved %s: %d values for %s.\n", path, len(table.Entries), table.Library)
	return err
}

// writeLayoutFile uses the user's store if output is empty.
func writeLayoutFile(table layout.Table, output string) (path string, err error) {
	if output == "" {
		return resolve.UserStore().Save(table)
	}
	if err := checkOutput(output); err != nil {
		return "", err
	}
	return output, atomicfile.Write(output, func(w io.Writer) error { return layout.Write(w, []layout.Table{table}) })
}
