package timeline

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// nodeTrack is what the trace last said of a node.
type nodeTrack struct {
	container *trace.Container
	meter     fabric.Meter
	// ports is keyed by the name of a port's container.
	ports map[string]*portTrack
}

// portTrack is what the trace last said of a port.
type portTrack struct {
	container *trace.Container
	// gains is keyed by the name of a counter.
	gains map[string]uint64
}

// nodeOf creates a node's container when it is first seen.
func (r *Recorder) nodeOf(host string) *nodeTrack {
	if node, known := r.nodes[host]; known {
		return node
	}
	node := &nodeTrack{
		container: r.events.Create(r.now, cmp.Or(host, "unknown node"), r.types.node, r.root),
		ports:     map[string]*portTrack{},
	}
	r.nodes[host] = node
	return node
}

// portOf creates a port's container when it is first seen.
func (r *Recorder) portOf(node *nodeTrack, port *fabric.Port) *portTrack {
	name := fmt.Sprintf("%s.%s:%d", node.container.Name, port.Device, port.Number)
	if track, known := node.ports[name]; known {
		return track
	}
	track := &portTrack{
		container: r.events.Create(r.now, name, r.types.port, node.container),
		gains:     map[string]uint64{},
	}
	node.ports[name] = track
	return track
}

func (r *Recorder) recordPorts(reading snapshot.Node) {
	node := r.nodeOf(reading.Host)
	node.meter.Add(reading.Time, reading.Ports)
	for i := range reading.Ports {
		r.recordCounters(node, &reading.Ports[i])
	}
}

// recordCounters records what each counter has gained since the first pass.
// A counter that never moves is left out, except that the data sent and received always start at 0.
func (r *Recorder) recordCounters(node *nodeTrack, port *fabric.Port) {
	track := r.portOf(node, port)
	for i := range port.Counters {
		counter := &port.Counters[i]
		gain, _ := node.meter.Gain(port, counter)
		last, recorded := track.gains[counter.Name]
		needsStart := !recorded && (counter == port.Sent() || counter == port.Received())
		if gain.Value != last || needsStart {
			track.gains[counter.Name] = gain.Value
			r.setVariable(r.counterType(counter.Name), track.container, float64(gain.Value))
		}
	}
}

func (r *Recorder) counterType(name string) *trace.Type {
	if r.types.counters[name] == nil {
		r.types.counters[name] = r.events.Define(trace.DefineVariableType, name, r.types.port)
	}
	return r.types.counters[name]
}
