package job

import (
	"context"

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
}

// newLiveSource is the source of jobs that were found on this node.
func newLiveSource(inspector *inspect.Inspector, jobs ...discover.Job) localSource {
	scan := func() (heirFinder, error) { return scanProcesses(inspector) }
	source := localSource{inspector: inspector, exits: newExitCheck(jobs, scan)}
	for _, job := range jobs {
		source.members = append(source.members, membersOf(job)...)
	}
	if len(jobs) == 1 && jobs[0].IsWhollyOnNode() {
		source.reach = snapshot.OnlyNode
	}
	return source
}

func (s localSource) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.checked(s.inspector.Look(ctx, s.members))
}

func (s localSource) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.checked(s.inspector.Capture(ctx, s.members))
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
