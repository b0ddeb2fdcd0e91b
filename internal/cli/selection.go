package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/job"
	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// TargetHelp is the last paragraph in the help of each command that reads a job.
const TargetHelp = `A TARGET is a process id (a launcher or any rank means its whole job), core files,
a folder of cores, or snapshot files. With none, it is your only running job. For a
job on several nodes, give --slurm JOBID, --hosts LIST or --hostfile FILE instead.`

// passes says how much of a running job a command needs.
type passes int

const (
	onePass passes = iota
	// passesForVerdict are several, and have the fabric's counters.
	passesForVerdict
)

// selection holds the flags of a command that reads a job: which job, and how.
type selection struct {
	readFlags
	passes    passes
	nodes     job.Nodes
	corePaths coreSearchPaths
	onlyNamed bool
	// watchFor is 0 unless the job is to be watched before its verdict.
	watchFor time.Duration
	// sampling has no duration unless the job's stacks are to be sampled.
	sampling cluster.Sampling
	// ranks only filters the output. All are read, because each rank's state completes its peers'.
	ranks ranksFlag
}

func newSelection(needed passes) *selection {
	return &selection{passes: needed, nodes: defaultNodes()}
}

// addTargets makes a command one that reads a job. Inside a debugger, the job is what that holds.
func (a *app) addTargets(command *cobra.Command, sel *selection) {
	flags := command.Flags()
	flags.Var(&sel.ranks, "ranks", "only these ranks, such as 0,3-5")
	sel.addLayoutFlag(flags)
	if a.debugger != nil {
		command.Example = ""
		command.Args = refuseTargets
		return
	}
	command.Use += " [TARGET...]"
	command.Long += "\n\n" + TargetHelp
	flags.BoolVar(&sel.onlyNamed, "only", false, "read just the named processes, not their whole job")
	addNodeFlags(flags, &sel.nodes)
	sel.corePaths.addFlags(flags)
	if sel.passes == passesForVerdict {
		addSysfsFlag(flags, &sel.sysfs)
	}
}

func refuseTargets(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf("%q cannot be a target here: the command reads the processes that the debugger holds", args[0])
}

// parseTargets also checks that the arguments go with the flags.
func (a *app) parseTargets(sel *selection, args []string) (job.Targets, error) {
	if err := checkNodeFlags(sel.nodes, args); err != nil {
		return job.Targets{}, err
	}
	return job.ParseTargets(args, a)
}

// newQuery puts the flags in the terms of package job.
func (a *app) newQuery(sel *selection, targets job.Targets) (*job.Query, error) {
	options, err := sel.inspectOptions()
	if err != nil {
		return nil, err
	}
	query := &job.Query{
		Targets:   targets,
		OnlyNamed: sel.onlyNamed,
		Nodes:     sel.nodes,
		Options:   options,
		Observer:  a,
	}
	if a.debugger != nil {
		query.Debugger = a.debugger
	}
	return query, nil
}

// readJob gives a snapshot of what the arguments name, which has at least one of the ranks that are asked for.
func (a *app) readJob(ctx context.Context, sel *selection, args []string) (*snapshot.Snapshot, error) {
	targets, err := a.parseTargets(sel, args)
	if err != nil {
		return nil, err
	}
	s, err := a.snapshotOf(ctx, sel, targets)
	// A broken exchange with the debugger is the cause of whatever else went wrong.
	if a.debugger != nil && a.debugger.Err() != nil {
		return nil, a.debugger.Err()
	}
	if err != nil {
		return nil, err
	}
	if sel.ranks.set != nil && !slices.ContainsFunc(s.Latest(), sel.ranks.includes) {
		return nil, fmt.Errorf("none of the ranks %s was found; the job has %d", sel.ranks.given, s.Size())
	}
	return s, nil
}

func (a *app) snapshotOf(ctx context.Context, sel *selection, targets job.Targets) (*snapshot.Snapshot, error) {
	if err := sel.checkWatch(targets); err != nil {
		return nil, err
	}
	if len(targets.Snapshots) > 0 {
		return sel.loadSnapshots(targets.Snapshots)
	}
	coreOptions, err := sel.corePaths.options(targets)
	if err != nil {
		return nil, err
	}
	query, err := a.newQuery(sel, targets)
	if err != nil {
		return nil, err
	}
	query.CoreOptions = coreOptions
	if sel.sampling.Duration > 0 {
		return a.sampleStacks(ctx, query, sel.sampling)
	}
	if sel.watchFor > 0 {
		return a.watchStandstill(ctx, query, sel.watchFor)
	}
	if sel.passes == passesForVerdict {
		return query.Capture(ctx)
	}
	return query.ReadPass(ctx)
}

// loadSnapshots refuses what only a process's memory could give.
func (sel *selection) loadSnapshots(paths []string) (*snapshot.Snapshot, error) {
	if sel.question != nil {
		return nil, usageErrorf("a snapshot holds no memory to print from. Name the running job or its cores. " +
			"One from `rankscope capture --locals` has variables, which `rankscope stacks --locals` shows")
	}
	s, err := job.LoadSnapshots(paths)
	if err == nil && sel.locals && !s.HasVariables() {
		return nil, errors.New("the snapshot holds no variables. Save one with `rankscope capture --locals`")
	}
	return s, err
}
