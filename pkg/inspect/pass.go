package inspect

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// pass is one sample of each member, in their order. A member that could not be read has an entry too.
type pass struct {
	processes []snapshot.Process
	errs      []error
	// wantsRepeat says that a process was caught in the middle of a change while all were stopped.
	wantsRepeat bool
}

// sampleSeparately stops each process only while it is read itself.
func (c *capture) sampleSeparately(ctx context.Context) (pass, error) {
	return c.sampleMembers(ctx, runtime.GOMAXPROCS(0), make([]ticket, len(c.members)))
}

// sampleRequiringOne is sampleSeparately, but fails if no process can be read.
func (c *capture) sampleRequiringOne(ctx context.Context) ([]snapshot.Process, error) {
	if len(c.members) == 0 {
		return nil, errors.New("the job has no processes")
	}
	taken, err := c.sampleSeparately(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(taken.errs, nil) {
		return nil, mostTelling(taken.errs)
	}
	return taken.processes, nil
}

// mostTelling picks an error for a job of which no process was read. It says "gone" only if all are.
func mostTelling(errs []error) error {
	for _, err := range errs {
		if !errors.Is(err, target.ErrGone) {
			return err
		}
	}
	return errs[0]
}

// sampleMembers fails only if ctx ends. There is a ticket for each member.
func (c *capture) sampleMembers(ctx context.Context, atOnce int, tickets []ticket) (pass, error) {
	taken := pass{processes: make([]snapshot.Process, len(c.members)), errs: make([]error, len(c.members))}
	var workers errgroup.Group
	workers.SetLimit(atOnce)
	for i, m := range c.members {
		workers.Go(func() error {
			defer tickets[i].giveUp()
			if err := ctx.Err(); err != nil {
				return err
			}
			taken.processes[i], taken.errs[i] = m.describe(ctx, c.builder, &tickets[i])
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return pass{}, err
	}
	addOffspringUsage(taken.processes)
	return taken, nil
}

// readFabric gives nothing for processes that a file or a debugger supplies, which may be of any node.
func (c *capture) readFabric(processes []snapshot.Process) []snapshot.Node {
	local := slices.IndexFunc(processes, func(p snapshot.Process) bool {
		return p.State == snapshot.Live || p.State == snapshot.Stopped
	})
	if local < 0 || c.inspector.sysfs == "" {
		return nil
	}
	ports, err := fabric.Read(c.inspector.sysfs)
	if err != nil {
		return nil
	}
	return []snapshot.Node{{Host: processes[local].Host, Time: time.Now(), Ports: ports}}
}
