package supervisor

import (
	"io"
	"sync"
	"time"
)

// Outlet writes to a stream that may be closed, full or never read. Its writes never wait and never fail.
type Outlet struct {
	stream io.Writer

	mutex   sync.Mutex
	pending []byte
	// drained is closed once nothing is pending. It is nil while nothing is being written.
	drained chan struct{}
}

// NewOutlet returns an Outlet, which must be flushed.
func NewOutlet(stream io.Writer) *Outlet { return &Outlet{stream: stream} }

// Write drops what comes while much is pending.
func (o *Outlet) Write(text []byte) (int, error) {
	const mostPending = 4 << 20
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.pending) < mostPending {
		o.pending = append(o.pending, text...)
	}
	if o.drained == nil {
		o.drained = make(chan struct{})
		go o.drain()
	}
	return len(text), nil
}

func (o *Outlet) drain() {
	for text := o.take(); len(text) > 0; text = o.take() {
		_, _ = o.stream.Write(text)
	}
}

func (o *Outlet) take() []byte {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	text := o.pending
	o.pending = nil
	if len(text) == 0 {
		close(o.drained)
		o.drained = nil
	}
	return text
}

// Flush waits a short while for what is pending.
func (o *Outlet) Flush() {
	const patience = 2 * time.Second
	o.mutex.Lock()
	drained := o.drained
	o.mutex.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-time.After(patience):
	}
}
