package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/base/atomicfile"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich/learn"
	"github.com/rankscope/rankscope/internal/reader/mpi/openmpi"
	"github.com/rankscope/rankscope/internal/reader/omp/libgomp"
	"github.com/rankscope/rankscope/internal/reader/omp/libomp"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/layout"
)

func (a *app) layoutCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "layout", Short: "Show or make the tables of field offsets that the readers use",
		Long: "rankscope works out where a runtime keeps its fields by itself. These commands are for\nchecking that, and for the rare build where it fails.",
		Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			return errors.New("name a subcommand, such as show, generate or learn")
		},
	}
	command.AddCommand(a.layoutShowCommand(), a.layoutGenerateCommand(), a.layoutLearnCommand())
	return command
}

func (a *app) layoutShowCommand() *cobra.Command {
	sel := &selection{}
	command := &cobra.Command{
		Use: "show [TARGET...]", Short: "Print each value of a job's layouts, and its source",
		Long: "Print each value of a job's layouts, and its source. With --format json the output\nis a layout file, which --layout reads.",
		RunE: a.action(func(ctx context.Context, args []string) error {
			tables, err := a.layoutsOf(ctx, sel, args)
			if err != nil {
				return err
			}
			if a.json() {
				return layout.Write(a.stdout, tables)
			}
			return render.LayoutsText(a.stdout, tables, render.Options{Colour: a.colour()})
		}),
	}
	sel.addFlags(command)
	command.Flags().StringArrayVar(&sel.layouts, "layout", nil, layoutFlagHelp)
	return command
}

func (a *app) layoutsOf(ctx context.Context, sel *selection, args []string) (tables []layout.Table, err error) {
	options, err := sel.options()
	if err = cmp.Or(sel.check(args), err); err != nil {
		return nil, err
	}
	if sel.wanted() {
		c, err := a.connect(ctx, &sel.remote, options)
		if err == nil {
			tables, err = c.Layouts(ctx)
		}
		return tables, withChoices(err)
	}
	if len(args) == 1 {
		const largest = 16 << 20
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() && info.Size() < largest {
			if kind, _ := classify(args[0]); kind == otherFile {
				return readLayouts(args[0])
			}
		}
	}
	named, err := a.parseTargets(args)
	if err != nil {
		return nil, err
	}
	if len(named.snapshots) > 0 {
		return nil, errors.New("a snapshot holds results, not layouts. Name the running job or a core file")
	}
	in := inspect.New(options)
	defer func() { err = errors.Join(err, in.Close()) }()
	members, err := a.members(in, sel, named)
	if err != nil {
		return nil, err
	}
	if tables, err = firstLayouts(ctx, in, members); len(tables) > 0 && err != nil {
		a.say("warning: " + err.Error())
		return tables, nil
	}
	return tables, err
}

// readLayouts refuses a table that no reader would ever look at.
func readLayouts(path string) ([]layout.Table, error) {
	runtimes := []string{openmpi.Name, mpich.Name, ucx.Name, libomp.Name, libgomp.Name}
	tables, err := resolve.ReadFile(path)
	for _, table := range tables {
		if !slices.Contains(runtimes, table.Runtime) {
			return nil, fmt.Errorf("%s: the runtime %q is none of %s", path, table.Runtime, strings.Join(runtimes, ", "))
		}
	}
	return tables, err
}

// firstLayouts gives those of the first member that has any, with what that one lacks.
func firstLayouts(ctx context.Context, in *inspect.Inspector, members []inspect.Member) ([]layout.Table, error) {
	var first error
	for _, member := range members {
		tables, err := memberLayouts(ctx, in, member)
		if len(tables) > 0 {
			return tables, err
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, errors.New("the process has no MPI or OpenMP runtime that rankscope knows"))
}

func memberLayouts(ctx context.Context, in *inspect.Inspector, member inspect.Member) (tables []layout.Table, err error) {
	t, err := member.Open()
	if err != nil {
		return nil, err
	}
	if closer, ok := t.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	process, err := in.Open(t)
	if err != nil {
		return nil, err
	}
	err = process.Read(ctx, func(view *inspect.View) (err error) {
		tables, err = view.Layouts()
		return err
	})
	return tables, err
}

func (a *app) layoutGenerateCommand() *cobra.Command {
	var compiler, flags, output string
	command := &cobra.Command{
		Use: "generate", Short: "Make a layout from Open MPI's installed headers", Args: cobra.NoArgs,
		Long: `Compile and run a small probe against Open MPI's internal headers. The layout is
stored for exactly that build, or written to a file for --layout.`,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			table, err := openmpi.Probe().Run(ctx, compiler, strings.Fields(flags))
			if err != nil {
				return err
			}
			return a.keepLayout(table, output)
		}),
	}
	command.Flags().StringVar(&compiler, "mpicc", "mpicc", compilerFlagHelp)
	command.Flags().StringVar(&flags, "cflags", "", "more compiler `flags`, such as -I for a configured source tree")
	command.Flags().StringVarP(&output, "output", "o", "", outputFlagHelp)
	return command
}

func (a *app) layoutLearnCommand() *cobra.Command {
	var tools learn.Tools
	var output string
	command := &cobra.Command{
		Use: "learn", Short: "Learn the layout of an MPICH or MVAPICH build from a probe job", Args: cobra.NoArgs,
		Long: `Compile and run a small job on this node, work out the offsets from its distinctive
values, and prove them on a second job. The layout is stored for exactly that build,
or written to a file for --layout, which also works on another machine.`,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if tools.Launcher == "" {
				// The launcher of a build lies beside its compiler, with the same suffix.
				dir, name := filepath.Split(tools.Compiler)
				tools.Launcher = dir + strings.Replace(name, "mpicc", "mpiexec", 1)
			}
			table, err := learn.Learn(ctx, tools)
			if err != nil {
				return err
			}
			return a.keepLayout(table, output)
		}),
	}
	command.Flags().StringVar(&tools.Compiler, "mpicc", "mpicc", compilerFlagHelp)
	command.Flags().StringVar(&tools.Launcher, "mpiexec", "", "`path` of the build's launcher (default: beside mpicc)")
	command.Flags().StringVarP(&output, "output", "o", "", outputFlagHelp)
	return command
}

const (
	compilerFlagHelp = "`path` of the build's compiler wrapper"
	outputFlagHelp   = "`file` to write instead of storing the layout, or - for standard output"
)

func (a *app) keepLayout(table layout.Table, path string) (err error) {
	write := func(w io.Writer) error { return layout.Write(w, []layout.Table{table}) }
	switch path {
	case "-":
		return write(a.stdout)
	case "":
		path, err = resolve.UserStore().Save(table)
	default:
		if err = checkOutput(path); err == nil {
			err = atomicfile.Write(path, write)
		}
	}
	if err != nil {
		return err
	}
	if a.json() {
		return write(a.stdout)
	}
	_, err = fmt.Fprintf(a.stdout, "Saved %s: %d values for %s.\n", path, len(table.Entries), table.Library)
	return err
}
