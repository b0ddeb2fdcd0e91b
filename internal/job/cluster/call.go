package cluster

import "context"

// call is one request to some agents of a link. The link's lock guards it.
type call struct {
	link   *link
	serial int
	record func(answer)
	// silent has the nodes that have said nothing yet, and working those that have heard but not answered.
	silent, working map[string]bool
	changed         chan struct{}
}

func (l *link) newCall(nodes []string, serial int, record func(answer)) *call {
	c := &call{
		link:    l,
		serial:  serial,
		record:  record,
		silent:  map[string]bool{},
		working: map[string]bool{},
		changed: make(chan struct{}, 1),
	}
	for _, node := range nodes {
		c.silent[node] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.call = c
	if l.failure != nil {
		c.failPending(l.failure)
	}
	return c
}

// take needs the lock to be held.
func (c *call) take(received answer) {
	node := received.node
	if !c.silent[node] && !c.working[node] {
		return
	}
	delete(c.silent, node)
	delete(c.working, node)
	if received.heard != 0 {
		c.working[node] = true
	}
	c.record(received)
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// failPending needs the lock to be held.
func (c *call) failPending(err error) {
	for node := range c.silent {
		c.take(answer{node: node, err: err})
	}
	for node := range c.working {
		c.take(answer{node: node, err: err})
	}
}

// awaitHearing waits until no node is silent. Those that still are count as late, but may yet answer.
func (c *call) awaitHearing(ctx context.Context) {
	c.awaitEmpty(ctx, c.silent)
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	for node := range c.silent {
		c.record(answer{node: node, err: errLate})
	}
}

// finish waits for the nodes that have heard, and takes nothing after that. It reports whether any has been silent.
func (c *call) finish(ctx context.Context) (hasSilentNodes bool) {
	c.awaitEmpty(ctx, c.working)
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	hasSilentNodes = len(c.silent) > 0
	clear(c.silent)
	c.failPending(errLate)
	return hasSilentNodes
}

func (c *call) awaitEmpty(ctx context.Context, nodes map[string]bool) {
	isEmpty := func() bool {
		c.link.mu.Lock()
		defer c.link.mu.Unlock()
		return len(nodes) == 0
	}
	for !isEmpty() {
		select {
		case <-c.changed:
		case <-ctx.Done():
			return
		}
	}
}
