package trace

import (
	"math"
	"slices"
)

// liveContainer is what a [Pairer] holds for a container until it is destroyed.
type liveContainer struct {
	lifetime Span
	// latest is the time of the container's own last event.
	latest float64
	tracks []track
	// children may still hold destroyed ones, which destroyedChildren counts.
	children          []*liveContainer
	destroyedChildren int
	destroyed         bool
}

// openRoot starts the life of the root, which no event creates.
func (p *Pairer) openRoot(root *Container) {
	p.root = &liveContainer{lifetime: Span{Type: root.Type, Container: root}}
	p.containers[root] = p.root
}

func (p *Pairer) createContainer(parent *liveContainer, e *Event) {
	child := &liveContainer{
		lifetime: Span{Type: e.Container.Type, Container: e.Container, Start: e.Time, Extra: e.Extra},
		latest:   e.Time,
	}
	parent.children = append(parent.children, child)
	p.containers[e.Container] = child
}

func (p *Pairer) destroyContainer(c *liveContainer, e *Event) {
	p.keepTimeOrder(e, c.latestWithin())
	p.endContainer(c, e.Time)
	if parent := p.containers[e.Container.Parent]; parent != nil {
		parent.noteDestroyedChild()
	}
}

// endContainer emits all that a container holds, and then its own life.
func (p *Pairer) endContainer(c *liveContainer, time float64) {
	for _, child := range c.children {
		if !child.destroyed {
			p.endContainer(child, time)
		}
	}
	for i := range c.tracks {
		p.endTrack(&c.tracks[i], time)
	}
	c.lifetime.End = time
	c.destroyed = true
	c.tracks = nil
	c.children = nil
	delete(p.containers, c.lifetime.Container)
	p.emit(&c.lifetime)
}

// noteDestroyedChild drops the destroyed children once they are the majority. A long trace may make and destroy any
// number of containers, and neither memory nor the time for each may grow with that.
func (c *liveContainer) noteDestroyedChild() {
	c.destroyedChildren++
	if 2*c.destroyedChildren > len(c.children) {
		c.children = slices.DeleteFunc(c.children, func(child *liveContainer) bool { return child.destroyed })
		c.destroyedChildren = 0
	}
}

// latestWithin is the time of the last event of the container, or of any that lives inside it.
func (c *liveContainer) latestWithin() float64 {
	latest := c.latest
	for _, child := range c.children {
		if !child.destroyed {
			latest = max(latest, child.latestWithin())
		}
	}
	return latest
}

// trackOf finds or adds the track of a type. A container has few, so a search is faster than a map.
func (c *liveContainer) trackOf(spanType *Type) *track {
	for i := range c.tracks {
		if c.tracks[i].spanType == spanType {
			return &c.tracks[i]
		}
	}
	c.tracks = append(c.tracks, track{spanType: spanType, latest: math.Inf(-1)})
	return &c.tracks[len(c.tracks)-1]
}
