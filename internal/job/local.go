package job

import (
	"context"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// localSource is the [Source] of processes that this program reads itself.
type localSource struct {
	inspector *inspect.Inspector
	members   []inspect.Member
}

func (s localSource) ReadPass(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.inspector.Look(ctx, s.members)
}

func (s localSource) Capture(ctx context.Context) (*snapshot.Snapshot, error) {
	return s.inspector.Capture(ctx, s.members)
}
