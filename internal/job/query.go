package job

import (
	"context"
	"errors"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// Query says which job to read, and how. If it names none, it means the user's only running job.
type Query struct {
	// Targets may be pids or cores. Snapshots need no reading, only [LoadSnapshots].
	Targets Targets
	// OnlyNamed reads just the processes of Targets, and not their whole job.
	OnlyNamed bool
	// Nodes, if it names any, stands in place of Targets.
	Nodes Nodes
	// Debugger, if not nil, supplies the processes in place of Targets and Nodes.
	Debugger Debugger

	Options     inspect.Options
	CoreOptions core.Options
	Observer    Observer
}

// Debugger holds processes that rankscope does not attach to itself.
type Debugger interface {
	Processes() ([]target.Target, error)
}

var errOnlyWithoutPID = UsageError{Err: errors.New("--only needs a process id")}

// ReadPass is [Source.ReadPass] on the job that is meant.
func (q *Query) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	return q.read(ctx, Source.ReadPass)
}

// Capture is [Source.Capture] on the job that is meant.
func (q *Query) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	return q.read(ctx, Source.Capture)
}

// readMethod is one of the methods of [Source].
type readMethod func(Source, context.Context) (*snapshot.Snapshot, error)

func (q *Query) read(ctx context.Context, method readMethod) (*snapshot.Snapshot, error) {
	if len(q.Targets.Cores) > 0 {
		return q.readCores(ctx)
	}
	var taken *snapshot.Snapshot
	err := q.withSource(ctx, func(source Source) (err error) {
		taken, err = method(source, ctx)
		return err
	})
	return taken, err
}

// withSource finds the running job, and lends its source to use. If no nodes are
// named and no job runs on this one, the job is the user's only one in Slurm.
func (q *Query) withSource(ctx context.Context, use func(Source) error) (err error) {
	if q.Nodes.Named() {
		return q.withCluster(ctx, q.Nodes, use)
	}
	options := q.Options
	options.NoChildren = options.NoChildren || q.OnlyNamed
	inspector := inspect.New(options)
	defer func() { err = errors.Join(err, inspector.Close()) }()
	source, err := q.localSource(inspector)
	if err == nil {
		return use(source)
	}
	if !errors.Is(err, errNoLocalJob) {
		return err
	}
	id, err := onlyAllocation(ctx, q.Nodes.Timeout, q.Observer)
	if err != nil {
		return err
	}
	return q.withCluster(ctx, q.Nodes.InSlurmJob(id), use)
}

func (q *Query) withCluster(ctx context.Context, nodes Nodes, use func(Source) error) error {
	if q.OnlyNamed {
		return errOnlyWithoutPID
	}
	var agents cluster.Agents
	defer agents.Close()
	remote, err := nodes.connect(ctx, &agents, q.Options, q.Observer)
	if err != nil {
		return err
	}
	return withChoices(use(remote))
}

// localSource has the processes of a query that names no other nodes.
func (q *Query) localSource(inspector *inspect.Inspector) (localSource, error) {
	switch {
	case q.Debugger != nil:
		members, err := debuggerMembers(q.Debugger)
		return localSource{inspector: inspector, members: members}, err
	case len(q.Targets.Cores) > 0:
		return localSource{inspector: inspector, members: coreMembers(q.Targets.Cores, q.CoreOptions)}, nil
	default:
		jobs, err := liveJobs(inspector, q.Targets.PIDs, q.OnlyNamed)
		source := newLiveSource(inspector, jobs...)
		if q.OnlyNamed {
			source.reach = snapshot.NamedProcesses
			source.job = nil
		}
		return source, err
	}
}

func debuggerMembers(debugger Debugger) ([]inspect.Member, error) {
	processes, err := debugger.Processes()
	if err != nil {
		return nil, err
	}
	members := make([]inspect.Member, len(processes))
	for i, process := range processes {
		members[i].Target = process
	}
	return members, nil
}
