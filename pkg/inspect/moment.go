package inspect

import "sync"

// moment keeps several processes stopped until all have been read, so that what
// they show is of one time.
type moment struct{ stopped, read sync.WaitGroup }

func newMoment(processes int) *moment {
	m := &moment{}
	m.stopped.Add(processes)
	m.read.Add(processes)
	return m
}

// turn is one process's part in a moment, which is nil if it is read by itself.
type turn struct{ moment *moment }

// take calls read for a process that has been stopped. Only the first call waits for the others.
func (t *turn) take(read func()) {
	m := t.moment
	if t.moment = nil; m == nil {
		read()
		return
	}
	m.stopped.Done()
	m.stopped.Wait()
	read()
	m.read.Done()
	m.read.Wait()
}
