package inspect

import "sync"

// allStop keeps several processes stopped until all have been read, so that what they show is of one time.
type allStop struct {
	stopped sync.WaitGroup
	read    sync.WaitGroup
}

// ticket is one process's part in an allStop. The zero ticket is that of a process that is read by itself.
type ticket struct {
	allStop *allStop
}

// newAllStop returns a ticket for each process. Each must be used or given up, on a goroutine of its own.
func newAllStop(processes int) []ticket {
	shared := &allStop{}
	shared.stopped.Add(processes)
	shared.read.Add(processes)
	tickets := make([]ticket, processes)
	for i := range tickets {
		tickets[i].allStop = shared
	}
	return tickets
}

// use calls read for a process that has been stopped. Only the first use waits for the others.
func (t *ticket) use(read func()) {
	shared := t.allStop
	t.allStop = nil
	if shared == nil {
		read()
		return
	}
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
	t.use(func() {})
}
