package live

import "context"

// StopAfter is one attempt of [Process.WhileStopped], which calls meanwhile between its listing and its stop.
func (p *Process) StopAfter(ctx context.Context, meanwhile, read func()) error {
	threads, err := p.threadsIfAlive()
	if err != nil {
		return err
	}
	meanwhile()
	return p.trace(ctx, threads, read)
}
