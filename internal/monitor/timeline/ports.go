package timeline

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

type node struct {
	*trace.Container
	meter fabric.Meter
	ports map[string]*port
}

type port struct {
	*trace.Container
	values map[string]uint64
}

func (r *Recorder) nodeOf(host string) *node {
	if r.nodes[host] == nil {
		r.nodes[host] = &node{Container: r.Create(r.time, cmp.Or(host, "unknown node"), r.node, r.root), ports: map[string]*port{}}
	}
	return r.nodes[host]
}

// ports records what each counter has gained since the first look. One that never moves is left out.
func (r *Recorder) ports(reading snapshot.Node) {
	n := r.nodeOf(reading.Host)
	n.meter.Add(reading.Time, reading.Ports)
	for i := range reading.Ports {
		read := &reading.Ports[i]
		name := fmt.Sprintf("%s.%s:%d", n.Name, read.Device, read.Number)
		if n.ports[name] == nil {
			n.ports[name] = &port{r.Create(r.time, name, r.port, n.Container), map[string]uint64{}}
		}
		p := n.ports[name]
		for j := range read.Counters {
			counter := &read.Counters[j]
			gain, _ := n.meter.Gain(read, counter)
			last, recorded := p.values[counter.Name]
			if gain.Value == last && (recorded || counter != read.Sent() && counter != read.Received()) {
				continue
			}
			if p.values[counter.Name] = gain.Value; r.counters[counter.Name] == nil {
				r.counters[counter.Name] = r.Define(trace.DefineVariableType, counter.Name, r.port)
			}
			r.Add(trace.Event{Kind: trace.SetVariable, Time: r.time, Type: r.counters[counter.Name], Container: p.Container, Number: float64(gain.Value)})
		}
	}
}
