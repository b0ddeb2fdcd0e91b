package inspect

import (
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/network"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// addNetwork is for a process whose sockets are not to be had, as in a core.
func (s *sample) addNetwork() {
	if s.result.State == snapshot.Frozen && s.result.MPI != nil {
		s.result.Network = network.WithoutSockets(s.image, &s.result)
	}
}

// readNetwork gives the processes of a pass their sockets, once all run again. They parallel the members.
func (c *capture) readNetwork(processes []snapshot.Process) {
	if !c.readsNetwork || !mayAwaitMessages(processes) {
		return
	}
	host, _ := os.Hostname()
	var reading network.Reading
	for i := range processes {
		p := &processes[i]
		runsHere := p.Host == host && (p.State == snapshot.Live || p.State == snapshot.Stopped)
		if opened := c.members[i].process; runsHere && p.MPI != nil && opened != nil {
			p.Network = reading.Of(opened.image, p)
			opened.image.DropCache()
		}
	}
}

// mayAwaitMessages reports whether a thread is in a blocking call, or could be on another node.
func mayAwaitMessages(processes []snapshot.Process) bool {
	blocks := func(thread snapshot.Thread) bool {
		return thread.Call != nil && (thread.Call.State == mpi.CallWaiting || thread.Call.State == mpi.CallUnknown)
	}
	return slices.ContainsFunc(processes, func(p snapshot.Process) bool {
		return p.JobSize > len(processes) || slices.ContainsFunc(p.Threads, blocks)
	})
}
