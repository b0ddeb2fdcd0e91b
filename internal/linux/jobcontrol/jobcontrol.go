// Package jobcontrol puts off Ctrl-Z while this process holds another, which would stay held until `fg`.
//
// Signals belong to the program and not to a library. So nothing is caught unless the program has called [Enable].
package jobcontrol

import (
	"context"
	"sync"
)

// gate is held for reading by work that must not be suspended, and for writing while this process stops.
type gate struct {
	sync.RWMutex
	catching sync.Once
}

type gateKey struct{}

// Enable lets [Postpone] catch SIGTSTP, SIGTTIN and SIGTTOU. Until it is first called, they stay as they were.
func Enable(ctx context.Context) context.Context {
	return context.WithValue(ctx, gateKey{}, &gate{})
}

// Postpone keeps those signals from stopping this process until done is called. The work must use the context
// that is returned. Further calls with that one do not wait for a stop, which would be waiting for them.
func Postpone(ctx context.Context) (during context.Context, done func()) {
	g, enabled := ctx.Value(gateKey{}).(*gate)
	if !enabled {
		return ctx, func() {}
	}
	g.catching.Do(g.catchSignals)
	g.RLock()
	return context.WithValue(ctx, gateKey{}, nil), g.RUnlock
}
