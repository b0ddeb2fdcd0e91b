package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/monitor/watchdog"
	"github.com/rankscope/rankscope/internal/render"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

const targetHelp = `A TARGET is a process id (a launcher or any rank means its whole job), core files,
a folder of cores, or snapshot files. With none, it is your only running job. For a
job on several nodes, give --slurm JOBID, --hosts LIST or --hostfile FILE instead.`

const layoutFlagHelp = "layout `file` to try before any other source"

// selection says what to read, and how.
type selection struct {
	remote
	elsewhere
	only         bool
	runtimeLines bool
	ranks        rankFlag
	layouts      []string
	sysfs        string

	lines inspect.Lines
	// overTime takes the several passes that a verdict needs.
	overTime bool
	// readsOnlyListed applies --ranks to the reading. Otherwise it only filters
	// the output, because each rank's state completes its peers'.
	readsOnlyListed bool
}

// takeTargets makes a command one that reads a job. Inside a debugger, the job is what that holds.
func (a *app) takeTargets(command *cobra.Command, s *selection) {
	flags := command.Flags()
	flags.Var(rankValue{&s.ranks}, "ranks", "only these ranks, such as 0,3-5")
	flags.StringArrayVar(&s.layouts, "layout", nil, layoutFlagHelp)
	if a.debugger != nil {
		// The flags for clusters keep their defaults.
		s.addFlags(&cobra.Command{})
		command.Example, command.Args = "", func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q cannot be a target here: the command reads the processes that the debugger holds", args[0])
			}
			return nil
		}
		return
	}
	command.Use += " [TARGET...]"
	command.Long += "\n\n" + targetHelp
	s.addFlags(command)
	s.addCoreFlags(command)
	if s.overTime {
		flags.StringVar(&s.sysfs, "sysfs", defaultSysfs, sysfsFlagHelp)
	}
	flags.BoolVar(&s.only, "only", false, "read just the named processes, not their whole job")
}

func (s *selection) addLinesFlag(command *cobra.Command) {
	command.Flags().BoolVar(&s.runtimeLines, "runtime-lines", false, "also find source lines in system and runtime libraries, which can be slow")
}

func (s *selection) options() (inspect.Options, error) {
	options := inspect.Options{LayoutStore: string(resolve.UserStore()), Lines: s.lines, Sysfs: s.sysfs, NoBuiltInLayouts: os.Getenv("RANKSCOPE_NO_BUILT_IN_LAYOUTS") != ""}
	if s.runtimeLines {
		options.Lines = inspect.AllLines
	}
	for _, path := range s.layouts {
		tables, err := readLayouts(path)
		if err != nil {
			return options, err
		}
		options.Layouts = append(options.Layouts, tables...)
	}
	return options, nil
}

// members lists the processes behind targets that are not snapshots.
func (a *app) members(in *inspect.Inspector, sel *selection, named targets) ([]inspect.Member, error) {
	if a.debugger != nil {
		return a.heldMembers()
	}
	if len(named.cores) == 0 {
		return liveMembers(in, named.pids, sel.only)
	}
	options, err := sel.coreOptions(named)
	members := make([]inspect.Member, len(named.cores))
	for i, path := range named.cores {
		members[i].Open = func() (target.Target, error) { return core.OpenWith(path, options) }
	}
	return members, err
}

// read makes a snapshot of the targets, and warns of what it lacks.
func (a *app) read(ctx context.Context, sel *selection, args []string) (*snapshot.Snapshot, error) {
	if err := sel.check(args); err != nil {
		return nil, err
	}
	named, err := a.parseTargets(args)
	if err != nil {
		return nil, err
	}
	var s *snapshot.Snapshot
	if len(named.snapshots) > 0 {
		s, err = loadSnapshots(named.snapshots)
	} else {
		s, err = a.capture(ctx, sel, named)
	}
	if a.debugger != nil && a.debugger.Err() != nil {
		err = a.debugger.Err()
	}
	if err != nil {
		return nil, err
	}
	if sel.ranks.Set != nil {
		unlisted := func(p snapshot.Process) bool { return !p.Rank.IsNumber() || !sel.ranks.Contains(int(p.Rank)) }
		if !slices.ContainsFunc(s.Latest(), func(p snapshot.Process) bool { return !unlisted(p) }) {
			return nil, fmt.Errorf("none of the ranks %s was found; the job has %d", sel.ranks.text, s.Size())
		}
		for i := range s.Passes {
			if sel.readsOnlyListed {
				s.Passes[i].Processes = slices.DeleteFunc(s.Passes[i].Processes, unlisted)
			}
		}
	}
	a.warn(s)
	return s, nil
}

// withJob finds the job behind targets that are not snapshots.
func (a *app) withJob(ctx context.Context, sel *selection, named targets, use func(watchdog.Reader) error) (err error) {
	options, err := sel.options()
	if err != nil {
		return err
	}
	if !sel.wanted() {
		in := inspect.New(options)
		defer func() { err = errors.Join(err, in.Close()) }()
		members, err := a.members(in, sel, named)
		if err == nil {
			return use(localJob{in, members})
		} else if !errors.Is(err, errNoLocalJob) {
			return err
		}
		if sel.slurm, err = a.onlyAllocation(ctx, &sel.remote); err != nil {
			return err
		}
	}
	if sel.only {
		return usageError{errors.New("--only needs a process id")}
	}
	c, err := a.connect(ctx, &sel.remote, options)
	if err != nil {
		return err
	}
	return withChoices(use(c))
}

func (a *app) capture(ctx context.Context, sel *selection, named targets) (s *snapshot.Snapshot, err error) {
	where, err := sel.coreOptions(named)
	if err != nil {
		return nil, err
	}
	if len(named.cores) > 0 {
		options, err := sel.options()
		if err != nil {
			return nil, err
		}
		in := inspect.New(options)
		defer func() { _ = in.Close() }()
		return a.readCores(ctx, in, named, where)
	}
	err = a.withJob(ctx, sel, named, func(found watchdog.Reader) (err error) {
		if sel.overTime {
			s, err = found.Capture(ctx)
		} else {
			s, err = found.Look(ctx)
		}
		return err
	})
	return s, err
}

func (a *app) warn(s *snapshot.Snapshot) {
	const shown = 8
	for _, warning := range render.Warnings(s, shown) {
		a.say("warning: " + warning)
	}
}
