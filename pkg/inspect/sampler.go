package inspect

import (
	"context"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Sampler looks at one job again and again. It keeps what it has found in each
// process, so a look costs less than [Inspector.Look]. It is not safe for concurrent use.
type Sampler struct {
	capture *capture
	// checked is when the fabric and the lists of libraries were last read.
	checked time.Time
}

// NewSampler does not touch the processes yet.
func (in *Inspector) NewSampler(members []Member) *Sampler {
	return &Sampler{capture: in.newCapture(members)}
}

// Look takes one pass. Only about once a second does it have the fabric's counters, each of
// which is a query to the adapter, and the helper threads of the processes that it has opened itself.
func (s *Sampler) Look(ctx context.Context) (*snapshot.Snapshot, error) {
	c := s.capture
	if c.builder, c.skipsFabric = (&snapshot.Builder{}), time.Since(s.checked) < time.Second; !c.skipsFabric {
		s.checked = time.Now()
	}
	for i := range c.members {
		m := &c.members[i]
		if m.process != nil && (m.process.starting || !c.skipsFabric && m.process.image.Outdated()) {
			m.process = nil
		}
		if live, ok := m.target.(interface{ PassOver([]int) }); ok && m.Target == nil {
			var helpers []int
			if m.process != nil && !c.skipsFabric {
				m.process.helpers = nil
			} else if m.process != nil {
				helpers = m.process.helpers
			}
			live.PassOver(helpers)
		}
	}
	taken, err := c.run(ctx, 1)
	if err != nil {
		// A reader may have kept the errors of a cancelled look.
		for i := range c.members {
			c.members[i].process = nil
		}
	}
	return taken, err
}

// isStarting reports whether a reader may have been set up before its library was.
func isStarting(state *snapshot.MPI) bool {
	return state != nil && (state.Info.Phase == mpi.NotInitialized || state.Info.Phase == mpi.Initializing)
}
