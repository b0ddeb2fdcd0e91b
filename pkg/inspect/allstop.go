package inspect

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/internal/linux/jobcontrol"
)

// sampleAllStopped reads no process until all are stopped, and lets none go until all are read. If one of them
// must be read again, all are, so that the pass stays of one time.
func (c *capture) sampleAllStopped(ctx context.Context) (pass, error) {
	for attempt := 1; ; attempt++ {
		isLast := attempt == mostAttempts
		taken, err := c.stopAllInTurn(ctx, isLast)
		if err != nil || isLast || !taken.wantsRepeat {
			return taken, err
		}
		if err := c.letRun(ctx); err != nil {
			return pass{}, err
		}
	}
}

// stopAllInTurn lets all processes go while it waits for one that another tracer holds. So two programs
// that each want all cannot wait for each other. One that stays held is unreadable in the pass.
func (c *capture) stopAllInTurn(ctx context.Context, isLast bool) (taken pass, err error) {
	waited := false
	_ = transient.Retry(ctx, func() error {
		if waited {
			// The other tracer has woken the threads that slept.
			_ = c.letRun(ctx)
		}
		waited = true
		taken, err = c.stopAllOnce(ctx, isLast)
		return errors.Join(taken.errs...)
	})
	if err != nil {
		return pass{}, err
	}
	return taken, ctx.Err()
}

func (c *capture) stopAllOnce(ctx context.Context, isLast bool) (pass, error) {
	// This covers the whole pass, because each process that is held waits for all the others.
	ctx, done := jobcontrol.Postpone(ctx)
	defer done()
	// That is time enough for another tracer to read one process.
	const longestWaitWhileHolding = 10 * time.Millisecond
	ctx = transient.WithLimit(ctx, longestWaitWhileHolding)

	tickets := newAllStop(len(c.members), isLast)
	taken, err := c.sampleMembers(ctx, len(c.members), tickets)
	taken.wantsRepeat = slices.ContainsFunc(tickets, func(t ticket) bool { return t.wantsRepeat })
	return taken, err
}

// allStop keeps several processes stopped until all have been read, so that what they show is of one time.
type allStop struct {
	stopped sync.WaitGroup
	read    sync.WaitGroup
	// isLast says that no other attempt will follow.
	isLast bool
}

// ticket is one process's part in an allStop. The zero ticket is that of a process that is read by itself.
type ticket struct {
	allStop *allStop
	used    bool
	// wantsRepeat says that the process should be read again.
	wantsRepeat bool
}

// newAllStop returns a ticket for each process. Each must be used once or given up, on a goroutine of its own.
func newAllStop(processes int, isLast bool) []ticket {
	shared := &allStop{isLast: isLast}
	shared.stopped.Add(processes)
	shared.read.Add(processes)
	tickets := make([]ticket, processes)
	for i := range tickets {
		tickets[i].allStop = shared
	}
	return tickets
}

// use calls read for a process that has been stopped, once the others are too.
func (t *ticket) use(read func()) {
	shared := t.allStop
	if shared == nil {
		read()
		return
	}
	t.used = true
	shared.stopped.Done()
	shared.stopped.Wait()
	// This is deferred so that a panic in one reader does not leave the other processes stopped.
	defer func() {
		shared.read.Done()
		shared.read.Wait()
	}()
	read()
}

// giveUp keeps a process that could not be stopped from holding up the others. It does nothing to a used ticket.
func (t *ticket) giveUp() {
	if !t.used {
		t.use(func() {})
	}
}

// mayRepeatAlone reports whether a process may be read again at once. If not, it asks for another allStop.
func (t *ticket) mayRepeatAlone() bool {
	t.wantsRepeat = true
	return t.allStop == nil
}

// isLast reports whether an attempt at reading the process is the last. An allStop counts its own.
func (t *ticket) isLast(attempt int) bool {
	if t.allStop != nil {
		return t.allStop.isLast
	}
	return attempt == mostAttempts
}
