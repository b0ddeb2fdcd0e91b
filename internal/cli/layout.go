package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/pkg/layout"
)

func (a *app) layoutCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "layout",
		Short: "Show or make the tables of field offsets that the readers use",
		Long: `rankscope works out where a runtime keeps its fields by itself. These commands are for
checking that, and for the rare build where it fails.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a subcommand, such as show, generate or learn")
		},
	}
	command.AddCommand(a.layoutShowCommand(), a.layoutGenerateCommand(), a.layoutLearnCommand())
	return command
}

func (a *app) layoutShowCommand() *cobra.Command {
	sel := newSelection(onePass)
	command := &cobra.Command{
		Use:   "show [TARGET...]",
		Short: "Print each value of a job's layouts, and how it is known",
		Long: `Print each value of the layouts of a job's MPI, transport, OpenMP, Python and glibc.
SOURCE says where a value comes from. BASIS says whether it is measured in this very
build, or assumed from what is known of others.

With --format json the output is a layout file, which --layout reads.`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.showLayouts(ctx, sel, args) }),
	}
	addNodeFlags(command.Flags(), &sel.nodes)
	sel.addLayoutFlag(command.Flags())
	sel.corePaths.addFlags(command.Flags())
	return command
}

func (a *app) showLayouts(ctx context.Context, sel *selection, args []string) error {
	tables, err := a.layoutsOf(ctx, sel, args)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return layout.Write(a.stdout, tables)
	}
	return text.Layouts(a.stdout, tables, a.textOptions())
}

func (a *app) layoutsOf(ctx context.Context, sel *selection, args []string) ([]layout.Table, error) {
	if err := checkNodeFlags(sel.nodes, args); err != nil {
		return nil, err
	}
	// The query is made first, so that a wrong --layout is refused whatever the targets are.
	query, err := a.newQuery(sel, job.Targets{})
	if err != nil {
		return nil, err
	}
	if len(args) == 1 && mayBeLayoutFile(args[0]) {
		return job.ReadLayoutFile(args[0])
	}
	query.Targets, err = job.ParseTargets(args, a)
	if err != nil {
		return nil, err
	}
	if len(query.Targets.Snapshots) > 0 {
		return nil, errors.New("a snapshot holds results, not layouts. Name the running job or a core file")
	}
	query.CoreOptions, err = sel.corePaths.options(query.Targets)
	if err != nil {
		return nil, err
	}
	return query.Layouts(ctx)
}

func mayBeLayoutFile(path string) bool {
	const largest = 16 << 20
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	return info.Mode().IsRegular() && info.Size() < largest && job.KindOf(path) == job.OtherFile
}
