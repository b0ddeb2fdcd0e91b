package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/job/cluster"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/runtimes"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/layout"
)

// ReadLayoutFile refuses a table that no reader would ever look at.
func ReadLayoutFile(path string) ([]layout.Table, error) {
	tables, err := resolve.ReadFile(path)
	if err != nil {
		return nil, err
	}
	known := runtimes.LayoutNames()
	for _, table := range tables {
		if !slices.Contains(known, table.Runtime) {
			return nil, fmt.Errorf("%s: the runtime %q is none of %s", path, table.Runtime, strings.Join(known, ", "))
		}
	}
	return tables, nil
}

// Layouts gives the layouts of one of the job's processes, and warns of those that it lacks.
func (q *Query) Layouts(ctx context.Context) (tables []layout.Table, err error) {
	if q.Nodes.Named() {
		return q.remoteLayouts(ctx)
	}
	inspector := inspect.New(q.Options)
	defer func() { err = errors.Join(err, inspector.Close()) }()
	source, err := q.localSource(inspector)
	if err != nil {
		return nil, err
	}
	tables, err = source.layouts(ctx)
	if len(tables) > 0 && err != nil {
		q.Observer.Warn(err.Error())
		return tables, nil
	}
	return tables, err
}

func (q *Query) remoteLayouts(ctx context.Context) ([]layout.Table, error) {
	var agents cluster.Agents
	defer agents.Close()
	remote, err := q.Nodes.connect(ctx, &agents, q.Options, q.Observer)
	if err != nil {
		return nil, err
	}
	tables, err := remote.Layouts(ctx)
	return tables, withChoices(err)
}

// layouts gives those of the first member that has one of a parallel runtime. An error beside them says what
// that member lacks. Layouts of other runtimes are given alone only if no member has failed to give more.
func (s localSource) layouts(ctx context.Context) ([]layout.Table, error) {
	var firstTables []layout.Table
	var firstErr error
	for _, member := range s.members {
		tables, err := s.layoutsOf(ctx, member)
		if slices.ContainsFunc(tables, isOfParallelRuntime) {
			return tables, err
		}
		firstErr = cmp.Or(firstErr, err)
		if len(firstTables) == 0 {
			firstTables = tables
		}
	}
	if firstErr != nil {
		return nil, firstErr
	}
	if len(firstTables) == 0 {
		return nil, errors.New("the process has no MPI or OpenMP runtime that rankscope knows")
	}
	return firstTables, nil
}

func isOfParallelRuntime(table layout.Table) bool {
	return runtimes.IsParallel(table.Runtime)
}

func (s localSource) layoutsOf(ctx context.Context, member inspect.Member) ([]layout.Table, error) {
	opened, err := member.Open()
	if err != nil {
		return nil, err
	}
	if closer, ok := opened.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	process, err := s.inspector.Open(opened)
	if err != nil {
		return nil, err
	}
	var tables []layout.Table
	err = process.Read(ctx, func(view *inspect.View) (err error) {
		tables, err = view.Layouts()
		return err
	})
	return tables, err
}
