package job

import (
	"context"
	"slices"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// localSource is the [Source] of processes that this program reads itself.
type localSource struct {
	inspector *inspect.Inspector
	members   []inspect.Member
	// exits is nil for cores and for a debugger's processes.
	exits *exitCheck
	reach snapshot.Reach
	// job is nil unless the members are one whole job, of which more worlds may be found.
	job *discover.Job
}

// newLiveSource is the source of jobs that were found on this node.
func newLiveSource(inspector *inspect.Inspector, jobs ...discover.Job) localSource {
	scan := func() (heirFinder, error) { return scanProcesses(inspector) }
	source := localSource{inspector: inspector, exits: newExitCheck(worldsOf(jobs), scan)}
	if len(jobs) == 1 {
		source.job = &jobs[0]
	}
	for _, job := range worldsOf(jobs) {
		source.members = append(source.members, membersOf(job)...)
	}
	if len(jobs) == 1 && !slices.ContainsFunc(jobs[0].Worlds(), maySpanNodes) {
		source.reach = snapshot.OnlyNode
	}
	return source
}

func (s localSource) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.readAllWorlds(ctx, s.inspector.Look)
}

func (s localSource) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.readAllWorlds(ctx, s.inspector.Capture)
}

// checked passes on the result of a reading, in which only ranks that have ended are left as exited.
func (s localSource) checked(taken *snapshot.Snapshot, err error) (*snapshot.Snapshot, error) {
	if err == nil && s.exits != nil {
		s.exits.correct(taken)
		for i := range taken.Passes {
			taken.Passes[i].Reach = s.reach
		}
	}
	return taken, err
}
