package job

import (
	"context"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/core"
)

// coreDump is a core file that has been read.
type coreDump struct {
	// Process is the only one in snapshot.
	*snapshot.Process
	snapshot  *snapshot.Snapshot
	path      string
	written   time.Time
	parentPID int
	// spawned marks a rank of a world of MPI_Comm_spawn that its launcher has not named.
	spawned bool
	// parentWorld is the name of the world that has spawned its own, if its variables tell.
	parentWorld string
}

// readCores reads each core by itself, because a folder may hold those of several jobs.
func (q *Query) readCores(ctx context.Context) (*snapshot.Snapshot, error) {
	inspector := inspect.New(q.Options)
	defer func() { _ = inspector.Close() }()
	dumps, err := q.readEachCore(ctx, inspector)
	if err != nil {
		return nil, err
	}
	if q.Targets.FromFolder {
		dumps = chooseJobOfCores(dumps, q.Observer)
	}
	if err := relateWorlds(dumps); err != nil {
		return nil, err
	}
	parts := make([]*snapshot.Snapshot, len(dumps))
	for i, dump := range dumps {
		parts[i] = dump.snapshot
	}
	return snapshot.Merge(parts...)
}

// readEachCore warns of the cores that cannot be read. It fails only if none can.
func (q *Query) readEachCore(ctx context.Context, inspector *inspect.Inspector) ([]coreDump, error) {
	paths := q.Targets.Cores
	dumps := make([]coreDump, len(paths))
	errs := make([]error, len(paths))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		workers.Go(func() error {
			dumps[i], errs[i] = readCore(ctx, inspector, path, q.CoreOptions)
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}

	var readable []coreDump
	for i, dump := range dumps {
		if errs[i] == nil {
			readable = append(readable, dump)
		}
	}
	if len(readable) == 0 {
		return nil, errs[0]
	}
	for _, err := range errs {
		if err != nil {
			q.Observer.Warn(err.Error())
		}
	}
	return readable, nil
}

func readCore(ctx context.Context, inspector *inspect.Inspector, path string, options core.Options) (coreDump, error) {
	dump := coreDump{path: path}
	if info, err := os.Stat(path); err == nil {
		dump.written = info.ModTime()
	}
	// What a snapshot does not keep is noted while the file is open.
	open := func() (target.Target, error) {
		file, err := core.OpenWith(path, options)
		if err != nil {
			return nil, err
		}
		dump.parentPID = file.Describe().Parent
		place, _ := launchenv.Parse(launchenv.Pick(file.Environment()))
		dump.spawned = place.Spawned
		dump.parentWorld = place.Parent
		return file, nil
	}
	taken, err := inspector.Look(ctx, []inspect.Member{{Open: open}})
	if err != nil {
		return coreDump{}, err
	}
	dump.snapshot = taken
	dump.Process = &taken.Latest()[0]
	return dump, nil
}

func coreMembers(paths []string, options core.Options) []inspect.Member {
	members := make([]inspect.Member, len(paths))
	for i, path := range paths {
		members[i].Open = func() (target.Target, error) { return core.OpenWith(path, options) }
	}
	return members
}
